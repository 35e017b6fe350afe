"""What strategies are chosen by: row counts, previews of the first rows, and the memory budget."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple, cast

import sqlalchemy as sa

from dqcli.arrays.base import BYTES_A_VALUE
from dqcli.execution.jobs import Job
from dqcli.execution.planner import Scan
from dqcli.execution.standalone import segments_of
from dqcli.execution.statement import SegmentKey
from dqcli.model.kinds import Kind
from dqcli.sql.columns import Field
from dqcli.sql.elements import Expr, raw_sql
from dqcli.sql.relation import Relation

if TYPE_CHECKING:
    from dqcli.io.sessions.local import LocalSession

PREVIEW_ROWS = 20_000
# Below this many values in all, and for fewer scans, importing NumPy costs more than it saves.
FEWEST_ROWS = 100_000
FEWEST_SCANS = 8


class Preview(NamedTuple):
    """Of a relation's first rows, how many have a key, and how many different keys they have."""

    keyed: int = 0
    distinct: int = 0
    has_text: bool = False

    @property
    def cost(self) -> int:
        """The scan's rough cost, relative to others. A repeat rules out the quickest strategies."""
        return self.distinct * (1 + self.has_text) * (1 + self.has_repeats)

    @property
    def has_many_values(self) -> bool:
        return self.distinct > PREVIEW_ROWS // 3

    @property
    def has_repeats(self) -> bool:
        return self.distinct < self.keyed


class Estimates:
    """Facts about the scans that are executed together. Each is queried once, when first needed.

    Without `may_query`, no rows are counted or previewed, so every table seems small.
    """

    def __init__(self, scans: Sequence[Scan], *, may_query: bool = True) -> None:
        # How many scans fit in the memory budget at once, or 0 where that sets no limit.
        self.concurrency = 0
        self._may_query = may_query
        self._grouped = Counter(scan.relation for scan in scans if scan.keys)
        self._previews: dict[tuple[Relation, tuple[Field, ...]], Preview] = {}
        self._segments: dict[Job, list[SegmentKey]] = {}
        self._is_short = cache(_is_short)

    def segments(self, scan: Scan) -> list[SegmentKey]:
        """Return the segments of a standalone scan."""
        if (job := scan.jobs[0]) not in self._segments:
            self._segments[job] = segments_of(scan)
        return self._segments[job]

    def preview(self, scan: Scan) -> Preview:
        if (key := (scan.relation, scan.keys)) not in self._previews:
            self._previews[key] = _preview(*key)
        return self._previews[key]

    def server_preview(self, scan: Scan) -> Preview:
        """Preview the scan on an engine where that pays. Elsewhere the preview is empty."""
        if not (self._may_query and scan.keys) or scan.relation.sampled_from:
            return Preview()
        if not scan.relation.dialect.prefers_two_pass or self._is_short(scan.relation):
            return Preview()
        return self.preview(scan)

    def large_local_rows(self, scan: Scan) -> int | None:
        """Estimate the rows that a scan groups in DuckDB. None if too few, or in another engine.

        It also lowers `concurrency` to what that many rows allow.
        """
        if not (self._may_query and scan.keys and scan.session.is_local):
            return None
        relation, connections = scan.relation, scan.session.dialect.connections
        rows, scans = (relation.sampled_from or relation).size, self._grouped[relation]
        if columns_in_memory(scan, rows) < connections:
            rows = relation.size
        if rows * scans < FEWEST_ROWS and scans < FEWEST_SCANS:
            return None
        # Queries that spill are quicker, and surer to fit, one at a time.
        most = min(self.concurrency or connections, columns_in_memory(scan, rows))
        self.concurrency = max(1, most)
        return rows


def local_session(scan: Scan) -> "LocalSession":
    return cast("LocalSession", scan.session)


def columns_in_memory(scan: Scan, rows: int) -> int:
    """Return how many columns of that length the memory budget holds at once."""
    return local_session(scan).budget // 2 // max(1, rows * BYTES_A_VALUE)


def _is_short(relation: Relation) -> bool:
    """Tell whether it has too few rows for any of its keys to have many values."""
    first = relation.select(raw_sql(1).label("dq_one")).limit(PREVIEW_ROWS).subquery("dq_first")
    ((rows,),) = relation.fetch(sa.select(sa.func.count().label("dq_n")).select_from(first))
    return not Preview(rows, rows).has_many_values


def _preview(relation: Relation, fields: Sequence[Field]) -> Preview:
    read = [relation.read(field) for field in fields]
    values = [each.value.label(f"dq_{at}") for at, each in enumerate(read)]
    first = relation.select(*values).limit(PREVIEW_ROWS).subquery("dq_first")
    keys: list[Expr] = list(first.c)
    counted = sa.select(sa.func.count().label("dq_n")).select_from(first).group_by(*keys)
    counted = counted.where(sa.or_(*(key.is_not(None) for key in keys)))
    types = [each.type for each in read]
    counts = relation.dialect.with_group_by_hint(counted, keys, types).subquery("dq_counts")
    totals: list[Expr] = [sa.func.sum(counts.c.dq_n), sa.func.count()]
    ((keyed, distinct),) = relation.fetch(sa.select(*totals))
    return Preview(int(keyed or 0), int(distinct), any(type.kind is Kind.TEXT for type in types))
