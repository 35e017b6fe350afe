"""Finds which candidates conflict. Those that do not can be searched separately."""

from collections.abc import Sequence

import numpy as np

from dqcli.commands.clean.array_ops import RADIX, Flags, Ints, concat
from dqcli.commands.clean.candidates import Candidates
from dqcli.commands.clean.grouping import (
    distinct,
    equijoin,
    factorize,
    group_sum,
    row_hash,
    unique_index,
)
from dqcli.commands.clean.scoring.term import Footprints, Scorer


def footprints_of(candidates: Candidates, scorers: Sequence[Scorer]) -> Footprints:
    """Collect the cells and term resources of each candidate, keeping only contended ones."""
    parts = [Footprints(candidates.owner, candidates.cells(), np.ones_like(candidates.row, bool))]
    parts += [scorer.footprints(candidates) for scorer in scorers]
    parts = [_contended(part) for part in parts]
    starts = np.cumsum([0, *(part.resource.max(initial=-1) + 1 for part in parts)])
    return Footprints(
        concat([part.owner for part in parts]),
        concat([part.resource + start for part, start in zip(parts, starts, strict=False)]),
        np.concatenate([part.exclusive for part in parts]),
    )


def reassigned(uses: Footprints, owner: Ints) -> Footprints:
    """Renumber the candidates in the footprints by `owner`, dropping those mapped to -1."""
    kept = owner[uses.owner] >= 0
    return Footprints(owner[uses.owner[kept]], uses.resource[kept], uses.exclusive[kept])


def locally_best(uses: Footprints, rank: Ints) -> Flags:
    """Flag the candidates that outrank all that they conflict with. No two of them conflict."""
    own, last = rank[uses.owner], np.iinfo(np.int64).max
    first, first_exclusive = np.full((2, uses.resource.max(initial=-1) + 1), last)
    np.minimum.at(first, uses.resource, own)
    np.minimum.at(first_exclusive, uses.resource, np.where(uses.exclusive, own, last))
    rival = np.where(uses.exclusive, first[uses.resource], first_exclusive[uses.resource])
    return np.asarray(group_sum(uses.owner, rival < own, len(rank)) == 0)


def conflicting(uses: Footprints, rank: Ints, candidates: Ints, most: int) -> tuple[Ints, Ints]:
    """Return (index in `candidates`, rival) pairs, for the best `most` rivals per resource."""
    order = np.argsort(rank[uses.owner], kind="stable")
    index, own = equijoin(candidates, uses.owner)
    pairs = []
    for asking, among in ((uses.exclusive, order), (~uses.exclusive, order[uses.exclusive[order]])):
        asks = asking[own]
        asker, found = equijoin(uses.resource[own[asks]], uses.resource[among], most)
        pairs.append(index[asks][asker] * RADIX + uses.owner[among[found]])
    index, other = np.divmod(distinct(concat(pairs)), RADIX)
    return index[candidates[index] != other], other[candidates[index] != other]


def _contended(uses: Footprints) -> Footprints:
    """Keep the resources that several candidates use, at least one of them exclusively."""
    resources, resource = factorize(uses.resource)
    first, hold = unique_index(row_hash([uses.owner, resource]))
    exclusive = group_sum(hold, uses.exclusive, len(first)) > 0
    candidate, resource = uses.owner[first], resource[first]
    support = np.bincount(resource, minlength=len(resources))
    kept = ((support > 1) & (group_sum(resource, exclusive, len(resources)) > 0))[resource]
    return Footprints(candidate[kept], resource[kept], exclusive[kept])
