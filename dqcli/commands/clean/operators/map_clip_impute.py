"""Operators that change values as the spec directs: map, clip, nullify and impute."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Annotated, Literal

import numpy as np

from dqcli.commands.clean.array_ops import Ints
from dqcli.commands.clean.grouping import factorize, first_index, group_rank, group_sum
from dqcli.commands.clean.operators.base import REQUESTED, Operator, Proposals, RoundState, rewrites
from dqcli.commands.clean.repairs import Bound
from dqcli.commands.clean.table import NULL, Cell, TextColumn
from dqcli.methods.complete import Complete
from dqcli.methods.range import Range
from dqcli.model.values import text_of
from dqcli.model.yaml_keys import InvalidKey, doc

_MIN_SHARE = 0.99
_MIN_ROWS = 50
_IMPUTE_COST = 20.0
"""The cost of imputing. It is high, so that repairs with evidence go first."""


class MapValues(Operator, frozen=True):
    """Replaces values as listed."""

    values: Annotated[dict[str, str | None], doc("Each old value and its new one.")]

    name = "map"
    is_default = False

    def propose(self, state: RoundState, column: TextColumn, setting: None) -> Iterator[Proposals]:
        # Apply it only once, or mapping 1 to 2 and 2 to 3 would turn both into 3.
        if not state.repair_counts[self.name, column.name]:
            texts = column.texts_where().items()
            changes = [(code, self.values[text]) for code, text in texts if text in self.values]
            yield rewrites(column, changes, "mapped as the spec says", REQUESTED)


class ClipToRange(Operator, frozen=True):
    """Moves a number outside a range to its nearer end."""

    range: Annotated[
        tuple[Decimal | None, ...], doc("[low, high]; by default that of a `range` term.")
    ] = ()

    name = "clip"
    is_default = False

    def __post_init__(self) -> None:
        if len(self.range) not in (0, 2):
            raise InvalidKey("range", "Write the range as [low, high], with null for an open end.")

    def propose(self, state: RoundState, column: TextColumn, setting: None) -> Iterator[Proposals]:
        methods = [term.method for term in state.quality.validity[column.name].terms]
        declared = [m.range for m in methods if isinstance(m, Range) and not m.is_of_times]
        for low, high in [self.range] if self.range else declared:
            if low is not None:
                yield _clipped(column, Bound(column.name, "<", float(str(low))), text_of(low))
            if high is not None:
                yield _clipped(column, Bound(column.name, ">", float(str(high))), text_of(high))


class Nullify(Operator, frozen=True):
    """Empties the cells that are still invalid after the other operators have run."""

    name = "nullify"
    is_default = False
    first_round = 3

    def propose(self, state: RoundState, column: TextColumn, setting: None) -> Iterator[Proposals]:
        invalid = column.texts_where(state.quality.validity[column.name].is_invalid())
        changes = [(code, None) for code in invalid]
        yield rewrites(column, changes, "invalid, and not mended", REQUESTED)


class Impute(Operator, frozen=True):
    """Fills the empty cells of a column that must be complete."""

    statistic: Annotated[
        Literal["mode", "median", "mean"] | None,
        doc("What to fill in; by default only a value that 99% of the rows hold."),
    ] = None
    by: Annotated[tuple[str, ...], doc("Columns within whose groups it is worked out.")] = ()

    name = "impute"
    first_round = 2

    def propose(self, state: RoundState, column: TextColumn, setting: None) -> Iterator[Proposals]:
        validity, table = state.quality.validity[column.name], state.quality.table
        empty = np.flatnonzero(column.codes == NULL)
        if not len(empty) or not (self.statistic or validity.has(Complete)):
            return
        by = tuple(table[name].name for name in self.by)
        group = table.groups(by)
        rows = np.flatnonzero(validity.is_valid()[column.codes])
        if self.statistic in ("median", "mean"):
            fills = self._averages(column, rows, group)
        else:
            fills = self._modes(column, rows, group)
        first_empty = first_index(group[empty], len(table))
        groups = [each for each in fills if first_empty[each] >= 0]
        reason = f"the {self.statistic or 'usual value'} of the {'group' if by else 'column'}"
        values = {column.name: [fills[each] for each in groups]}
        cost = _IMPUTE_COST if validity.has(Complete) else REQUESTED
        yield Proposals(empty[first_empty[groups]], values, reason, by, cost)

    def _modes(self, column: TextColumn, rows: Ints, group: Ints) -> dict[int, Cell]:
        """Return each group's commonest value. A group with a tie gets none."""
        pairs, pair = factorize(group[rows] * len(column.vocabulary) + column.codes[rows])
        (own, code), count = np.divmod(pairs, len(column.vocabulary)), np.bincount(pair)
        rank = group_rank(own, count)
        is_mode = (rank == 0) & (count > group_sum(own, count * (rank == 1))[own])
        if self.statistic is None:
            is_mode &= count >= np.maximum(_MIN_SHARE * group_sum(own, count)[own], _MIN_ROWS)
        return {int(own[at]): column.vocabulary[code[at]] for at in np.flatnonzero(is_mode)}

    def _averages(self, column: TextColumn, rows: Ints, group: Ints) -> dict[int, Cell]:
        numbers = column.numbers()[column.codes]
        rows = rows[~np.isnan(numbers[rows])]
        rows = rows[np.argsort(group[rows], kind="stable")]
        groups, starts = np.unique(group[rows], return_index=True)
        parts = np.split(numbers[rows], starts[1:]) if len(rows) else []
        averages = [float(np.median(p) if self.statistic == "median" else p.mean()) for p in parts]
        return dict(zip(groups.tolist(), column.write_numbers(averages), strict=True))


def _clipped(column: TextColumn, bound: Bound, end: str) -> Proposals:
    beyond = column.texts_where(bound.admits(column.numbers()))
    changes = [(code, column.format.numbers.write(end)) for code in beyond]
    return rewrites(column, changes, f"clipped to {end}", REQUESTED, bound)
