"""What an operator is: settings to sweep, and for each of them a batch of proposals."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Struct

from dqcli.clean.array_ops import Flags, Ints, ints
from dqcli.clean.error_model.error_rates import ErrorRates
from dqcli.clean.repairs import Bound
from dqcli.clean.scoring.quality_function import QualityFunction
from dqcli.clean.scoring.validity import Validity
from dqcli.clean.table import Cell, TextColumn
from dqcli.model.keys import doc

LOSSLESS = 1.0
"""The price of writing the same value another way."""
REQUESTED = -10.0
"""The price of what the user asked for by name: it is done unless it breaks a term."""


class OperatorContext(Struct, frozen=True):
    """The table as a round of the search finds it.

    `made` counts the repairs so far, by operator and column.
    """

    quality: QualityFunction
    editable: Sequence[str]
    error_rates: ErrorRates
    repair_counts: Counter[tuple[str, str]]


class Proposals(Struct, frozen=True):
    """Proposals of one form: in each of `rows`, set each column of `values` to the new cell.

    A proposal stands for every row that agrees with its own in those columns and in `where`. If
    `where` is None it is tied to its row, and proposals with the same `together` are made as one.
    `reason` is given a proposal's place. Without a `price`, the evidence sets it.
    """

    rows: Ints
    values: Mapping[str, Sequence[Cell]]
    reason: Callable[[int], str]
    where: tuple[str, ...] | None = ()
    cost: float | Sequence[float] | None = None
    bound: Bound | None = None
    together: Ints | None = None


class Operator(Struct, frozen=True, kw_only=True):
    """Its fields are its keys in YAML."""

    column: Annotated[
        tuple[str, ...], doc("Columns, or patterns with *; by default all that it fits.")
    ] = ()

    name: ClassVar[str]
    # Guesses wait for this round, by when the plain repairs have shown what the table's slips are.
    first_round: ClassVar[int] = 0
    # Whether it runs where the spec lists no operators.
    is_default: ClassVar[bool] = True
    # Whether its proposals depend on nothing but the column, and so stand until that changes.
    is_local: ClassVar[bool] = False

    @property
    def label(self) -> str:
        return self.name

    def sweep(self) -> Sequence[Any]:
        """Its settings from strict to loose, one a round. The last is kept from then on."""
        return (None,)

    def propose(
        self, context: OperatorContext, column: TextColumn, setting: Any
    ) -> Iterable[Proposals]:
        raise NotImplementedError


def same_reason(reason: str) -> Callable[[int], str]:
    return lambda _: reason


def changes_number(column: TextColumn, old: str, new: str) -> bool:
    """Whether a number with a sign or decimals would become another: 12.5 is no typo for 125."""
    if old == f"({new})" and column.notation.number(new):
        return True  # Accountants write a negative number so.
    if old.isalnum() or (number := column.notation.number(old)) is None:
        return False
    return column.notation.number(new) not in (None, number)


def values_present(column: TextColumn, flags: Flags) -> dict[int, str]:
    """The codes and texts among those flagged that some row holds."""
    codes = np.flatnonzero(flags & (column.counts() > 0))
    texts = column.vocabulary.texts
    return {code: texts[code] for code in codes.tolist() if code}


def valid_sample(validity: Validity, most: int) -> list[str]:
    """Some of the column's valid texts, evenly spread."""
    column = validity.column
    codes = np.flatnonzero(validity.is_valid() & (column.counts() > 0))
    return [column.vocabulary.texts[code] for code in codes[:: len(codes) // most + 1].tolist()]


def rewrites(
    column: TextColumn,
    changes: Iterable[tuple[int, Cell]],
    reason: str,
    cost: float | Sequence[float] | None = None,
    bound: Bound | None = None,
) -> Proposals:
    """Proposals to replace a value, given by its code, wherever it stands."""
    pairs = list(changes)
    rows = column.first_rows(ints([code for code, _ in pairs]))
    values = {column.name: [new for _, new in pairs]}
    return Proposals(rows, values, same_reason(reason), cost=cost, bound=bound)
