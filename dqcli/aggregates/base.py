"""The base classes of aggregates: the things that an engine computes for a test."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal, NamedTuple

from msgspec import Struct

from dqcli.aggregates.scan_query import ScanQuery
from dqcli.arrays.base import Array
from dqcli.sql.columns import Field
from dqcli.sql.elements import Expr, Query
from dqcli.sql.relation import Relation


class FrequencyListing(NamedTuple):
    """A request for the `size` commonest values that occur `at_least` so often."""

    size: int = 0
    at_least: int = 1


class QueryResult(NamedTuple):
    """One aggregate's columns for one segment, and the commonest values that the scan listed."""

    columns: Sequence[Any]
    commonest: list[tuple[tuple[Any, ...], int]]


class Aggregate(Struct, frozen=True, gc=False):
    """A computation over rows, in SQL and perhaps on arrays. Equal ones are computed once."""

    # Whether it works only on rows that are grouped by its fields.
    needs_groups: ClassVar[bool] = False
    # Whether it compares each row with a total of all rows, which takes a second read or a window.
    needs_totals: ClassVar[bool] = False
    has_array_form: ClassVar[bool] = False
    # Which comparison of its fields' values the result depends on.
    compares: ClassVar[Literal["equality", "order"] | None] = "equality"

    def reads(self) -> tuple[Field, ...] | None:
        """Return the fields that it depends on, or None where it needs whole rows."""
        return None

    def comparisons(self, relation: Relation) -> list[tuple[Relation, Field, bool]]:
        """Return the fields whose values it compares, and whether their order matters."""
        fields = self.reads() if self.compares else ()
        return [(relation, field, self.compares == "order") for field in fields or ()]

    def listing(self) -> FrequencyListing:
        """Return which of the commonest values its state needs."""
        return FrequencyListing()

    def select(self, rows: ScanQuery) -> list[Expr]:
        """Return the SQL aggregates that it needs."""
        return []

    def state(self, answer: QueryResult, rows: ScanQuery) -> Any:
        """Turn the SQL answer into its state: a `State` if it can be merged, else any value."""
        raise NotImplementedError

    def array_state(self, values: Array) -> Any:
        """Compute the same state from the values of its fields in memory."""
        raise NotImplementedError


class FieldAggregate(Aggregate, frozen=True):
    field: Field

    has_array_form = True

    def reads(self) -> tuple[Field, ...]:
        return (self.field,)


class StandaloneAggregate(Aggregate, frozen=True):
    """An aggregate that cannot share a scan."""

    def query(self, relation: Relation) -> Query | None:
        """Return the query that it needs, if any."""
        return None

    def result(self, found: Sequence[Sequence[Any]], relation: Relation) -> Any:
        raise NotImplementedError
