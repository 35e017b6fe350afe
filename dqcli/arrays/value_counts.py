"""Values that are known only by a table of their counts."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

from dqcli.arrays.base import Array


class CountedArray(Array):
    """An array made of `pairs` of a value and its count, commonest first, ties rising."""

    def __init__(self, pairs: Sequence[Sequence[Any]]) -> None:
        super().__init__(sum(count for _, count in pairs), 0)
        self._pairs = pairs

    def __len__(self) -> int:
        return self.rows

    def distinct(self) -> int:
        return len(self._pairs)

    def commonest(self, size: int) -> list[tuple[Any, int]]:
        return [(value, count) for value, count in self._pairs[:size]]

    def counts(self) -> Any:
        import numpy as np

        return np.array([count for _, count in self._pairs])

    def ranked(self, rank: int) -> Any:
        values, upto = self._rising
        return values[bisect_right(upto, rank)] if 0 <= rank < len(self) else None

    @cached_property
    def _rising(self) -> tuple[list[Any], list[int]]:
        pairs = sorted(map(tuple, self._pairs))
        return [value for value, _ in pairs], list(accumulate(count for _, count in pairs))
