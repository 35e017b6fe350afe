"""How close together a column's right values lie, and so what a near miss is worth."""

import re
from collections import Counter
from math import log
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import OSA

from dqcli.clean.array_ops import Ints, distinct, sample, to_mask
from dqcli.clean.table import TextColumn
from dqcli.clean.text.fuzzy_match import near_codes
from dqcli.clean.text.normalize import fold

MAX_DISTANCE = 3
TYPO_RARITY = 20

_PROBES = 200
_COMPARED = 5_000
_RARER = 4
_ATTESTED = 4
_TELLING = 5
_DIGITS = re.compile(r"\d+")


class TextDifference(NamedTuple):
    """How two texts differ: by how many edits (0 for case and spaces), and if in digits only."""

    distance: int
    in_digits: bool

    @classmethod
    def of(cls, one: str, other: str) -> "TextDifference":
        distance = min(OSA.distance(fold(one), fold(other)), MAX_DISTANCE)
        return cls(distance, bool(distance) and _DIGITS.sub("0", one) == _DIGITS.sub("0", other))

    def log_neighbours(self, length: int) -> float:
        """Of how many texts differ from one of that length in this way."""
        return self.distance * log(max(length, 1) * (10 if self.in_digits else 30))


class ValueDensity:
    """Estimated from samples. `holders` are those of the lexicon.

    Of the values that are held once, `rare` are right, and `suspects` are slips beyond doubt.
    """

    def __init__(self, column: TextColumn, support: Ints, seed: int) -> None:
        self._column, self._holders, self._seed = column, support, seed
        self._rows = column.counts() * (support > 0)
        self._peers, self._probes = self._count_peers()
        self.rare, self.suspects = self._judge_singles()

    def near(self, likeness: TextDifference) -> float:
        """How many right values a right value has near it in this way."""
        return self._peers.get(likeness, 0) + 0.5 / (self._probes + 1)

    def _count_peers(self) -> tuple[dict[TextDifference, float], int]:
        """A value near a far commoner one may be a slip, and says nothing of this."""
        known, texts = np.flatnonzero(self._holders), self._column.vocabulary.texts
        probes, others = (sample(known, size, self._seed) for size in (_PROBES, _COMPARED))
        code, other, _ = near_codes(self._column, probes, others, MAX_DISTANCE)
        ratio = self._rows[other] / self._rows[code]
        is_echo = ratio > np.where(self._holders[code] < _ATTESTED, _RARER, TYPO_RARITY)
        is_suspect = to_mask(code[is_echo], len(self._rows))
        is_peer = (ratio <= _RARER) & (ratio >= 1 / _RARER) & (code != other)
        pairs = np.flatnonzero(is_peer & ~is_suspect[code])
        counted = sample(pairs, _COMPARED // 5, self._seed).tolist()
        found = Counter(
            TextDifference.of(texts[code[pair]], texts[other[pair]]) for pair in counted
        )
        is_valid = int((~is_suspect[probes]).sum())
        scale = len(pairs) / max(len(counted), 1) * len(known) / max(len(others), 1)
        return {
            likeness: count * scale / max(is_valid, 1) for likeness, count in found.items()
        }, is_valid

    def _judge_singles(self) -> tuple[float, float]:
        """A slip lies one edit from a commoner value.

        Among dense codes so does nearly every right value, as the attested ones show. There, slips
        show only as more singles than the doubles and triples lead one to expect.
        """
        singles, doubles, triples = (int((self._holders == count).sum()) for count in (1, 2, 3))
        near = singles * self._share_near_another(np.flatnonzero(self._holders == 1), prior=0)
        chance = self._share_near_another(np.flatnonzero(self._holders >= _ATTESTED), prior=1)
        surplus = singles - doubles * (doubles + 1) / (triples + 1)
        beyond_chance = (near - singles * chance) / max(1 - chance, 0.5)
        errors = max(beyond_chance, min(near, surplus), 0)
        return singles - errors + 0.5, errors * (near >= _TELLING * (1 + singles * chance))

    def _share_near_another(self, codes: Ints, prior: int) -> float:
        """Of the values that lie one edit from another which several rows hold."""
        probes = sample(codes, _PROBES, self._seed)
        common = np.argsort(-self._rows, kind="stable")[:_COMPARED]
        code, other, _ = near_codes(self._column, probes, common[self._rows[common] > 1], 1)
        return (len(distinct(code[code != other])) + prior) / max(len(probes) + prior, 1)
