"""The catalogue: what each method measures, and which rows break it."""

from dqcli.methods.amount import Amount, share_of
from dqcli.methods.base import Method
from dqcli.methods.code import Code
from dqcli.methods.complete import Complete
from dqcli.methods.correlation import Correlation
from dqcli.methods.dependency import Dependency
from dqcli.methods.freshness import Freshness
from dqcli.methods.range import Range
from dqcli.methods.reference import Reference
from dqcli.methods.rule import Rule
from dqcli.methods.schema import Schema
from dqcli.methods.size import Size
from dqcli.methods.sql import Query
from dqcli.methods.text import Text
from dqcli.methods.unique import SHARES_OF_KEYS, Unique

METHODS: dict[str, type[Method]] = {
    method.name: method
    for method in (
        Amount,
        Text,
        Range,
        Code,
        Complete,
        Unique,
        Reference,
        Dependency,
        Freshness,
        Rule,
        Query,
        Schema,
        Size,
        Correlation,
    )
}

METRIC_NAMES = {name for method in METHODS.values() for name in method.metrics}
METRIC_NAMES |= {"completeness", "compliance", "histogram", "mutual_information", *SHARES_OF_KEYS}


def is_metric(name: str) -> bool:
    """Whether some method gives it, if only on request."""
    return name in METRIC_NAMES or share_of(name) is not None
