"""Fuzzy matching by edit distance, with an index that avoids comparing all pairs."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist, cpdist

from dqcli.commands.clean.array_ops import RADIX, Flags, Ints, concat, expand_ranges, ints
from dqcli.commands.clean.grouping import distinct, equijoin, row_hash
from dqcli.commands.clean.table import TextColumn
from dqcli.commands.clean.text.normalize import fold

_FEW_PAIRS = 1_000_000
_MAX_PER_FRAGMENT = 10
_MAX_LENGTH = 1000
"""Only this prefix is compared, because edit distance is quadratic in the length."""
_BATCH = 10_000
_AFFIX_LENGTHS = (5, 11)
_BASE = np.uint64(0x9E3779B97F4A7C15)
_INVERSE = np.uint64(pow(int(_BASE), -1, 1 << 64))


def edit_distances(column: TextColumn, codes: Ints, others: Ints) -> Ints:
    """Return the edit distance of each pair of codes, ignoring case and spaces."""
    texts = column.vocabulary.texts
    own, its = ([fold(texts[c][:_MAX_LENGTH]) for c in side.tolist()] for side in (codes, others))
    return _osa(own, its)


def are_similar(column: TextColumn, codes: Ints, others: Ints, least: float = 0.7) -> Flags:
    """Flag the pairs of codes that share at least the fraction `least` of their characters."""
    lengths = column.vocabulary.derive("lengths", len, 0)
    longer = np.minimum(np.maximum(lengths[codes], lengths[others]), _MAX_LENGTH)
    return np.asarray(edit_distances(column, codes, others) <= (1 - least) * longer)


def near_codes(column: TextColumn, codes: Ints, targets: Ints, most: int) -> tuple[Ints, ...]:
    """Like `near_pairs`, but takes and returns a column's codes."""
    if not len(codes):
        return codes, codes, codes
    texts = column.vocabulary.texts
    own, its = ([texts[code] for code in side.tolist()] for side in (codes, targets))
    text, target, distance = near_pairs(own, its, most)
    return codes[text], targets[target], distance


def near_pairs(texts: Sequence[str], targets: Sequence[str], most: int) -> tuple[Ints, Ints, Ints]:
    """Return (text index, target index, distance) for pairs at most `most` edits apart.

    Case and spaces are ignored, and at most half of the longer text may differ. Large inputs
    compare only pairs that share a fragment, preferring earlier targets.
    """
    texts, targets = [*map(fold, texts)], [*map(fold, targets)]
    if len(texts) * len(targets) <= _FEW_PAIRS:
        matrix = cdist(texts, targets, scorer=OSA.distance, score_cutoff=most)
        text, target = np.nonzero(matrix <= most)
        distance = ints(matrix[text, target])
    else:
        (owner, fragment), (its_owner, its_fragment) = _index(texts, most), _index(targets, most)
        own, its = equijoin(fragment, its_fragment, most=_MAX_PER_FRAGMENT)
        text, target = np.divmod(distinct(owner[own] * RADIX + its_owner[its]), RADIX)
        distance = _osa([texts[t] for t in text.tolist()], [targets[t] for t in target.tolist()])
    length = np.maximum(ints([*map(len, texts)])[text], ints([*map(len, targets)])[target])
    is_near = distance <= np.minimum(length // 2, most)
    return text[is_near], target[is_near], distance[is_near]


def _osa(texts: Sequence[str], others: Sequence[str]) -> Ints:
    return ints(cpdist(texts, others, scorer=OSA.distance)).reshape(-1)


def _index(texts: Sequence[str], most: int) -> tuple[Ints, Ints]:
    starts = range(0, len(texts), _BATCH)
    parts = [_fragments(texts[start : start + _BATCH], most) for start in starts]
    owners = [owner + start for (owner, _), start in zip(parts, starts, strict=True)]
    return concat(owners), concat([hashes for _, hashes in parts])


def _fragments(texts: Sequence[str], most: int) -> tuple[Ints, Ints]:
    """Return (text index, hash) for each text, its one-character deletions and its ends.

    Texts one edit apart share the whole or a deletion (as in SymSpell), and those further apart
    usually share a prefix or suffix. A polynomial hash gives all of these from running sums.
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
    for size in _AFFIX_LENGTHS if most > 1 else ():
        long = np.flatnonzero(lengths > size + 2)
        head = running[(end - lengths)[long] + size] - first[long]
        tail = (last[long] - running[end[long] - size]) * inverses[lengths[long] - size]
        owners += [long, long]
        hashes += [~head, tail]
    return concat(owners), row_hash([np.concatenate(hashes).view(np.int64)])
