"""One round of the search: score the pool, split it into blocks, search them, merge the plans."""

import time
from concurrent.futures import Executor, Future, wait

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from dqcli.commands.clean.array_ops import Flags, Floats, Ints, concat, to_mask
from dqcli.commands.clean.candidates import Candidates
from dqcli.commands.clean.error_model.edit_cost import EditCostModel
from dqcli.commands.clean.grouping import (
    connected_components,
    factorize,
    first_index,
    group_rank,
    row_hash,
)
from dqcli.commands.clean.operators.base import REQUESTED
from dqcli.commands.clean.scoring.cell_term import CellTerm
from dqcli.commands.clean.scoring.term import VIOLATION, QualityTerm
from dqcli.commands.clean.search.candidate_pool import CandidatePool
from dqcli.commands.clean.search.conflicts import footprints_of, locally_best, reassigned
from dqcli.commands.clean.search.plan_search import SearchBlock, Winners, search_block
from dqcli.commands.clean.search.problem import SearchSettings
from dqcli.commands.clean.search.pruning import worth_trying
from dqcli.model.errors import MeasureError

_CANDIDATES_PER_BLOCK = 5000
_MAX_BLOCKS = 32
_TRAINING_SHARE = 8
"""One block in this many is searched first, to train the pruning of the others."""
_MIN_GAIN = -5.0
_EPSILON = 1e-9


class ChosenRepairs(Struct, frozen=True):
    """Candidates that can all be applied together."""

    pool: CandidatePool
    cost: Floats
    cleared: Floats
    probability: Floats


