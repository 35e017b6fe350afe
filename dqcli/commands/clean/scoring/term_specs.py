"""Quality terms as a spec declares them: a task file's methods, plus three for cleaning only."""

from typing import Annotated

from msgspec import Struct

from dqcli.commands.clean.table import TextTable
from dqcli.methods.base import Method, OnColumn
from dqcli.methods.registry import METHODS
from dqcli.model.yaml_keys import doc
from dqcli.plugins import Registry


class Singletons(OnColumn, frozen=True):
    """Counts the values that occur in only one row."""

    name = "singletons"
    metrics = {}


class Smooth(OnColumn, frozen=True):
    """Counts the points of a series that lie far from what their neighbours predict."""

    order: Annotated[str | None, doc("The column that orders the series; else row order.")] = None
    by: Annotated[tuple[str, ...], doc("The columns that tell one series from another.")] = ()

    name = "smooth"
    metrics = {}

    def named_columns(self) -> tuple[str, ...]:
        return (*self.by, *([self.order] if self.order else []), self.column)


class Python(Method, frozen=True):
    """Measures one number, lower for better data, with a function of your own."""

    function: Annotated[str, doc("'module:function'. It is given a pandas frame of `columns`.")]
    columns: Annotated[tuple[str, ...], doc("The columns that it reads.")]

    name = "python"
    metrics = {}

    def named_columns(self) -> tuple[str, ...]:
        return self.columns


_NOT_OF_ROWS = ("freshness", "schema", "size", "correlation")
QUALITY_METHODS: Registry[type[Method]] = Registry(
    METHODS.group,
    Method,
    {name: path for name, path in METHODS.builtins.items() if name not in _NOT_OF_ROWS}
    | {method.name: f"{__name__}:{method.__name__}" for method in (Singletons, Smooth, Python)},
    reserved=(*_NOT_OF_ROWS, "clean"),
    is_named=True,
)


class Criterion(Struct, frozen=True):
    """A method with its weight. For `reference`, `parent` holds the referenced columns."""

    method: Method
    weight: float = 1.0
    parent: TextTable | None = None
