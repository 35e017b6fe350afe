"""Finds which candidates conflict. Those that do not can be searched separately."""

from collections.abc import Sequence

import numpy as np

from dqcli.clean.array_ops import (
    RADIX,
    Flags,
    Ints,
    concat,
    distinct,
    equijoin,
    factorize,
    first_index,
    group_sum,
    row_hash,
)
from dqcli.clean.candidates import Candidates
from dqcli.clean.scoring.term import Footprints, Scorer


def footprints_of(candidates: Candidates, scorers: Sequence[Scorer]) -> Footprints:
    """Collect the cells and term resources of each candidate, keeping only contended ones."""
    parts = [
        Footprints(
            candidates.candidate, candidates.cells(), np.ones(len(candidates.candidate), dtype=bool)
        )
    ]
    parts += [scorer.footprints(candidates) for scorer in scorers]
    parts = [_contended(part) for part in parts]
    starts = np.cumsum([0, *(part.resource.max(initial=-1) + 1 for part in parts)])
    return Footprints(
        concat([part.candidate for part in parts]),
        concat([part.resource + start for part, start in zip(parts, starts, strict=False)]),
        np.concatenate([part.exclusive for part in parts]),
    )


def reassigned(footprints: Footprints, owner: Ints) -> Footprints:
    """Renumber the candidates in the footprints by `owner`, dropping those mapped to -1."""
    kept = owner[footprints.candidate] >= 0
    return Footprints(
        owner[footprints.candidate[kept]], footprints.resource[kept], footprints.exclusive[kept]
    )


def locally_best(footprints: Footprints, rank: Ints) -> Flags:
    """Flag the candidates that outrank all that they conflict with. No two of them conflict."""
    own, last = rank[footprints.candidate], np.iinfo(np.int64).max
    first, first_exclusive = np.full((2, footprints.resource.max(initial=-1) + 1), last)
    np.minimum.at(first, footprints.resource, own)
    np.minimum.at(first_exclusive, footprints.resource, np.where(footprints.exclusive, own, last))
    rival = np.where(
        footprints.exclusive, first[footprints.resource], first_exclusive[footprints.resource]
    )
    return np.asarray(group_sum(footprints.candidate, rival < own, len(rank)) == 0)


def conflicting(
    footprints: Footprints, rank: Ints, candidates: Ints, most: int
) -> tuple[Ints, Ints]:
    """Return (index in `candidates`, rival) pairs, for the best `most` rivals per resource."""
    order = np.argsort(rank[footprints.candidate], kind="stable")
    index, own = equijoin(candidates, footprints.candidate)
    pairs = []
    for asking, among in (
        (footprints.exclusive, order),
        (~footprints.exclusive, order[footprints.exclusive[order]]),
    ):
        asks = asking[own]
        asker, found = equijoin(footprints.resource[own[asks]], footprints.resource[among], most)
        pairs.append(index[asks][asker] * RADIX + footprints.candidate[among[found]])
    index, other = np.divmod(distinct(concat(pairs)), RADIX)
    return index[candidates[index] != other], other[candidates[index] != other]


def _contended(footprints: Footprints) -> Footprints:
    """Keep the resources that several candidates use, at least one of them exclusively."""
    resources, resource = factorize(footprints.resource)
    holds, hold = factorize(row_hash([footprints.candidate, resource]))
    first, exclusive = (
        first_index(hold, len(holds)),
        group_sum(hold, footprints.exclusive, len(holds)) > 0,
    )
    candidate, resource = footprints.candidate[first], resource[first]
    support = np.bincount(resource, minlength=len(resources))
    kept = ((support > 1) & (group_sum(resource, exclusive, len(resources)) > 0))[resource]
    return Footprints(candidate[kept], resource[kept], exclusive[kept])
