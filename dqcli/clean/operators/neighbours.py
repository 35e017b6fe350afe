"""Finds texts that are spelled nearly alike, without comparing every pair of many."""

from collections.abc import Iterator, Sequence

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist, cpdist

from dqcli.clean.arrays import RADIX, Flags, Ints, distinct, ints, matches
from dqcli.clean.table import Column
from dqcli.clean.words import folded

_FEW_PAIRS = 1_000_000
_MOST_PER_FRAGMENT = 10
_LONGEST_INDEXED = 24


def distances(column: Column, codes: Ints, others: Ints) -> Ints:
    """The edits between each pair of a column's texts, case and spaces aside."""
    texts = column.vocabulary.texts
    return _between(*([folded(texts[code]) for code in side.tolist()] for side in (codes, others)))


def are_alike(column: Column, codes: Ints, others: Ints, least: float = 0.7) -> Flags:
    """Whether at least that share of each pair's characters is the same."""
    lengths = column.vocabulary.derive("lengths", lambda texts: [*map(len, texts)], 0)
    longer = np.maximum(lengths[codes], lengths[others])
    return np.asarray(distances(column, codes, others) <= (1 - least) * longer)


def near_pairs(texts: Sequence[str], targets: Sequence[str], most: int) -> tuple[Ints, Ints, Ints]:
    """The places of a text and a target at most `most` edits apart, and that distance.

    Case and spaces do not count, and half of the target must be left. Among very many texts only
    pairs that share a fragment are compared, and the earlier targets are preferred.
    """
    texts, targets = [*map(folded, texts)], [*map(folded, targets)]
    if len(texts) * len(targets) <= _FEW_PAIRS:
        matrix = cdist(texts, targets, scorer=OSA.distance, score_cutoff=most)
        text, target = np.nonzero(matrix <= most)
        distance = ints(matrix[text, target])
    else:
        (owner, fragment), (its_owner, its_fragment) = _index(texts, most), _index(targets, most)
        own, its = matches(fragment, its_fragment, most=_MOST_PER_FRAGMENT)
        text, target = np.divmod(distinct(owner[own] * RADIX + its_owner[its]), RADIX)
        distance = _between(
            [texts[t] for t in text.tolist()], [targets[t] for t in target.tolist()]
        )
    length = ints([*map(len, targets)])[target]
    is_near = distance <= np.clip(length // 2, 1, most)
    return text[is_near], target[is_near], distance[is_near]


def _between(texts: Sequence[str], others: Sequence[str]) -> Ints:
    return ints(cpdist(texts, others, scorer=OSA.distance)).reshape(-1)


def _index(texts: Sequence[str], most: int) -> tuple[Ints, Ints]:
    fragments = [[*map(hash, _fragments(text, most))] for text in texts]
    owner = np.repeat(np.arange(len(texts)), [*map(len, fragments)])
    return owner, ints([fragment for own in fragments for fragment in own])


def _fragments(text: str, most: int) -> Iterator[str]:
    """Two texts one edit apart share one of these; those further apart mostly share an end."""
    yield text
    if len(text) <= _LONGEST_INDEXED:
        yield from (text[:at] + text[at + 1 :] for at in range(len(text)))
    if most > 1 or len(text) >= _LONGEST_INDEXED:
        for length in (5, 11):
            if len(text) > length + 2:
                yield from (f"^{text[:length]}", f"{text[-length:]}$")
