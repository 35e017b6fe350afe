"""The `smooth` term: how far a time series is from its autoregressive prediction."""

from functools import cached_property

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from dqcli.commands.clean.array_ops import RADIX, Floats, Ints
from dqcli.commands.clean.candidates import Candidates
from dqcli.commands.clean.grouping import factorize, group_sum, run_starts
from dqcli.commands.clean.scoring.autoregression import Autoregression, t_loss
from dqcli.commands.clean.scoring.term import VIOLATION, Footprints, QualityTerm
from dqcli.commands.clean.scoring.term_specs import Criterion, Smooth
from dqcli.commands.clean.table import TextTable

_OUTLIER_SIGMAS = 6
"""A point is reported as an outlier beyond this many typical errors."""
_HUGE = 1e30
"""Values are clipped to this so that they can be squared. Some sensors mark gaps with more."""


class ResidualScorer(Struct, frozen=True):
    """Scores candidates by the change in residuals. `position` is a row's index or -1."""

    name: str
    position: Ints
    numbers: Floats
    values: Floats
    errors: Floats
    model: Autoregression

    def reads(self, candidates: Candidates) -> bool:
        return candidates.edits_any([self.name])

    def change(self, candidates: Candidates) -> Floats:
        candidate, point, shift = self._effects(candidates)
        pairs, pair = factorize(candidate * RADIX + point)
        candidate, point = np.divmod(pairs, RADIX)
        after = self.errors[point] + group_sum(pair, shift, len(pairs))
        change = t_loss(after) - t_loss(self.errors[point])
        return group_sum(candidate, change, candidates.count) / VIOLATION

    def footprints(self, candidates: Candidates) -> Footprints:
        candidate, point, _ = self._effects(candidates)
        return Footprints(candidate, point, np.ones(len(candidate), dtype=bool))

    def narrow(self, rows: Ints, candidates: Candidates) -> "ResidualScorer":
        return replace(self, position=self.position[rows])

    def _effects(self, candidates: Candidates) -> tuple[Ints, Ints, Floats]:
        """Return (candidate, point, shift) for each residual changed. Blanking changes none."""
        edits = candidates.edits_in(self.name)
        edits = edits[(self.position[candidates.row[edits]] >= 0)]
        edits = edits[~np.isnan(self.numbers[candidates.new[edits]])]
        position = self.position[candidates.row[edits]]
        step = self.numbers[candidates.new[edits]] - self.values[position]
        owner, point, slope = self.model.influence(position)
        return candidates.owner[edits][owner], point, slope * step[owner]


class SmoothTerm(QualityTerm):
    """Scores a time series. The model is fitted once, and reused while the rows stay the same."""

    has_interactions = True

    def __init__(self, criterion: Criterion, table: TextTable, earlier: QualityTerm | None) -> None:
        super().__init__(criterion, table)
        assert isinstance(criterion.method, Smooth)
        self.method = criterion.method
        self.column = table[self.method.column]
        moments, self.is_timed = _sort_keys(table, self.method.order)
        self.rows, self.series = self._sorted_rows(moments)
        self.moments = moments[self.rows]
        self.values = self.numbers()[self.column.codes[self.rows]]
        if isinstance(earlier, SmoothTerm) and np.array_equal(earlier.rows, self.rows):
            self.model: Autoregression = earlier.model
        else:
            self.model = Autoregression.fit(self.values, self.series)

    @property
    def label(self) -> str:
        return f"smooth {self.column.name}"

    @cached_property
    def errors(self) -> Floats:
        return self.model.errors(self.values)

    def numbers(self) -> Floats:
        return np.clip(self.column.numbers(), -_HUGE, _HUGE)

    def count(self) -> float:
        return int((np.abs(self.errors) > _OUTLIER_SIGMAS).sum())

    def cost(self) -> float:
        return float(t_loss(self.errors).sum()) / VIOLATION

    def scorer(self) -> ResidualScorer:
        position = np.full(len(self.table), -1)
        position[self.rows] = np.arange(len(self.rows))
        name, numbers = self.column.name, self.numbers()
        return ResidualScorer(name, position, numbers, self.values, self.errors, self.model)

    def _sorted_rows(self, moment: Floats) -> tuple[Ints, Ints]:
        """Return the numeric rows sorted by series and time, and each one's series number."""
        series = self.table.groups(self.method.by)
        rows = np.lexsort((moment, series))
        rows = rows[~np.isnan(self.numbers()[self.column.codes] + moment)[rows]]
        return rows, np.cumsum(run_starts(series[rows])) - 1


def _sort_keys(table: TextTable, order: str | None) -> tuple[Floats, bool]:
    """Return each row's sort key (number, time or text rank), and whether it is a time."""
    if order is None:
        return np.zeros(len(table)), False
    column = table[order]
    for read in (column.numbers, column.seconds):
        key = np.clip(read(), -_HUGE, _HUGE)[column.codes]
        if 2 * np.isnan(key).sum() < len(key):
            return key, read == column.seconds
    texts = column.vocabulary.texts
    rank = np.argsort(sorted(range(len(texts)), key=texts.__getitem__)).astype(float)
    return np.where(column.codes, rank[column.codes], np.nan), False
