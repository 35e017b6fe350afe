"""How this table's cells go wrong, learned from the repairs that its rules have confirmed."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from math import log

import numpy as np

from dqcli.clean.array_ops import Floats, Ints
from dqcli.clean.error_model.error_types import ErrorType, Keystroke, TypoKind, classify_error
from dqcli.clean.table import TextColumn

_ALPHABET = 40
_PRIOR_STROKES = 8
_DOUBLED = 0.15
_SHOWN = 2
"""How many confirmed repairs show that a kind of slip occurs."""
_SOME, _MANY = 0.05, 0.2
_SAMPLE = 2000
_PRIOR_ROWS = 200
_LEAST_RATE = 1e-3
_FURTHER_STROKE = 0.2
_SAME_STROKE_AGAIN = 0.5
_KEY_SWAP_SHARE, _KEY_TYPO_SHARE = 0.001, 0.02
"""A user who says that a key determines a column trusts the key, until repairs show otherwise."""


class ErrorRates:
    def __init__(self) -> None:
        self.counts: dict[str, Floats] = defaultdict(lambda: np.zeros(len(ErrorType)))
        self.strokes: Counter[TypoKind] = Counter()
        self.typed: Counter[str] = Counter()
        self.typed_for: dict[str, Counter[str]] = defaultdict(Counter)
        self.distant_keys = self.typos = self.multiple_typos = 0
        self._costs: dict[Keystroke, float] = {}

    def learn(self, column: TextColumn, right: Ints, seen: Ints) -> None:
        """From the codes of each repaired cell's right value and of the one seen."""
        sample = range(0, len(right), len(right) // _SAMPLE + 1)
        for at in sample:
            error_type, strokes = classify_error(
                column.vocabulary[right[at]], column.vocabulary[seen[at]]
            )
            self.counts[column.name][error_type] += len(right) / len(sample)
            self.typos += bool(strokes)
            self.multiple_typos += len(strokes) > 1
            for stroke in dict.fromkeys(strokes):
                self.strokes[stroke.kind] += 1
                self.distant_keys += stroke.is_distant_key
                if stroke.kind in (TypoKind.REPLACED, TypoKind.ADDED):
                    self.typed[stroke.typed] += 1
                    self.typed_for[stroke.meant][stroke.typed] += 1
        self._costs.clear()

    def has_seen(self, error_type: ErrorType) -> bool:
        return sum(counts[error_type] for counts in self.counts.values()) >= _SHOWN

    def has_seen_keystrokes(self, right: str, seen: str) -> bool:
        """Whether confirmed typos had each kind of stroke in this one, and each stray character."""
        strokes = classify_error(right, seen)[1]
        return bool(strokes) and all(
            self.strokes[stroke] >= _SHOWN and (typed in ("", meant) or self.typed[typed])
            for stroke, meant, typed in strokes
        )

    def most_typos(self) -> float:
        """In any one column."""
        return max((float(counts[ErrorType.TYPO]) for counts in self.counts.values()), default=0)

    def has_seen_distant_keys(self) -> bool:
        return self.distant_keys >= max(_SHOWN, _MANY * self.strokes[TypoKind.REPLACED])

    def has_seen_multiple_typos(self) -> bool:
        return self.multiple_typos >= max(_SHOWN, _SOME * self.typos)

    def has_seen_misspellings(self) -> bool:
        return any(map(self.has_seen, (ErrorType.TYPO, ErrorType.CASE, ErrorType.SPACES)))

    def rates(
        self, column: str, watched: Mapping[str, float], rows: int, *, is_key: bool
    ) -> Floats:
        """Each slip's chance in a cell of this column, drawn towards that in the whole table.

        `watched` gives for each column the number of cells in which a rule would catch a slip.
        """
        caught = sum((self.counts[name] for name in watched if watched[name]), 0.5)
        overall = np.zeros(len(ErrorType)) + caught / (sum(watched.values()) + _PRIOR_ROWS / 2)
        overall = np.maximum(overall, _LEAST_RATE)
        if is_key:
            overall[ErrorType.OTHER] *= _KEY_SWAP_SHARE
            overall[ErrorType.TYPO] *= 1 if self.has_seen(ErrorType.TYPO) else _KEY_TYPO_SHARE
        own = (self.counts[column] + _PRIOR_ROWS * overall) / (watched[column] + _PRIOR_ROWS)
        if not watched[column]:
            own = np.maximum(overall, self.counts[column] / rows)
        return np.clip(own, overall / 10, 0.3)

    def log_chance(self, strokes: list[Keystroke], length: int) -> float:
        """Of just these keystrokes, given a typo in a text of that length."""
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