class SearchRound:
    """Searches one pool. `cleared` is the violations that each candidate fixes on its own."""

    def __init__(
        self,
        pool: CandidatePool,
        cost_model: EditCostModel,
        settings: SearchSettings,
        executor: Executor,
        deadline: float,
    ) -> None:
        self.cost_model, self.settings = cost_model, settings
        self.executor, self.deadline = executor, deadline
        enforced = cost_model.quality.enforced
        self.terms = [term for term in enforced if pool.candidates.edits_any(term.columns)]
        self.scorers = [(VIOLATION * t.weight, s) for t in self.terms if (s := t.scorer())]
        cleared, soft, interacting = np.zeros((3, pool.candidates.count))
        for term in self.terms:
            saving = -term.weight * self.change(term, pool.candidates)
            (soft if term.is_soft else cleared)[:] += saving
            interacting += saving * term.has_interactions
        harmless = np.flatnonzero(cleared > -_EPSILON)
        self.pool = pool.take(harmless)
        self.cleared, self.soft = cleared[harmless], soft[harmless]
        self.interacting = interacting[harmless]
        self.cost = self.pool.stated.copy()
        self.footprints = footprints_of(self.pool.candidates, [s for _, s in self.scorers])
        self.winners = self._search()

    def change(self, term: QualityTerm, candidates: Candidates) -> Floats:
        return term.change(candidates)

    def confident(self, confidence: float) -> ChosenRepairs:
        """Choose the winners at this confidence. Of two conflicting plans, the better is kept."""
        return self._merge(np.flatnonzero(self.winners.probability >= confidence))

    def guesses(self, least: float, mistakes: float) -> ChosenRepairs:
        """Choose the likeliest repairs of invalid cells, within a budget of expected mistakes.

        Keys are never guessed, since a wrong key would attach the row to another entity.
        """
        winners, candidates = self.winners, self.pool.candidates
        is_barred = np.zeros(candidates.count, dtype=bool)
        for name in candidates.edited_columns():
            edits, validity = candidates.edits_in(name), self.cost_model.quality.validity[name]
            old = validity.column.codes[candidates.row[edits]]
            is_key = bool(self.cost_model.quality.keyed_by(name))
            is_barred[candidates.owner[edits][~validity.is_invalid()[old] | is_key]] = True
        likely = np.flatnonzero((winners.probability >= least) & ~is_barred[winners.candidate])
        likely = likely[np.argsort(-winners.probability[likely], kind="stable")]
        risk = (1 - winners.probability[likely]) * candidates.sizes()[winners.candidate[likely]]
        return self._merge(likely[np.cumsum(risk) <= mistakes])

    def _merge(self, entries: Ints) -> ChosenRepairs:
        """Combine winners into one set of repairs that do not conflict."""
        winners, count = self.winners, self.pool.candidates.count
        # A candidate that won in several regions belongs to the best of them.
        entries = entries[group_rank(winners.candidate[entries], winners.gain[entries]) == 0]
        candidate, leader = winners.candidate[entries], winners.leader[entries]
        owner, gain = np.full(count, -1), np.zeros(count)
        owner[candidate], gain[leader] = leader, winners.gain[entries]
        rank = group_rank(np.zeros(count, dtype=np.int64), gain)
        entries = entries[locally_best(reassigned(self.footprints, owner), rank)[leader]]
        entries = entries[np.argsort(rank[winners.leader[entries]], kind="stable")]
        while len(entries) and not self._improves(winners.candidate[entries]):
            entries = entries[: len(entries) // 2]
        entries = entries[np.argsort(winners.candidate[entries])]
        best, chance = winners.candidate[entries], winners.probability[entries]
        return ChosenRepairs(self.pool.take(best), self.cost[best], self.cleared[best], chance)

    def _improves(self, chosen: Ints) -> bool:
        """Whether the merged plan still gains, which terms without footprints do not guarantee."""
        if all(term.has_interactions or isinstance(term, CellTerm) for term in self.terms):
            return True
        plan = self.pool.candidates.merge(chosen, np.zeros_like(chosen), 1)
        change = sum(term.weight * float(term.change(plan)[0]) for term in self.terms)
        return bool(VIOLATION * change + self.cost[chosen].sum() < 0)

    def _search(self) -> Winners:
        """Search the first blocks, learn from them what to prune, and search the rest."""
        block = self._assign_blocks()
        blocks = int(block.max(initial=0)) + 1
        is_early = block < max(blocks // _TRAINING_SHARE, 1)
        results = self._search_blocks(np.flatnonzero(is_early), block)
        if not is_early.all():
            kept = to_mask(concat([winners.relevant for winners in results]), len(block))
            is_worth = self.screen(np.flatnonzero(is_early), kept)
            results += self._search_blocks(np.flatnonzero(~is_early & is_worth), block)
        return Winners.join(results)

    def screen(self, finished: Ints, kept: Flags) -> Flags:
        return worth_trying(self.pool, self.cleared, finished, kept)

    def _assign_blocks(self) -> Ints:
        """Assign each candidate a block, by the data and the seed but not the worker count."""
        candidates, table = self.pool.candidates, self.pool.table
        if self.settings.block:
            rows = candidates.row[first_index(candidates.owner, candidates.count)]
            parts = [table[name].codes[rows] for name in self.settings.block]
        else:
            owner, resource, _ = self.footprints
            parts = [connected_components(owner, resource, candidates.count)]
        blocks = min(candidates.count // _CANDIDATES_PER_BLOCK + 1, _MAX_BLOCKS)
        return row_hash([*parts, np.full(candidates.count, self.settings.seed)]) % blocks

    def _search_blocks(self, candidates: Ints, block: Ints) -> list[Winners]:
        """Search blocks in parallel while costing the next. Those past the deadline are dropped."""
        started: list[tuple[Ints, Future[Winners]]] = []
        for number in np.unique(block[candidates]):
            if time.monotonic() < self.deadline:
                own, packed = self._build_block(candidates[block[candidates] == number])
                started.append((own, self.executor.submit(search_block, packed)))
        wait([future for _, future in started], max(self.deadline - time.monotonic(), 0))
        return [_renumbered(run, own) for own, run in started if not run.cancel() and run.done()]

    def _build_block(self, own: Ints) -> tuple[Ints, SearchBlock]:
        """Build a block of the candidates that a term, a known error or the spec justifies."""
        stated = self.pool.stated[own]
        is_open = np.isnan(stated)
        costs = self.cost_model.cost(self.pool.candidates.take(own[is_open]))
        self.cost[own[is_open]] = costs.cost
        other_odds = np.zeros(len(own))
        other_odds[is_open] = costs.other_odds
        is_justified = (stated <= REQUESTED) | (self.soft[own] > 0)
        is_justified[is_open] = costs.has_precedent
        is_justified |= self.cleared[own] > _EPSILON
        gain = VIOLATION * (self.cleared[own] + self.soft[own]) - self.cost[own]
        kept = is_justified & (gain > _MIN_GAIN)
        own, gain = own[kept], gain[kept]

        candidates = self.pool.candidates.take(own)
        rows, local = factorize(candidates.row)
        candidates = replace(candidates, row=local)
        index = np.full(self.pool.candidates.count, -1)
        index[own] = np.arange(len(own))
        footprints = reassigned(self.footprints, index)
        needed = self.scorers if len(footprints.owner) else []
        scorers = [(w, s.narrow(rows, candidates)) for w, s in needed if s.reads(candidates)]
        fixed, odds = gain - VIOLATION * self.interacting[own], other_odds[kept]
        return own, SearchBlock(candidates, gain, self.cost[own], fixed, odds, footprints, scorers)


def _renumbered(future: Future[Winners], own: Ints) -> Winners:
    if (error := future.exception()) and type(error).__module__.startswith("distributed"):
        raise MeasureError(f"The Dask cluster could not search a block: {error}")
    found = future.result()
    candidate, leader, relevant = own[found.candidate], own[found.leader], own[found.relevant]
    return Winners(candidate, leader, found.gain, found.probability, relevant)
