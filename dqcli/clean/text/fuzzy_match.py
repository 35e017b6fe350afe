"""Finds texts that are spelled nearly alike, without comparing every pair of many."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist, cpdist

from dqcli.clean.array_ops import (
    RADIX,
    Flags,
    Ints,
    concat,
    distinct,
    equijoin,
    expand_ranges,
    ints,
    row_hash,
)
from dqcli.clean.table import TextColumn
from dqcli.clean.text.normalize import fold

_FEW_PAIRS = 1_000_000
_MOST_PER_FRAGMENT = 10
_COMPARED = 1000
"""Comparing takes the square of the length, so long texts are told apart by their start."""
_BATCH = 10_000
_ENDS = (5, 11)
_BASE = np.uint64(0x9E3779B97F4A7C15)
_INVERSE = np.uint64(pow(int(_BASE), -1, 1 << 64))


def edit_distances(column: TextColumn, codes: Ints, others: Ints) -> Ints:
    """The edits between each pair of a column's texts, case and spaces aside."""
    texts = column.vocabulary.texts
    own, its = ([fold(texts[c][:_COMPARED]) for c in side.tolist()] for side in (codes, others))
    return _between(own, its)


def are_similar(column: TextColumn, codes: Ints, others: Ints, least: float = 0.7) -> Flags:
    """Whether at least that share of each pair's characters is the same."""
    lengths = column.vocabulary.derive("lengths", lambda texts: [*map(len, texts)], 0)
    longer = np.minimum(np.maximum(lengths[codes], lengths[others]), _COMPARED)
    return np.asarray(edit_distances(column, codes, others) <= (1 - least) * longer)


def near_codes(
    column: TextColumn, codes: Ints, targets: Ints, most: int
) -> tuple[Ints, Ints, Ints]:
    """As `near_pairs`, with a column's codes for both the texts and their places."""
    if not len(codes):
        return codes, codes, codes
    texts = column.vocabulary.texts
    own, its = ([texts[code] for code in side.tolist()] for side in (codes, targets))
    text, target, distance = near_pairs(own, its, most)
    return codes[text], targets[target], distance


def near_pairs(texts: Sequence[str], targets: Sequence[str], most: int) -> tuple[Ints, Ints, Ints]:
    """The places of a text and a target at most `most` edits apart, and that distance.

    Case and spaces do not count, and half of the longer must be left. Among very many texts only
    pairs that share a fragment are compared, and the earlier targets are preferred.
    """
    texts, targets = [*map(fold, texts)], [*map(fold, targets)]
    if len(texts) * len(targets) <= _FEW_PAIRS:
        matrix = cdist(texts, targets, scorer=OSA.distance, score_cutoff=most)
        text, target = np.nonzero(matrix <= most)
        distance = ints(matrix[text, target])
    else:
        (owner, fragment), (its_owner, its_fragment) = _index(texts, most), _index(targets, most)
        own, its = equijoin(fragment, its_fragment, most=_MOST_PER_FRAGMENT)
        text, target = np.divmod(distinct(owner[own] * RADIX + its_owner[its]), RADIX)
        distance = _between(
            [texts[t] for t in text.tolist()], [targets[t] for t in target.tolist()]
        )
    length = np.maximum(ints([*map(len, texts)])[text], ints([*map(len, targets)])[target])
    is_near = distance <= np.minimum(length // 2, most)
    return text[is_near], target[is_near], distance[is_near]


def _between(texts: Sequence[str], others: Sequence[str]) -> Ints:
    return ints(cpdist(texts, others, scorer=OSA.distance)).reshape(-1)


def _index(texts: Sequence[str], most: int) -> tuple[Ints, Ints]:
    starts = range(0, len(texts), _BATCH)
    parts = [_fragments(texts[start : start + _BATCH], most) for start in starts]
    owners = [owner + start for (owner, _), start in zip(parts, starts, strict=True)]
    return concat(owners), concat([hashes for _, hashes in parts])


def _fragments(texts: Sequence[str], most: int) -> tuple[Ints, Ints]:
    """Hashes of each text's fragments, after the text's place.

    Texts one edit apart share the whole, or the whole less a character. Those further apart mostly
    share an end. A polynomial hash gives all of these from running sums.
    """
    characters = np.frombuffer("".join(texts).encode("utf-32-le", "replace"), dtype=np.uint32)
    lengths = ints([*map(len, texts)])
    owner, offset = expand_ranges(np.zeros_like(lengths), lengths)
    powers = np.cumprod(np.full(lengths.max(initial=0) + 1, _BASE))
    running = np.append(np.uint64(0), np.cumsum(characters * powers[offset]))
    end = np.cumsum(lengths)
    first, last = running[end - lengths], running[end]
    shortened = running[:-1] - first[owner] + (last[owner] - running[1:]) * _INVERSE
    owners, hashes = [np.arange(len(texts)), owner], [last - first, shortened]
    inverses = np.cumprod(np.full(len(powers), _INVERSE))
    for size in _ENDS if most > 1 else ():
        long = np.flatnonzero(lengths > size + 2)
        head = running[(end - lengths)[long] + size] - first[long]
        tail = (last[long] - running[end[long] - size]) * inverses[lengths[long] - size]
        owners += [long, long]
        hashes += [~head, tail]
    return concat(owners), row_hash([np.concatenate(hashes).view(np.int64)])
