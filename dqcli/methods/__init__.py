"""The catalogue: what each method measures, and which rows break it."""

from dqcli.methods.amount import Amount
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
from dqcli.methods.unique import Unique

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
