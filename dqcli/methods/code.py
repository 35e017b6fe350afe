"""The method `code`: frequencies and accepted values of a categorical column."""

from contextlib import suppress
from functools import lru_cache
from typing import Annotated, Any

from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.statistics import AllFrequencies, Distinct, Entropy
from dqcli.aggregates.tallies import NotInList
from dqcli.methods.base import NOT_ALL_NULL, ZERO, OnColumn, Subject, rows_and_nulls
from dqcli.methods.metrics import (
    DISTINCT,
    ROWS_AND_NULLS,
    Metric,
    NotMeasured,
    compliance,
    identity,
    tally,
)
from dqcli.model.expectations import Bound
from dqcli.model.kinds import Kind
from dqcli.model.states import MAX_FREQUENCIES, Frequencies
from dqcli.model.values import parse_number, text_of
from dqcli.model.yaml_keys import InvalidKey, doc
from dqcli.sql.columns import ReadAs


def _pairs(frequencies: Frequencies | None) -> list[list[Any]]:
    if frequencies is None:
        raise NotMeasured(f"frequencies is left out: there are over {MAX_FREQUENCIES:,} codes")
    return frequencies.pairs


class Code(OnColumn, frozen=True):
    """Counts each code in a column, and those that are not allowed."""

    values: Annotated[tuple[str, ...] | None, doc("The allowed codes.")] = None

    name = "code"
    metrics = {
        **ROWS_AND_NULLS,
        "distinct": DISTINCT,
        "frequencies": Metric(
            "each code with its count", ("frequencies",), _pairs, "list", reveals=True
        ),
        "entropy": Metric("the entropy in bits", ("entropy",), identity),
        "invalid": tally("invalid", "codes that are not among `values`"),
    }

    def __post_init__(self) -> None:
        if self.values == ():
            raise InvalidKey("values", "List at least one allowed code, or leave 'values' out.")

    def aggregates(self, subject: Subject) -> dict[str, Aggregate]:
        field = subject.shape.field(self.column, ReadAs.CODE)
        kind = subject.shape.column(self.column).type.kind
        return {
            **rows_and_nulls(field),
            "distinct": Distinct(field),
            "frequencies": AllFrequencies(field),
            "entropy": Entropy(field),
            "invalid": NotInList((field,), _allowed(self.values or (), kind)),
        }

    def default_metrics(self) -> dict[str, Metric]:
        return self.metrics_without("invalid") if self.values is None else self.metrics

    def optional_metrics(self) -> dict[str, Metric]:
        return {} if self.values is None else compliance("invalid")

    def implied(self) -> dict[str, Bound]:
        return {} if self.values is None else {"invalid": ZERO, **NOT_ALL_NULL}


@lru_cache(256)
def _allowed(codes: tuple[str, ...], kind: Kind) -> tuple[str, ...]:
    """Return each code as typed and as stored. Cached, since assertions ask for every batch."""
    return tuple(sorted({form for code in codes for form in (code, _as_stored(code, kind))}))


def _as_stored(code: str, kind: Kind) -> str:
    """Spell a code as a column of this kind does: a numeric one has no `01` or `1.0`."""
    if kind is Kind.BOOLEAN:
        return {"1": "true", "0": "false"}.get(code, code.lower())
    with suppress(ValueError):
        if kind.is_number:
            number = parse_number(code)
            return text_of(float(str(number)) if kind is Kind.FLOAT else number)
    return code
