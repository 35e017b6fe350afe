"""Which moves touch one another, and so which can be searched apart and merged."""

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
    """Each move's cells and what its terms lock, without the resources that nobody contends for."""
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
    """The locks under each move's new number or owner. Those of moves numbered -1 are dropped."""
    kept = owner[footprints.candidate] >= 0
    return Footprints(
        owner[footprints.candidate[kept]], footprints.resource[kept], footprints.exclusive[kept]
    )


def locally_best(footprints: Footprints, rank: Ints) -> Flags:
    """The moves that rank before all that they touch. No two of them touch."""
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
    """Pairs of a place in `moves` and a move that it touches: the first `most` on each resource."""
    order = np.argsort(rank[footprints.candidate], kind="stable")
    place, own = equijoin(candidates, footprints.candidate)
    pairs = []
    for asking, among in (
        (footprints.exclusive, order),
        (~footprints.exclusive, order[footprints.exclusive[order]]),
    ):
        asks = asking[own]
        asker, found = equijoin(footprints.resource[own[asks]], footprints.resource[among], most)
        pairs.append(place[asks][asker] * RADIX + footprints.candidate[among[found]])
    place, other = np.divmod(distinct(concat(pairs)), RADIX)
    return place[candidates[place] != other], other[candidates[place] != other]


def _contended(footprints: Footprints) -> Footprints:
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
