"""The base classes of test methods."""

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
from dqcli.sql.columns import Field, TableSchema
from dqcli.sql.relation import Relation

ColumnName = Annotated[str, doc("A column, a list of them, or a pattern with *.")]
Key = Annotated[tuple[str, ...], doc("The columns that together make the key.")]

# The default bounds that most methods use: no offending row, and not only NULLs.
ZERO = Bound(equals=0)
NOT_ALL_NULL = {"pctnull": Bound(below=100)}


class Parent(Struct, frozen=True):
    """The table and column that values must be found in."""

    table: Annotated[str, doc("A table, or a file.")]
    column: Annotated[tuple[str, ...], doc("Its column, or one for each part of the key.")]
    source: Annotated[str | None, doc("Its source, if that is not the test's own.")] = None
    database: Annotated[str | None, doc("Its schema, if that is not the test's own.")] = None
    file: Annotated[FileOptions, doc("How the file is written.")] = FileOptions()


class Subject(NamedTuple):
    """The input of a method: its table's columns, any parent table, and the metrics wanted."""

    shape: TableSchema
    parent: Relation | None = None
    wanted: Collection[str] = ()
    now: datetime | None = None


class Method(Struct, frozen=True, kw_only=True):
    """A kind of test. Its fields are its YAML keys, and its docstring goes in the JSON Schema.

    A method names aggregates, each under a role. The engine turns each into a state, and each
    metric is computed from the states of the roles that it needs.
    """

    name: ClassVar[str]
    metrics: ClassVar[dict[str, Metric]]
    # Whether it supports `latest` loads, and `by`.
    is_incremental: ClassVar[bool] = True
    has_segments: ClassVar[bool] = True

    def aggregates(self, subject: Subject) -> dict[str, Aggregate]:
        """Return an aggregate for each role. Only those that a wanted metric needs are run."""
        raise NotImplementedError

    def default_metrics(self) -> dict[str, Metric]:
        """Return the metrics that are measured by default, which may depend on the keys."""
        return self.metrics

    def optional_metrics(self) -> dict[str, Metric]:
        """Return the metrics that are measured only if `metrics` or `expect` names them."""
        return {}

    def metric(self, name: str) -> Metric | None:
        """Look up a default or optional metric by name."""
        if name == "completeness" and "nulls" in self.metrics:
            return COMPLETENESS
        return self.default_metrics().get(name) or self.optional_metrics().get(name)

    def metrics_without(self, *left_out: str) -> dict[str, Metric]:
        return {name: metric for name, metric in self.metrics.items() if name not in left_out}

    def implied(self) -> dict[str, Bound]:
        """Return the bounds that apply unless the task states its own."""
        return {}

    def named_columns(self) -> tuple[str, ...]:
        """Return the column names in its keys, as they were typed."""
        return ()

    def grouping_key(self) -> tuple[str, ...]:
        """Return the columns that it groups rows by. A load must keep each group whole."""
        return ()

    def columns_in(self, names: Sequence[str]) -> list[str]:
        """Return those of a table's columns that it reads, apart from any in the user's SQL."""
        return [find_column(wanted, names) for wanted in self.named_columns()]

    def user_sql(self) -> str | None:
        """Return the SQL that the user wrote in its keys, if any."""
        return None

    def parent(self) -> Parent | None:
        """Return the second table that it looks values up in, if any."""
        return None

    def finding_columns(self, metric: str, states: dict[str, Any]) -> list[str]:
        """Return the columns that a finding on this metric should name."""
        return []


class OnColumn(Method, frozen=True, kw_only=True):
    """A method that tests one column."""

    column: ColumnName

    def named_columns(self) -> tuple[str, ...]:
        return (self.column,)


class OnKey(Method, frozen=True, kw_only=True):
    """A method that tests one `column`, or a `key` of several."""

    column: ColumnName | None = None
    key: Key = ()

    def __post_init__(self) -> None:
        if (self.column is None) == (not self.key):
            raise InvalidKey("key", f"The method '{self.name}' takes either 'column' or 'key'.")

    def named_columns(self) -> tuple[str, ...]:
        return self.key if self.column is None else (self.column,)


def rows_and_nulls(*fields: Field) -> dict[str, Aggregate]:
    """Return the aggregates behind the metrics `ROWS_AND_NULLS`."""
    return {"rows": RowCount(), "nulls": Nulls(fields)}
