"""The base class of steps, and the context that they run in."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Annotated, Any, ClassVar, Protocol

from msgspec import Struct, field

from dqcli.commands.prepare.fitted_params import FittedParams, Param
from dqcli.commands.prepare.query.cte import Cte, SelectItem
from dqcli.config.common_keys import Location
from dqcli.config.yaml_nodes import Node
from dqcli.model.errors import MeasureError
from dqcli.model.yaml_keys import doc
from dqcli.sql.columns import ColumnType

Input = str | Location
"""A data set, table or file by its name, or a table with its source, schema or file options."""


class StepCheckFailed(MeasureError):
    """A step found data that would make a wrong table. The run fails, as on a failed test."""


class StepContext(Protocol):
    """What a step may ask of the run."""

    now: datetime
    is_dry_run: bool
    params: FittedParams

    def rows_of(self, table: Input) -> Cte:
        """Return one of the step's `inputs`, in the engine that the step runs in."""

    def fit(
        self, columns: Sequence[str], fit: Callable[[], list[Param]], method: str = ""
    ) -> list[Param]:
        """Fit a parameter for each column, or load the one saved for that column and `method`."""

    def table(self, types: Mapping[str, ColumnType], rows: Sequence[Sequence[Any]]) -> Cte:
        """Upload a small table that was computed outside the engine."""

    def note(self, text: str) -> None: ...

    def note_join(self, rows: int, keys: int, unused: int) -> None:
        """Report the rows and keys without a match, and the other table's unmatched rows."""


class Step(Struct, frozen=True, kw_only=True):
    """One transformation. Its fields are its YAML keys, and its docstring goes in the schema."""

    # The key that the short form sets: `- drop: [a]` is short for `- drop: {columns: [a]}`.
    short: ClassVar[str | None] = None
    # Whether there is only the short form, since the keys of its mapping are column names.
    is_always_short: ClassVar[bool] = False
    # Whether its result is statistics of its `columns`, for each group of `by`.
    is_analysis: ClassVar[bool] = False
    # The JSON Schema of any other forms that `expand` takes.
    other_forms: ClassVar[Sequence[Mapping[str, Any]]] = ()

    @property
    def name(self) -> str:
        return type(self).__name__.removesuffix("Step").lower()

    @classmethod
    def expand(cls, node: Node) -> Node:
        """Turn a step's short form in YAML into a mapping of its keys."""
        is_short = cls.is_always_short or not isinstance(node.value, dict)
        return Node({cls.short: node}, node.position) if cls.short and is_short else node

    def inputs(self) -> Sequence[Input]:
        """List the other tables that it reads."""
        return ()

    def apply(self, rows: Cte, context: StepContext) -> Cte:
        raise NotImplementedError


class ColumnStep(Step, frozen=True, kw_only=True):
    """The base of the steps that compute a result from each of some columns."""

    column: Annotated[tuple[str, ...], doc("The columns, by name or pattern.")]
    into: Annotated[str | None, doc("A new column for the result.")] = field(
        default=None, name="as"
    )

    def with_results(self, rows: Cte, results: Mapping[str, SelectItem]) -> Cte:
        """Replace each column by its result, or add that under `as`, where `*` is its name."""
        into = "*" if self.into is None else self.into
        if len(results) > 1 and "*" not in into:
            raise MeasureError(f"'as' names several columns here. Put a * in it, as in '*_{into}'.")
        return rows.with_columns({into.replace("*", c): item for c, item in results.items()})
