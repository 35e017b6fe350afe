"""Which moves touch one another, and so which can be searched apart and merged."""

from collections.abc import Sequence

import numpy as np

from dqcli.clean.arrays import (
    RADIX,
    Flags,
    Ints,
    distinct,
    firsts,
    hashed,
    joined,
    matches,
    numbered,
    sums,
)
from dqcli.clean.moves import Moves
from dqcli.clean.quality.term import Locks, Scorer


def locks_of(moves: Moves, scorers: Sequence[Scorer]) -> Locks:
    """Each move's cells and what its terms lock, without the resources that nobody contends for."""
    parts = [Locks(moves.move, moves.cells(), np.ones(len(moves.move), dtype=bool))]
    parts += [scorer.locks(moves) for scorer in scorers]
    parts = [_contended(part) for part in parts]
    starts = np.cumsum([0, *(part.resource.max(initial=-1) + 1 for part in parts)])
    return Locks(
        joined([part.move for part in parts]),
        joined([part.resource + start for part, start in zip(parts, starts, strict=False)]),
        np.concatenate([part.exclusive for part in parts]),
    )


def held_by(locks: Locks, owner: Ints) -> Locks:
    """The locks under each move's new number or owner. Those of moves numbered -1 are dropped."""
    kept = owner[locks.move] >= 0
    return Locks(owner[locks.move[kept]], locks.resource[kept], locks.exclusive[kept])


def leading(locks: Locks, rank: Ints) -> Flags:
    """The moves that rank before all that they touch. No two of them touch."""
    own, last = rank[locks.move], np.iinfo(np.int64).max
    first, first_exclusive = np.full((2, locks.resource.max(initial=-1) + 1), last)
    np.minimum.at(first, locks.resource, own)
    np.minimum.at(first_exclusive, locks.resource, np.where(locks.exclusive, own, last))
    rival = np.where(locks.exclusive, first[locks.resource], first_exclusive[locks.resource])
    return np.asarray(sums(locks.move, rival < own, len(rank)) == 0)


def touching(locks: Locks, rank: Ints, moves: Ints, most: int) -> tuple[Ints, Ints]:
    """Pairs of a place in `moves` and a move that it touches: the first `most` on each resource."""
    order = np.argsort(rank[locks.move], kind="stable")
    place, own = matches(moves, locks.move)
    pairs = []
    for asking, among in (
        (locks.exclusive, order),
        (~locks.exclusive, order[locks.exclusive[order]]),
    ):
        asks = asking[own]
        asker, found = matches(locks.resource[own[asks]], locks.resource[among], most)
        pairs.append(place[asks][asker] * RADIX + locks.move[among[found]])
    place, other = np.divmod(distinct(joined(pairs)), RADIX)
    return place[moves[place] != other], other[moves[place] != other]


def _contended(locks: Locks) -> Locks:
    resources, resource = numbered(locks.resource)
    holds, hold = numbered(hashed([locks.move, resource]))
    first, exclusive = firsts(hold, len(holds)), sums(hold, locks.exclusive, len(holds)) > 0
    move, resource = locks.move[first], resource[first]
    holders = np.bincount(resource, minlength=len(resources))
    kept = ((holders > 1) & (sums(resource, exclusive, len(resources)) > 0))[resource]
    return Locks(move[kept], resource[kept], exclusive[kept])
