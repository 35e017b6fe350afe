"""Merges the hashes and ranks that runs have stored."""

from base64 import b64decode
from math import isfinite, nan

import numpy as np
from numpy.typing import NDArray

from dqcli.model.states import HASH_BITS, Hashes, Ranks

_KEPT_HASHES = 2**14
_PARTS_A_SORT = 32
# Thinning to so many values moves a rank by at most half of one in so many.
_KEPT_RANKS = 2**13


class DistinctCount:
    """A theta sketch: the hashes below a ceiling are a fair sample of all the parts' values."""

    def __init__(self) -> None:
        self._hashes = [np.empty(0, np.uint64)]
        self._ceiling = 2**HASH_BITS
        self._families: set[str] = set()
        self._fewest = self._most = 0

    def add(self, part: Hashes) -> None:
        if not part.distinct:
            return
        self._families.add(part.family)
        self._fewest, self._most = max(self._fewest, part.distinct), self._most + part.distinct
        self._hashes.append(hashes := _unpacked(part.packed))
        if len(hashes) < part.distinct:
            self._ceiling = min(self._ceiling, int(hashes[-1]))
        if len(self._hashes) > _PARTS_A_SORT:
            self._unite()

    def estimate(self) -> int | None:
        """None where the parts were hashed in different ways."""
        if len(self._families) > 1:
            return None
        self._unite()
        found = round(len(self._hashes[0]) / (max(1, self._ceiling) / 2**HASH_BITS))
        return min(self._most, max(self._fewest, found))

    def _unite(self) -> None:
        hashes = np.concatenate(self._hashes)
        hashes = np.unique(hashes[hashes < self._ceiling])
        if len(hashes) > _KEPT_HASHES:
            self._ceiling = int(hashes[_KEPT_HASHES])
        self._hashes = [hashes[:_KEPT_HASHES]]


class Quantiles:
    """Percentiles of all the parts' numbers. Each stored value weighs as many rows as its slice."""

    def __init__(self) -> None:
        self._values: list[NDArray[np.float64]] = []
        self._weights: list[NDArray[np.float64]] = []
        self._size = 0

    def add(self, part: Ranks) -> None:
        if not (size := len(part.values)):
            return
        self._values.append(np.array(part.values, np.float64))
        self._weights.append(np.full(size, part.count / size))
        self._size += size
        if self._size > 3 * _KEPT_RANKS:
            rows = sum(weights.sum() for weights in self._weights)
            self._values = [self._at((np.arange(_KEPT_RANKS) + 0.5) / _KEPT_RANKS)]
            self._weights, self._size = [np.full(_KEPT_RANKS, rows / _KEPT_RANKS)], _KEPT_RANKS

    def at(self, share: float) -> float | None:
        found = float(self._at(np.array([share]))[0]) if self._size else nan
        return found if isfinite(found) else None

    def _at(self, shares: NDArray[np.float64]) -> NDArray[np.float64]:
        values, weights = np.concatenate(self._values), np.concatenate(self._weights)
        order = np.argsort(values)
        below = np.cumsum(weights[order])
        return np.asarray(np.take(values[order], np.searchsorted(below, shares * below[-1])))


def _unpacked(packed: str) -> NDArray[np.uint64]:
    digits = np.frombuffer(b64decode(packed), np.uint8).reshape(-1, HASH_BITS // 8)
    return digits @ 256 ** np.arange(HASH_BITS // 8, dtype=np.uint64)[::-1]
