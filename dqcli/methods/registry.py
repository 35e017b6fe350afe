"""The registry of test methods, and what is known of their metrics by name alone."""

from collections.abc import Iterator

from dqcli.methods.amount import parse_percentile
from dqcli.methods.base import Method
from dqcli.methods.metrics import ROWS_AND_NULLS
from dqcli.methods.unique import SHARES_OF_KEYS
from dqcli.plugins import Registry

METHODS: Registry[type[Method]] = Registry(
    "dqcli.methods",
    Method,
    {
        "amount": "dqcli.methods.amount:Amount",
        "text": "dqcli.methods.text:Text",
        "range": "dqcli.methods.range:Range",
        "code": "dqcli.methods.code:Code",
        "complete": "dqcli.methods.complete:Complete",
        "unique": "dqcli.methods.unique:Unique",
        "reference": "dqcli.methods.reference:Reference",
        "dependency": "dqcli.methods.dependency:Dependency",
        "freshness": "dqcli.methods.freshness:Freshness",
        "rule": "dqcli.methods.rule:Rule",
        "sql": "dqcli.methods.sql:Query",
        "schema": "dqcli.methods.schema:Schema",
        "size": "dqcli.methods.size:Size",
        "correlation": "dqcli.methods.correlation:Correlation",
    },
    reserved=("clean",),  # The results of `dq clean` are stored under this method.
    is_named=True,
)

# Counts and shares that some methods give without listing them in `metrics`.
_UNLISTED_COUNTS = (
    "invalid",
    "completeness",
    "compliance",
    "histogram",
    "mutual_information",
    *ROWS_AND_NULLS,
    *SHARES_OF_KEYS,
)


def metric_names() -> Iterator[str]:
    """Yield the metrics of every method, with repeats. Those of plugins come last."""
    yield from (*_UNLISTED_COUNTS, "oldest")
    for _, method in METHODS.usable():
        yield from method.metrics


def is_metric(name: str) -> bool:
    """Whether any method gives this metric, if only on request."""
    return parse_percentile(name) is not None or name in metric_names()


def reveals_values(method: str, metric: str) -> bool:
    """Whether a metric may equal one of a column's values, so that a mask must hide it.

    An unknown metric may, as one of a plugin that has since been uninstalled.
    """
    if method in ("", "clean"):
        return False
    found = METHODS.find(method)
    listed = found.metrics.get(metric) if found else None
    return listed.reveals if listed else metric not in _UNLISTED_COUNTS
