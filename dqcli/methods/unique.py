"""The method `unique`: duplicates in a column or key."""

from functools import partial

from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.tallies import DuplicateCount, Duplicates, Repeating
from dqcli.methods.base import NOT_ALL_NULL, ZERO, OnKey, Subject, rows_and_nulls
from dqcli.methods.metrics import ROWS_AND_NULLS, Metric
from dqcli.model.expectations import Bound
from dqcli.model.states import Count

_OF_DISTINCT = ("rows", "nulls", "duplicates")
_OF_SINGLES = (*_OF_DISTINCT, "repeating")


def _distinct(rows: Count, nulls: Count, found: DuplicateCount) -> int:
    return rows.rows - nulls.rows - found.surplus


def _distinctness(rows: Count, nulls: Count, found: DuplicateCount) -> float | None:
    return _share(_distinct(rows, nulls, found), rows.rows - nulls.rows)


def _uniqueness(rows: Count, nulls: Count, _: DuplicateCount, repeating: int) -> float | None:
    return _share(rows.rows - nulls.rows - repeating, rows.rows - nulls.rows)


def _value_ratio(rows: Count, nulls: Count, found: DuplicateCount, repeating: int) -> float | None:
    return _share(rows.rows - nulls.rows - repeating, _distinct(rows, nulls, found))


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


_of_keys = partial(Metric, derived_from=("duplicates",))
SHARES_OF_KEYS = {
    "distinct": _of_keys("the number of different keys", _OF_DISTINCT, _distinct),
    "distinctness": _of_keys(
        "different keys, as a share of the rows with one", _OF_DISTINCT, _distinctness
    ),
    "uniqueness": _of_keys(
        "keys that occur once, as a share of those rows", _OF_SINGLES, _uniqueness
    ),
    "unique_value_ratio": _of_keys(
        "the same, as a share of the different keys", _OF_SINGLES, _value_ratio
    ),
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
