"""A character trigram model of how a column's values are spelled."""

from collections.abc import Iterator, Sequence

import numpy as np

from dqcli.commands.clean.array_ops import Flags, Floats, Ints, ints
from dqcli.commands.clean.grouping import group_sum

_ORDER = 3
_SMOOTHING = 6
_CHARACTERS = 100
_BATCH = 20_000


class CharacterNgrams:
    """Smoothed n-gram counts, kept in hashed arrays so that scoring is vectorized."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.bits = min(18, sum(map(len, texts)).bit_length() + 5)
        size = 1 << self.bits
        self.counts = [
            (np.bincount(before, minlength=size), np.bincount(run, minlength=size))
            for before, run in self._ngrams(texts)
        ]

    def log_chances(self, texts: Sequence[str], is_learned: Flags) -> Floats:
        """Return each text's log probability, leaving a training text's own counts out."""
        parts = [
            self._score(texts[start : start + _BATCH], is_learned[start : start + _BATCH])
            for start in range(0, len(texts), _BATCH)
        ]
        return np.concatenate([np.zeros(0), *parts])

    def _score(self, texts: Sequence[str], is_learned: Flags) -> Floats:
        owner = np.repeat(np.arange(len(texts)), ints([*map(len, texts)]) + 1)
        own = is_learned[owner]
        chance = np.full(len(owner), 1 / _CHARACTERS)
        for (befores, runs), (before, run) in zip(self.counts, self._ngrams(texts), strict=True):
            seen = np.maximum(runs[run] - own, 0)
            chances = np.maximum(befores[before] - own, seen)
            chance = (seen + _SMOOTHING * chance) / (chances + _SMOOTHING)
        return group_sum(owner, np.log(chance), len(texts))

    def _ngrams(self, texts: Sequence[str]) -> Iterator[tuple[Ints, Ints]]:
        """For each n, yield the hash slots of every character's context and of its n-gram."""
        ended = "".join([f"{text}\0" for text in texts])
        characters = np.frombuffer(ended.encode("utf-32-le", "replace"), dtype=np.uint32)
        before = np.zeros(len(characters), dtype=np.uint32)
        for _ in range(_ORDER):
            run = (before ^ (before >> 15)) * np.uint32(0x2C1B3C6D) + characters + np.uint32(1)
            run *= np.uint32(0x9E3779B1)
            yield ints(before >> (32 - self.bits)), ints(run >> (32 - self.bits))
            # Reset the context between texts.
            before = np.roll(np.where(characters == 0, np.uint32(1 << 31), run), 1)
