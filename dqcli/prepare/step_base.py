"""What a step is, and what it may ask of the run."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any, ClassVar, Protocol

from msgspec import Struct

from dqcli.model.errors import MeasureError
from dqcli.prepare.fitted_params import FittedParams, Param
from dqcli.prepare.query.cte import Cte, SelectItem
from dqcli.spec.nodes import Node
from dqcli.spec.project import Location
from dqcli.sql.columns import ColumnType

Input = str | Location
"""A data set, table or file by its name, or a table with its source, schema or file options."""


class StepCheckFailed(MeasureError):
    """The data would make a wrong table. It fails the run, as a test would."""


class StepContext(Protocol):
    now: datetime
    is_dry_run: bool
    params: FittedParams

    def rows_of(self, table: Input) -> Cte:
        """One of the step's `inputs`, in the engine that the step runs in."""

    def fit(self, columns: Sequence[str], fit: Callable[[], list[Param]]) -> list[Param]:
        """What the step finds in each column; or what it found before, where that is applied."""

    def table(self, types: Mapping[str, ColumnType], rows: Sequence[Sequence[Any]]) -> Cte:
        """A small table that was computed outside the engine."""

    def note(self, text: str) -> None: ...

    def note_join(self, rows: int, keys: int, unused: int) -> None:
        """Own rows and keys that had no match, and the other table's rows that had none."""


class Step(Struct, frozen=True, kw_only=True):
    """Its fields are its keys in YAML, and its docstring describes it in the schema."""

    # The key that a step which is written without its keys gives the value of.
    short: ClassVar[str | None] = None
    # Whether it is always written so, since the keys of its mapping are columns' names.
    is_always_short: ClassVar[bool] = False
    # The JSON Schema of any other forms that `in_full` takes.
    other_forms: ClassVar[Sequence[Mapping[str, Any]]] = ()

    @property
    def name(self) -> str:
        return type(self).__name__.removesuffix("Step").lower()

    @classmethod
    def expand(cls, node: Node) -> Node:
        """The step's YAML as a mapping of its keys."""
        is_short = cls.is_always_short or not isinstance(node.value, dict)
        return Node({cls.short: node}, node.position) if cls.short and is_short else node

    def inputs(self) -> Sequence[Input]:
        """The other tables that it reads."""
        return ()

    def apply(self, rows: Cte, context: StepContext) -> Cte:
        raise NotImplementedError


def named(name: str | None, results: dict[str, SelectItem]) -> dict[str, SelectItem]:
    """Results under the name that `as` gives, where `*` stands for each column's own."""
    if name is None:
        return results
    if len(results) > 1 and "*" not in name:
        raise MeasureError(f"'as' names several columns here. Put a * in it, as in '*_{name}'.")
    return {name.replace("*", column): item for column, item in results.items()}
