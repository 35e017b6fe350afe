"""The method `unique`: duplicates in a column or key."""

from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.tallies import DuplicateCount, Duplicates, Repeating
from dqcli.methods.base import NOT_ALL_NULL, ZERO, OnKey, Subject, rows_and_nulls
from dqcli.methods.metrics import ROWS_AND_NULLS, Metric
from dqcli.model.expectations import Bound
from dqcli.model.states import Count

_OF_DISTINCT = ("rows", "nulls", "duplicates")
_OF_SINGLES = (*_OF_DISTINCT, "repeating")


def _distinct(rows: Count, nulls: Count, repeated: DuplicateCount) -> int:
    return rows.rows - nulls.rows - repeated.surplus


def _distinctness(rows: Count, nulls: Count, repeated: DuplicateCount) -> float | None:
    return _share(_distinct(rows, nulls, repeated), rows.rows - nulls.rows)


def _uniqueness(
    rows: Count, nulls: Count, repeated: DuplicateCount, repeating: int
) -> float | None:
    return _share(rows.rows - nulls.rows - repeating, rows.rows - nulls.rows)


def _unique_values(
    rows: Count, nulls: Count, repeated: DuplicateCount, repeating: int
) -> float | None:
    return _share(rows.rows - nulls.rows - repeating, _distinct(rows, nulls, repeated))


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


SHARES_OF_KEYS = {
    name: Metric(description, needs, finish, derived_from=("duplicates",))
    for name, description, needs, finish in (
        ("distinct", "the number of different keys", _OF_DISTINCT, _distinct),
        (
            "distinctness",
            "different keys, as a share of the rows with one",
            _OF_DISTINCT,
            _distinctness,
        ),
        ("uniqueness", "keys that occur once, as a share of those rows", _OF_SINGLES, _uniqueness),
        (
            "unique_value_ratio",
            "the same, as a share of the different keys",
            _OF_SINGLES,
            _unique_values,
        ),
    )
}


class Unique(OnKey, frozen=True):
    """Counts the rows that repeat a column's value or a key."""

    name = "unique"
    metrics = {
        **ROWS_AND_NULLS,
        "duplicates": Metric("the surplus rows", ("duplicates",), lambda found: found.surplus),
    }

    def aggregates(self, subject: Subject) -> dict[str, Aggregate]:
        fields = tuple(dict.fromkeys(map(subject.shape.field, self.named_columns())))
        return {
            **rows_and_nulls(*fields),
            "duplicates": Duplicates(fields),
            "repeating": Repeating(fields),
        }

    def grouping_key(self) -> tuple[str, ...]:
        return self.named_columns()

    def optional_metrics(self) -> dict[str, Metric]:
        return SHARES_OF_KEYS

    def implied(self) -> dict[str, Bound]:
        return {"duplicates": ZERO, **NOT_ALL_NULL}
