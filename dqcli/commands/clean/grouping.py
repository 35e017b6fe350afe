"""Group-by, join and ranking operations on NumPy arrays of integers."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from dqcli.commands.clean.array_ops import Flags, Floats, Ints, expand_ranges, to_mask

_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def distinct(values: Ints) -> Ints:
    ordered = np.sort(values)
    return ordered[run_starts(ordered)]


def run_starts(ordered: Ints) -> Flags:
    """Flag the first position of each run of equal values."""
    starts = np.ones(len(ordered), dtype=bool)
    starts[1:] = ordered[1:] != ordered[:-1]
    return starts


def factorize(values: Ints) -> tuple[Ints, Ints]:
    """Return the sorted distinct values, and each value's index among them."""
    span = int(values.max(initial=0)) + 1
    if span > 4 * len(values) or values.min(initial=0) < 0:
        return np.unique(values, return_inverse=True)
    present = np.zeros(span, dtype=bool)
    present[values] = True
    return np.flatnonzero(present), (np.cumsum(present) - 1)[values]


def group_ids(parts: Sequence[Ints]) -> Ints:
    """Give each position an id, equal where all the parts are equal."""
    whole = parts[0]
    for part in parts[1:]:
        whole = factorize(whole * (int(part.max(initial=0)) + 1) + part)[1]
    return whole


def row_hash(parts: Sequence[Ints]) -> Ints:
    """Hash the parts to 64 bits per position. Unlike `group_ids`, it is stable across calls."""
    whole = np.zeros(len(parts[0]), dtype=np.uint64)
    for part in parts:
        whole += part.astype(np.uint64) + np.uint64(1)
        for _ in range(2):
            whole *= _HASH_MULTIPLIER
            whole ^= whole >> np.uint64(32)
    return whole.view(np.int64)


def index_of(ordered: Ints, wanted: Ints) -> Ints:
    """Return each wanted value's index in a sorted array, or -1 if it is absent."""
    if not len(ordered):
        return np.full(len(wanted), -1)
    if ordered[0] >= 0 and ordered[-1] < len(wanted):
        index = np.full(ordered[-1] + 2, -1)
        index[ordered] = np.arange(len(ordered))
        return index[np.clip(wanted, -1, len(index) - 1)]
    # Searching in sorted order is faster, as it stays in the CPU cache.
    order = np.argsort(wanted)
    found = np.empty_like(order)
    found[order] = np.minimum(np.searchsorted(ordered, wanted[order]), len(ordered) - 1)
    return np.where(ordered[found] == wanted, found, -1)


def equijoin(left: Ints, right: Ints, most: int | None = None) -> tuple[Ints, Ints]:
    """Return the index pairs with equal values, at most `most` for each left index."""
    order = _may_be_among(right, left)
    order = order[np.argsort(right[order], kind="stable")]
    ordered = right[order]
    # Searching in sorted order is faster, as it stays in the CPU cache.
    rising = _may_be_among(left, ordered)
    rising = rising[np.argsort(left[rising])]
    starts, lengths = np.zeros((2, len(left)), dtype=np.int64)
    starts[rising] = np.searchsorted(ordered, left[rising])
    lengths[rising] = np.searchsorted(ordered, left[rising], side="right") - starts[rising]
    owner, position = expand_ranges(starts, lengths if most is None else np.minimum(lengths, most))
    return owner, order[position]


def _may_be_among(values: Ints, others: Ints) -> Ints:
    """Return the indices of values that may be in `others`, by a Bloom-style bit filter."""
    mask = (1 << (len(others).bit_length() + 3)) - 1
    return np.flatnonzero(to_mask(others & mask, mask + 1)[values & mask])


def group_rank(group: Ints, score: Floats | Ints) -> Ints:
    """Rank each position within its group: 0 for the highest score, ties by position."""
    order = np.lexsort((-score, group))
    position = np.arange(len(order))
    result = np.empty_like(position)
    result[order] = position - np.maximum.accumulate(position * run_starts(group[order]))
    return result


def group_sum(group: Ints, amounts: ArrayLike, size: int = 0) -> Floats:
    """Sum the amounts by group, for at least `size` groups."""
    return np.bincount(group, np.asarray(amounts, dtype=float), size).astype(float)


def first_index(group: Ints, size: int) -> Ints:
    """Return the first position of each group, or -1 for an empty group."""
    first = np.full(size, len(group))
    np.minimum.at(first, group, np.arange(len(group)))
    return np.where(first < len(group), first, -1)


def unique_index(values: Ints) -> tuple[Ints, Ints]:
    """Return the first position of each distinct value, and each value's index among those."""
    uniques, inverse = factorize(values)
    return first_index(inverse, len(uniques)), inverse


def connected_components(node: Ints, link: Ints, size: int) -> Ints:
    """Label each node with its component's smallest node. A shared `link` connects nodes."""
    first, link = unique_index(link)
    other = node[first[link]]
    root = np.arange(size)
    while not np.array_equal(ours := root[node], theirs := root[other]):
        np.minimum.at(root, np.maximum(ours, theirs), np.minimum(ours, theirs))
        while not np.array_equal(higher := root[root], root):
            root = higher
    return root
