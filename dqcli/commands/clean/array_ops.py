"""NumPy type aliases, and helpers for building and indexing arrays."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

RADIX = 1 << 31
"""Larger than any code, row or group number, so `a * RADIX + b` packs two into one integer."""


def ints(values: ArrayLike) -> Ints:
    return np.asarray(values, dtype=np.int64)


def concat(parts: Sequence[Ints]) -> Ints:
    return np.concatenate([ints([]), *parts])


def lookup(values: Ints, found: Ints, absent: int = 0) -> Ints:
    """Return `values[found]`, with `absent` where an index is -1."""
    return np.where(found >= 0, values[found], absent) if len(values) else found * 0 + absent


def sample(values: Ints, size: int, seed: int) -> Ints:
    if len(values) <= size:
        return values
    return np.sort(np.random.default_rng(seed).choice(values, size, replace=False))


def expand_ranges(starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """List every position in the ranges, as (index of its range, position)."""
    owner = np.repeat(np.arange(len(starts)), lengths)
    return owner, np.arange(len(owner)) + (starts - (np.cumsum(lengths) - lengths))[owner]


def to_mask(positions: Ints, size: int) -> Flags:
    flags = np.zeros(size, dtype=bool)
    flags[positions] = True
    return flags
