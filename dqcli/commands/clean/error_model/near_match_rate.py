"""Estimates how often a column's correct values are near matches of each other."""

import re
from collections import Counter
from math import log
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import OSA

from dqcli.commands.clean.array_ops import Ints, sample, to_mask
from dqcli.commands.clean.grouping import distinct
from dqcli.commands.clean.table import TextColumn
from dqcli.commands.clean.text.fuzzy_match import near_codes
from dqcli.commands.clean.text.normalize import fold

MAX_DISTANCE = 3
TYPO_RARITY = 20

_PROBES = 200
_COMPARED = 5_000
_RARER = 4
_WELL_SUPPORTED = 4
_SIGNIFICANT = 5
_DIGITS = re.compile(r"\d+")


class TextDifference(NamedTuple):
    """The edit distance of two texts, ignoring case and spaces, and if only digits differ."""

    distance: int
    in_digits: bool

    @classmethod
    def of(cls, one: str, other: str) -> "TextDifference":
        distance = min(OSA.distance(fold(one), fold(other)), MAX_DISTANCE)
        return cls(distance, bool(distance) and _DIGITS.sub("0", one) == _DIGITS.sub("0", other))

    def log_neighbours(self, length: int) -> float:
        """Return the log of how many texts differ in this way from one of this length."""
        return self.distance * log(max(length, 1) * (10 if self.in_digits else 30))


class ValueDensity:
    """Sampled statistics on near matches in a column. `support` is that of `ValueModel`.

    Of the values that occur once, an estimated `rare` are correct and `suspects` are clear typos.
    """

    def __init__(self, column: TextColumn, support: Ints, seed: int) -> None:
        self._column, self._support, self._seed = column, support, seed
        self._rows = column.counts() * (support > 0)
        self._peers, self._probes = self._count_peers()
        self.rare, self.suspects = self._split_singletons()

    def near(self, kind: TextDifference) -> float:
        """Return how many correct values differ in this way from a typical correct value."""
        return self._peers.get(kind, 0) + 0.5 / (self._probes + 1)

    def _count_peers(self) -> tuple[dict[TextDifference, float], int]:
        """Count near matches of similar frequency. Much rarer ones may be typos, so are skipped."""
        known, texts = np.flatnonzero(self._support), self._column.vocabulary.texts
        probes, others = (sample(known, size, self._seed) for size in (_PROBES, _COMPARED))
        code, other, _ = near_codes(self._column, probes, others, MAX_DISTANCE)
        ratio = self._rows[other] / self._rows[code]
        is_dwarfed = ratio > np.where(self._support[code] < _WELL_SUPPORTED, _RARER, TYPO_RARITY)
        is_suspect = to_mask(code[is_dwarfed], len(self._rows))
        is_peer = (ratio <= _RARER) & (ratio >= 1 / _RARER) & (code != other)
        pairs = np.flatnonzero(is_peer & ~is_suspect[code])
        counted = sample(pairs, _COMPARED // 5, self._seed).tolist()
        found = Counter(TextDifference.of(texts[code[at]], texts[other[at]]) for at in counted)
        correct = int((~is_suspect[probes]).sum())
        scale = len(pairs) / max(len(counted), 1) * len(known) / max(len(others), 1)
        return {kind: count * scale / max(correct, 1) for kind, count in found.items()}, correct

    def _split_singletons(self) -> tuple[float, float]:
        """Estimate how many singletons are correct, and how many are typos.

        A typo is one edit from a commoner value. Among dense codes most correct values are too, so
        there typos show only as more singletons than the doubletons and tripletons predict.
        """
        singles, doubles, triples = (int((self._support == count).sum()) for count in (1, 2, 3))
        near = singles * self._share_near_another(np.flatnonzero(self._support == 1), prior=0)
        chance = self._share_near_another(np.flatnonzero(self._support >= _WELL_SUPPORTED), prior=1)
        surplus = singles - doubles * (doubles + 1) / (triples + 1)
        beyond_chance = (near - singles * chance) / max(1 - chance, 0.5)
        errors = max(beyond_chance, min(near, surplus), 0)
        return singles - errors + 0.5, errors * (near >= _SIGNIFICANT * (1 + singles * chance))

    def _share_near_another(self, codes: Ints, prior: int) -> float:
        """Return the share of these codes that are one edit from a repeated value."""
        probes = sample(codes, _PROBES, self._seed)
        common = np.argsort(-self._rows, kind="stable")[:_COMPARED]
        code, other, _ = near_codes(self._column, probes, common[self._rows[common] > 1], 1)
        return (len(distinct(code[code != other])) + prior) / max(len(probes) + prior, 1)
