"""Beam search over plans (sets of candidates) within one block.

A candidate that gains more than all those it conflicts with leads a region, whose other members are
the candidates around it. Each member starts a plan. A plan grows by its best addition, and stays in
the beam while its gain is within a factor of the region's best.

Gains are log odds. An edit's probability is the total probability of the plans that contain it, so
when two plans tie, the cells that they disagree on stay unchanged.
"""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from dqcli.commands.clean.array_ops import RADIX, Flags, Floats, Ints, concat, ints, to_mask
from dqcli.commands.clean.candidates import Candidates
from dqcli.commands.clean.grouping import factorize, group_rank, group_sum, row_hash
from dqcli.commands.clean.scoring.term import Footprints, Scorer
from dqcli.commands.clean.search.conflicts import conflicting, locally_best, reassigned

_MEMBERS = 14
_BEAM_FACTOR = 8
_PASSES = 3
_LARGE = 50
"""A candidate with more edits than this joins only regions whose leader it conflicts with."""
_CLOSE = 5.0
_NEGLIGIBLE = 0.01
_SLOTS = 1 << np.arange(_MEMBERS)


class SearchBlock(Struct, frozen=True):
    """An independent group of candidates, with everything needed to score any plan of them.

    `gain` is each candidate's own, net of its `cost`. The `fixed` part is the same in every plan,
    and the rest comes from the weighted `scorers`.
    """

    candidates: Candidates
    gain: Floats
    cost: Floats
    fixed: Floats
    other_odds: Floats
    footprints: Footprints
    scorers: Sequence[tuple[float, Scorer]]


class Winners(Struct, frozen=True):
    """The candidates in each region's best plan, with that plan's gain and the region's leader.

    `relevant` lists every candidate that was in a plan of non-negligible probability.
    """

    candidate: Ints
    leader: Ints
    gain: Floats
    probability: Floats
    relevant: Ints

    @classmethod
    def join(cls, results: Sequence["Winners"]) -> "Winners":
        none = (ints([]), ints([]), np.zeros(0), np.zeros(0), ints([]))
        return cls(*map(np.concatenate, zip(none, *map(astuple, results), strict=True)))


class PartialPlans(Struct, frozen=True):
    """Plans in the beam. `members` and `growth` are bit sets of slots: used, and worth adding."""

    region: Ints
    members: Ints
    growth: Ints
    gain: Floats

    def take(self, chosen: Ints | Flags) -> "PartialPlans":
        return PartialPlans(*(part[chosen] for part in astuple(self)))


def search_block(block: SearchBlock) -> Winners:
    """Find a block's best plans. Candidates that no region could decide get a further pass."""
    rank = group_rank(np.zeros(len(block.gain), dtype=np.int64), block.gain)
    is_waiting = block.gain > 0
    results: list[Winners] = []
    while is_waiting.any() and len(results) < _PASSES:
        footprints = reassigned(block.footprints, np.where(is_waiting, np.arange(len(rank)), -1))
        regions = Regions(block, rank, np.flatnonzero(locally_best(footprints, rank) & is_waiting))
        results.append(_beam_search(regions))
        is_done = to_mask(regions.slots[regions.is_decidable], len(rank))
        is_in_the_way = to_mask(regions.leaders, len(rank)) | (is_done & regions.is_large)
        is_waiting &= ~is_done & locally_best(block.footprints, ints(~is_in_the_way))
    return Winners.join(results)


def _beam_search(regions: "Regions") -> Winners:
    """Grow every region's plans until none improves, and pick the winners."""
    frontier = regions.first_plans()
    found = [frontier]
    best = np.zeros(len(regions.slots))
    while len(frontier.gain):
        np.maximum.at(best, frontier.region, frontier.gain)
        is_promising = _BEAM_FACTOR * frontier.gain >= best[frontier.region]
        frontier = regions.grown(frontier.take(is_promising))
        found.append(frontier)
    fields = zip(*map(astuple, found), strict=True)
    return regions.winners(PartialPlans(*map(np.concatenate, fields)))


