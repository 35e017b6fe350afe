"""The store's tables. A change here needs a new `FORMAT` and a step in `migrations`."""

from hashlib import sha256
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles

from dqcli.model.json_codec import typed_json

FORMAT = 2

schema = sa.MetaData()

_KEY = sa.String(64)


class _Text(sa.Text):
    pass


class _Time(sa.DateTime):
    pass


@compiles(_Text, "mariadb", "mysql")
def _long_text(*_: Any, **__: Any) -> str:
    """Unlimited UTF-8 text. MySQL's TEXT ends at 64 KB, and has the database's collation."""
    return "LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"


@compiles(_Time, "mariadb", "mysql")
def _fine_time(*_: Any, **__: Any) -> str:
    return "DATETIME(6)"


def key_of(*parts: object) -> str:
    """A short key that any database can index, and compares exactly whatever its collation."""
    return sha256(typed_json(parts).encode()).hexdigest()[:32]


def subject_key(test_id: str, tag: str) -> str:
    """The key by which incidents refer to a test under a tag."""
    return key_of("run", test_id, tag)


def _identity() -> list[sa.Column[Any]]:
    return [
        sa.Column("run_id", _KEY, nullable=False),
        sa.Column("suite", _Text, nullable=False),
        sa.Column("test_id", _Text, nullable=False),
        sa.Column("tag", _Text, nullable=False),
        sa.Column("batch", _Text),
        sa.Column("segment", _Text),
        sa.Column("measured_at", _Time, nullable=False),
        sa.Column("status", sa.String(8), nullable=False),
    ]


version = sa.Table(
    "dq_format", schema, sa.Column("version", sa.Integer, primary_key=True, autoincrement=False)
)

# What a task file declared when it last ran.
suites = sa.Table(
    "dq_suites",
    schema,
    sa.Column("suite_key", _KEY, primary_key=True),
    sa.Column("declared", _Text, nullable=False),
)

# The masks of one YAML file when it last ran, and those that were derived from them.
masks = sa.Table(
    "dq_masks",
    schema,
    sa.Column("file_key", _KEY, primary_key=True),
    sa.Column("suite", _Text, nullable=False),
    sa.Column("masks", _Text, nullable=False),
)

# One test under one tag. Every search starts here, so that none grows with the history.
series = sa.Table(
    "dq_series",
    schema,
    sa.Column("series_key", _KEY, primary_key=True),
    sa.Column("suite", _Text, nullable=False),
    sa.Column("test_id", _Text, nullable=False),
    sa.Column("tag", _Text, nullable=False),
    # Unused since format 2, and kept so that a migrated store is like a new one.
    sa.Column("passed_at", _Time),
)

outcomes = sa.Table(
    "dq_outcomes",
    schema,
    sa.Column("result_id", _KEY, primary_key=True),
    sa.Column("series_key", _KEY, nullable=False),
    sa.Column("batch_key", _KEY, nullable=False),
    *_identity(),
    sa.Column("error", _Text),
    sa.Column("detail", _Text, nullable=False),
    sa.Column("states", _Text, nullable=False),
    sa.Index("dq_outcomes_by_time", "series_key", "measured_at", "run_id"),
    sa.Index("dq_outcomes_by_batch", "series_key", "batch_key", "measured_at", "run_id"),
)

metrics = sa.Table(
    "dq_metrics",
    schema,
    *_identity(),
    sa.Column("metric", _KEY, nullable=False),
    sa.Column("value", sa.Double),
    sa.Column("exact", _Text),
    sa.Column("result_id", _KEY, nullable=False),
    sa.PrimaryKeyConstraint("result_id", "metric"),
)

# A watermark, and under other keys the place where each batch started.
marks = sa.Table(
    "dq_watermarks",
    schema,
    sa.Column("mark_key", _KEY, primary_key=True),
    sa.Column("mark", _Text, nullable=False),
)

# What one recipient was told about one test in one batch, and what is still to be sent.
incidents = sa.Table(
    "dq_incidents",
    schema,
    sa.Column("incident_key", _KEY, primary_key=True),
    # A suite, a level and a recipient, whose URL is never stored.
    sa.Column("channel_key", _KEY, nullable=False),
    sa.Column("subject_key", _KEY, nullable=False),
    sa.Column("batch", _Text),
    sa.Column("scope_key", _KEY),
    sa.Column("findings", _Text, nullable=False),
    sa.Column("results_key", _KEY, nullable=False),
    sa.Column("measured_at", _Time, nullable=False),
    sa.Column("alerted_at", _Time, nullable=False),
    sa.Column("is_open", sa.Boolean, nullable=False),
    sa.Column("unsent_alert", _Text),
    sa.Column("unsent_recovery", _Text),
    sa.Column("is_sent", sa.Boolean, nullable=False),
    sa.Column("claimed_at", _Time),
    sa.Index("dq_incidents_open", "channel_key", "is_open"),
    sa.Index("dq_incidents_unsent", "channel_key", "is_sent"),
)


def results_view() -> sa.Select[Any]:
    """The query of `dq_results`. `min`, `max` and `topten` are text: they need not be numbers."""

    def column(metric: str) -> sa.Label[Any]:
        source: sa.ColumnElement[Any] = metrics.c.value
        if metric in ("min", "max", "topten"):
            source = metrics.c.exact
        elif metric in ("count", "distinct"):
            source = sa.cast(source, sa.BigInteger)
        found = sa.select(source).where(metrics.c.result_id == outcomes.c.result_id)
        return found.where(metrics.c.metric == metric).label(sa.quoted_name(metric, quote=True))

    shown = ("pctnull", "min", "max", "count", "distinct", "mean", "stddev", "topten")
    identity = [outcomes.c[each.name] for each in _identity()]
    return sa.select(*identity, *map(column, shown), outcomes.c.error, outcomes.c.result_id)
