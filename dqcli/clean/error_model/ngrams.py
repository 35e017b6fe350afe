"""How much a text looks like the others in its column, by runs of up to three characters."""

from collections.abc import Iterator, Sequence

import numpy as np

from dqcli.clean.array_ops import Flags, Floats, Ints, group_sum, ints

_ORDER = 3
_SMOOTHING = 6
_CHARACTERS = 100
_BATCH = 20_000


class CharacterNgrams:
    """A character model. Its counts stand in hash tables, so that it is all array arithmetic."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.bits = min(18, sum(map(len, texts)).bit_length() + 5)
        size = 1 << self.bits
        self.counts = [
            (np.bincount(before, minlength=size), np.bincount(run, minlength=size))
            for before, run in self._runs(texts)
        ]

    def log_chances(self, texts: Sequence[str], is_learned: Flags) -> Floats:
        """A text that the model learned from is judged without its own counts."""
        parts = [
            self._judge(texts[start : start + _BATCH], is_learned[start : start + _BATCH])
            for start in range(0, len(texts), _BATCH)
        ]
        return np.concatenate([np.zeros(0), *parts])

    def _judge(self, texts: Sequence[str], is_learned: Flags) -> Floats:
        owner = np.repeat(np.arange(len(texts)), ints([*map(len, texts)]) + 1)
        own = is_learned[owner]
        chance = np.full(len(owner), 1 / _CHARACTERS)
        for (befores, runs), (before, run) in zip(self.counts, self._runs(texts), strict=True):
            seen = np.maximum(runs[run] - own, 0)
            chances = np.maximum(befores[before] - own, seen)
            chance = (seen + _SMOOTHING * chance) / (chances + _SMOOTHING)
        return group_sum(owner, np.log(chance), len(texts))

    def _runs(self, texts: Sequence[str]) -> Iterator[tuple[Ints, Ints]]:
        """For each length of run: the slot of what precedes each character, and of both."""
        ended = "".join([f"{text}\0" for text in texts])
        characters = np.frombuffer(ended.encode("utf-32-le", "replace"), dtype=np.uint32)
        before = np.zeros(len(characters), dtype=np.uint32)
        for _ in range(_ORDER):
            run = (before ^ (before >> 15)) * np.uint32(0x2C1B3C6D) + characters + np.uint32(1)
            run *= np.uint32(0x9E3779B1)
            yield ints(before >> (32 - self.bits)), ints(run >> (32 - self.bits))
            # The start of a text follows the end of another, and must not depend on that text.
            before = np.roll(np.where(characters == 0, np.uint32(1 << 31), run), 1)