class Regions:
    """A block's regions, searched together. `slots` has their members, leader first, or -1."""

    def __init__(self, block: SearchBlock, rank: Ints, leaders: Ints) -> None:
        self.block, self.rank, self.leaders = block, rank, leaders
        self.slots = np.full((len(self.leaders), _MEMBERS), -1)
        self.is_decidable = np.zeros(self.slots.shape, dtype=bool)
        """Whether all of a member's close rivals are in the region, so it can be decided here."""
        self.is_large = block.candidates.sizes() > _LARGE
        self._fill_slots()

    def _fill_slots(self) -> None:
        """Fill each region with its leader, the leader's conflicts, and then their conflicts."""
        footprints, gain, size = self.block.footprints, self.block.gain, len(self.leaders)
        region, near = conflicting(footprints, self.rank, self.leaders, _MEMBERS)
        kept = group_rank(region, -self.rank[near]) < _MEMBERS - 1
        region, near = region[kept], near[kept]
        via, far = conflicting(footprints, self.rank, near, _MEMBERS)
        pairs, pair = factorize(
            concat([np.arange(size), region, region[via]]) * RADIX
            + concat([self.leaders, near, far])
        )
        hops = np.full(len(pairs), 2)
        hops[pair[size : size + len(near)]], hops[pair[:size]] = 1, 0
        own, candidate = np.divmod(pairs, RADIX)
        slot = group_rank(own, -(hops * RADIX + self.rank[candidate]))
        has_slot = (slot < _MEMBERS) & ~((hops == 2) & self.is_large[candidate])
        is_left_out = ~has_slot[pair[size + len(near) :]]
        is_decidable = hops < 2
        is_decidable[pair[size + via[is_left_out & (gain[far] > gain[near[via]] - _CLOSE)]]] = False
        self.slots[own[has_slot], slot[has_slot]] = candidate[has_slot]
        self.is_decidable[own[has_slot], slot[has_slot]] = is_decidable[has_slot]

        # Members that edit the same cell cannot be in one plan.
        has_rivals = self.slots[:, 1:].max(axis=1, keepdims=True) >= 0
        own, slot = np.nonzero((self.slots >= 0) & has_rivals)
        edits = self.block.candidates.take(self.slots[own, slot])
        cells, cell = factorize(row_hash([own[edits.owner], edits.cells()]))
        editors = group_sum(cell, _SLOTS[slot[edits.owner]], len(cells)).astype(np.int64)
        self.clashes = np.tile(_SLOTS, (size, 1))
        np.bitwise_or.at(self.clashes, (own[edits.owner], slot[edits.owner]), editors[cell])

    def first_plans(self) -> PartialPlans:
        region, slot = np.nonzero(self.slots >= 0)
        all_slots = np.where(self.slots >= 0, _SLOTS, 0).sum(axis=1)
        growth = all_slots[region] & ~self.clashes[region, slot]
        return PartialPlans(region, _SLOTS[slot], growth, self.block.gain[self.slots[region, slot]])

    def grown(self, plans: PartialPlans) -> PartialPlans:
        """Extend each plan by the one candidate that improves it most, if any does."""
        parent, slot = np.nonzero(plans.growth[:, None] & _SLOTS)
        extended = plans.members[parent] | _SLOTS[slot]
        children, child = factorize(plans.region[parent] * RADIX + extended)
        gain = self._gain(*np.divmod(children, RADIX))[child]
        added = self.slots[plans.region[parent], slot]
        step, cost = gain - plans.gain[parent], self.block.cost[added]
        # A candidate's cost is valid only while it still fixes a violation that it fixes alone.
        is_needed = step + cost >= np.minimum(self.block.gain[added] + cost, 1) - _NEGLIGIBLE
        improves = (step > _NEGLIGIBLE) & is_needed
        helpful = group_sum(parent, _SLOTS[slot] * improves, len(plans.gain)).astype(np.int64)
        chosen = np.flatnonzero(improves & (group_rank(parent, gain) == 0))
        chosen = chosen[group_rank(child[chosen], gain[chosen]) == 0]
        region, members = np.divmod(children[child[chosen]], RADIX)
        growth = helpful[parent[chosen]] & ~self.clashes[region, slot[chosen]]
        return PartialPlans(region, members, growth, gain[chosen])

    def winners(self, plans: PartialPlans) -> Winners:
        """Pick each region's best plan, and compute the probability of each of its candidates."""
        size = len(self.leaders)
        # Deduplicate plans that make the same edits.
        hashes = self._merged(plans.region, plans.members)[0].fingerprints()
        plans = plans.take(group_rank(row_hash([plans.region, hashes]), plans.gain) == 0)
        best = np.flatnonzero(group_rank(plans.region, plans.gain) == 0)
        top = group_sum(plans.region[best], plans.gain[best], size)
        odds = np.exp(plans.gain - top[plans.region])
        # Every region also has the empty plan, whose gain is 0.
        share = odds / (group_sum(plans.region, odds, size) + np.exp(-top))[plans.region]

        merged, plan, member = self._merged(plans.region, plans.members)
        edits, edit = factorize(row_hash([plans.region[merged.owner], merged.edits()]))
        support = group_sum(edit, share[merged.owner], len(edits))
        winner, slot = np.nonzero(plans.members[best, None] & _SLOTS)
        region = plans.region[best[winner]]
        region, slot = (each[self.is_decidable[region, slot]] for each in (region, slot))
        candidate = self.slots[region, slot]
        made = self.block.candidates.take(candidate)
        probability = np.ones(len(candidate))
        found = np.searchsorted(edits, row_hash([region[made.owner], made.edits()]))
        np.minimum.at(probability, made.owner, support[found])
        probability /= 1 + self.block.other_odds[candidate]
        relevant = member[share[plan] > _NEGLIGIBLE]
        return Winners(candidate, self.leaders[region], top[region], probability, relevant)

    def _merged(self, region: Ints, members: Ints) -> tuple[Candidates, Ints, Ints]:
        """Return the plans as merged candidates, and the (plan, member) pairs."""
        plan, slot = np.nonzero(members[:, None] & _SLOTS)
        member = self.slots[region[plan], slot]
        return self.block.candidates.merge(member, plan, len(region)), plan, member

    def _gain(self, region: Ints, members: Ints) -> Floats:
        """Score plans, each given as a region and a bit set of its slots."""
        merged, plan, member = self._merged(region, members)
        gain = group_sum(plan, self.block.fixed[member], len(region))
        for weight, scorer in self.block.scorers:
            if scorer.reads(merged):
                gain -= weight * scorer.change(merged)
        return gain
