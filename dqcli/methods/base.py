"""What every method provides. Its fields are its keys in YAML."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Annotated, Any, ClassVar, NamedTuple

from msgspec import Struct

from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.tallies import Nulls, RowCount
from dqcli.methods.metrics import COMPLETENESS, Metric
from dqcli.model.expectations import Bound
from dqcli.model.tables import FileOptions, find_column
from dqcli.model.yaml_keys import InvalidKey, doc
from dqcli.sql.columns import Field, Shape
from dqcli.sql.relation import Relation

ColumnName = Annotated[str, doc("A column, a list of them, or a pattern with *.")]
Key = Annotated[tuple[str, ...], doc("The columns that together make the key.")]

NONE = Bound(equals=0)
SOME_VALUES = {"pctnull": Bound(below=100)}


class Parent(Struct, frozen=True):
    """The table and column that values must be found in."""

    table: Annotated[str, doc("A table, or a file.")]
    column: Annotated[tuple[str, ...], doc("Its column, or one for each part of the key.")]
    source: Annotated[str | None, doc("Its source, if that is not the test's own.")] = None
    database: Annotated[str | None, doc("Its schema, if that is not the test's own.")] = None
    file: Annotated[FileOptions, doc("How the file is written.")] = FileOptions()


class Subject(NamedTuple):
    """What a method is applied to, and the names of the metrics that are `wanted` of it."""

    shape: Shape
    parent: Relation | None = None
    wanted: Collection[str] = ()
    now: datetime | None = None


class Method(Struct, frozen=True, kw_only=True):
    name: ClassVar[str]
    metrics: ClassVar[dict[str, Metric]]
    # Whether `latest` loads and `by` mean anything to it.
    is_incremental: ClassVar[bool] = True
    has_segments: ClassVar[bool] = True

    def aggregates(self, subject: Subject) -> dict[str, Aggregate]:
        """An aggregate for each role that its metrics need. Only the needed ones are computed."""
        raise NotImplementedError

    def offered(self) -> dict[str, Metric]:
        """The metrics that these keys give."""
        return self.metrics

    def optional(self) -> dict[str, Metric]:
        """Further metrics, measured only where `metrics` or `expect` names them."""
        return {}

    def metric(self, name: str) -> Metric | None:
        """A metric that it offers or has as an option."""
        if name == "completeness" and "nulls" in self.metrics:
            return COMPLETENESS
        return self.offered().get(name) or self.optional().get(name)

    def metrics_without(self, *left_out: str) -> dict[str, Metric]:
        return {name: metric for name, metric in self.metrics.items() if name not in left_out}

    def implied(self) -> dict[str, Bound]:
        """What is expected unless the task says otherwise."""
        return {}

    def named_columns(self) -> tuple[str, ...]:
        return ()

    def grouping_key(self) -> tuple[str, ...]:
        """The columns by which it compares rows with each other, and a load must not part them."""
        return ()

    def columns_in(self, names: Sequence[str]) -> list[str]:
        """Those of a table's columns that it reads outside SQL."""
        return [find_column(wanted, names) for wanted in self.named_columns()]

    def user_sql(self) -> str | None:
        return None

    def parent(self) -> Parent | None:
        return None

    def culprits(self, metric: str, states: dict[str, Any]) -> list[str]:
        """The columns that a finding on this metric should name."""
        return []


class OnColumn(Method, frozen=True, kw_only=True):
    column: ColumnName

    def named_columns(self) -> tuple[str, ...]:
        return (self.column,)


class OnKey(Method, frozen=True, kw_only=True):
    column: ColumnName | None = None
    key: Key = ()

    def __post_init__(self) -> None:
        if (self.column is None) == (not self.key):
            raise InvalidKey("key", f"The method '{self.name}' takes either 'column' or 'key'.")

    def named_columns(self) -> tuple[str, ...]:
        return self.key if self.column is None else (self.column,)


def rows_and_nulls(*fields: Field) -> dict[str, Aggregate]:
    return {"rows": RowCount(), "nulls": Nulls(fields)}
