"""Learns a table's error rates from the repairs that its quality terms have confirmed."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from math import log

import numpy as np

from dqcli.commands.clean.array_ops import Floats, Ints
from dqcli.commands.clean.error_model.error_types import (
    ErrorType,
    Keystroke,
    TypoKind,
    classify_error,
)
from dqcli.commands.clean.table import TextColumn

_ALPHABET = 40
_PRIOR_STROKES = 8
_DOUBLED = 0.15
_MIN_CONFIRMED = 2
"""The number of confirmed repairs that establish a type of error."""
_SOME, _MANY = 0.05, 0.2
_SAMPLE = 2000
_PRIOR_ROWS = 200
_MIN_RATE = 1e-3
_FURTHER_STROKE = 0.2
_SAME_STROKE_AGAIN = 0.5
_KEY_SWAP_SHARE, _KEY_TYPO_SHARE = 0.001, 0.02
"""Discounts on a key's error rates: a declared key is trusted until repairs show otherwise."""


class ErrorRates:
    """Counts of confirmed errors: by column and type, and by keystroke for typos."""

    def __init__(self) -> None:
        self.counts: dict[str, Floats] = defaultdict(lambda: np.zeros(len(ErrorType)))
        self.strokes: Counter[TypoKind] = Counter()
        self.typed: Counter[str] = Counter()
        self.typed_for: dict[str, Counter[str]] = defaultdict(Counter)
        self.distant_keys = self.typos = self.multiple_typos = 0
        self._costs: dict[Keystroke, float] = {}

    def learn(self, column: TextColumn, right: Ints, seen: Ints) -> None:
        """Count the errors in repaired cells, given their correct and observed codes."""
        texts, sample = column.vocabulary, range(0, len(right), len(right) // _SAMPLE + 1)
        for at in sample:
            error, strokes = classify_error(texts[right[at]], texts[seen[at]])
            self.counts[column.name][error] += len(right) / len(sample)
            self.typos += bool(strokes)
            self.multiple_typos += len(strokes) > 1
            for stroke in dict.fromkeys(strokes):
                self.strokes[stroke.kind] += 1
                self.distant_keys += stroke.is_distant_key
                if stroke.kind in (TypoKind.REPLACED, TypoKind.ADDED):
                    self.typed[stroke.typed] += 1
                    self.typed_for[stroke.meant][stroke.typed] += 1
        self._costs.clear()

    def has_seen(self, error: ErrorType) -> bool:
        return sum(counts[error] for counts in self.counts.values()) >= _MIN_CONFIRMED

    def has_seen_keystrokes(self, right: str, seen: str) -> bool:
        """Whether confirmed typos include each keystroke kind and stray character of this one."""
        strokes = classify_error(right, seen)[1]
        return bool(strokes) and all(
            self.strokes[stroke] >= _MIN_CONFIRMED and (typed in ("", meant) or self.typed[typed])
            for stroke, meant, typed in strokes
        )

    def most_typos(self) -> float:
        """Return the highest number of confirmed typos in any column."""
        return max((float(counts[ErrorType.TYPO]) for counts in self.counts.values()), default=0)

    def has_seen_distant_keys(self) -> bool:
        return self.distant_keys >= max(_MIN_CONFIRMED, _MANY * self.strokes[TypoKind.REPLACED])

    def has_seen_multiple_typos(self) -> bool:
        return self.multiple_typos >= max(_MIN_CONFIRMED, _SOME * self.typos)

    def has_seen_misspellings(self) -> bool:
        return any(map(self.has_seen, (ErrorType.TYPO, ErrorType.CASE, ErrorType.SPACES)))

    def rates(
        self, column: str, checked: Mapping[str, float], rows: int, *, is_key: bool
    ) -> Floats:
        """Return each error type's probability per cell, shrunk towards the table's average.

        `checked` gives each column's number of cells in which a term would detect an error.
        """
        caught = sum((self.counts[name] for name in checked if checked[name]), 0.5)
        overall = np.zeros(len(ErrorType)) + caught / (sum(checked.values()) + _PRIOR_ROWS / 2)
        overall = np.maximum(overall, _MIN_RATE)
        if is_key:
            overall[ErrorType.OTHER] *= _KEY_SWAP_SHARE
            overall[ErrorType.TYPO] *= 1 if self.has_seen(ErrorType.TYPO) else _KEY_TYPO_SHARE
        own = (self.counts[column] + _PRIOR_ROWS * overall) / (checked[column] + _PRIOR_ROWS)
        if not checked[column]:
            own = np.maximum(overall, self.counts[column] / rows)
        return np.clip(own, overall / 10, 0.3)

    def log_chance(self, strokes: list[Keystroke], length: int) -> float:
        """Return the log probability of these keystrokes, given a typo in a text this long."""
        different = dict.fromkeys(strokes)
        total = (len(strokes) - len(different)) * log(_SAME_STROKE_AGAIN)
        total += (len(different) - 1) * log(_FURTHER_STROKE) - len(different) * log(max(length, 1))
        for stroke in different:
            if stroke not in self._costs:
                self._costs[stroke] = log(self._chance(stroke))
            total += self._costs[stroke]
        return total

    def _chance(self, keystroke: Keystroke) -> float:
        stroke, meant, typed = keystroke
        chance = (self.strokes[stroke] + 1) / (self.strokes.total() + len(TypoKind))
        if stroke not in (TypoKind.REPLACED, TypoKind.ADDED):
            return chance
        anywhere = (self.typed[typed] + 1) / (self.typed.total() + _ALPHABET)
        here = self.typed_for[meant]
        this_one = (here[typed] + _PRIOR_STROKES * anywhere) / (here.total() + _PRIOR_STROKES)
        return chance * max(this_one, _DOUBLED * (typed == meant))
