"""The search's main loop: runs rounds of proposals until none improves the table."""

import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor

import numpy as np
from msgspec.structs import replace

from dqcli.commands.clean.error_model.edit_cost import EditCostModel
from dqcli.commands.clean.error_model.error_rates import ErrorRates
from dqcli.commands.clean.operators.base import RoundState
from dqcli.commands.clean.operators.registry import default_operators
from dqcli.commands.clean.repairs import Repair, apply_plan
from dqcli.commands.clean.scoring.dependency_term import DependencyTerm
from dqcli.commands.clean.scoring.quality_function import QualityFunction
from dqcli.commands.clean.scoring.term import VIOLATION
from dqcli.commands.clean.search.candidate_pool import CandidatePool, OperatorOutput
from dqcli.commands.clean.search.executors import executor_for
from dqcli.commands.clean.search.operator_runner import OperatorRunner
from dqcli.commands.clean.search.problem import (
    Assessment,
    OnProgress,
    RepairProblem,
    SearchProgress,
    SearchResult,
)
from dqcli.commands.clean.search.round import ChosenRepairs, SearchRound
from dqcli.commands.clean.search.trusted_data import GroundTruth

_FIRST_CONFIDENCE = 0.99
"""The first round has no error rates yet, so it makes only the most certain repairs."""
_MIN_GUESS = 0.55
_MISTAKES_PER_REPAIR = 0.006
_MAX_EDITS_OF_A_CELL = 3
_MAX_OPERATOR_SECONDS = 60


def search(problem: RepairProblem, progress: OnProgress = lambda _: None) -> SearchResult:
    """Find the best plan of repairs. A missing column or failing SQL raises a `DqError`."""
    return RepairSearch(problem).run(progress)


def assess(problem: RepairProblem) -> Assessment:
    """Measure the table's quality without searching."""
    return _assessment(QualityFunction(problem.table, problem.quality))


class RepairSearch:
    """An anytime search: after each round, `plan` is valid and `quality` is of its result."""

    def __init__(self, problem: RepairProblem) -> None:
        self.problem, settings = problem, problem.settings
        self.deadline = time.monotonic() + settings.seconds
        base = QualityFunction(problem.table, problem.quality)
        for validity in base.validity.values():
            # A cell may be a typo of an allowed value that no row holds yet.
            for text in validity.listed:
                validity.column.vocabulary.add(text)
        self.ground_truth = GroundTruth(problem, base)
        self.notes = self.ground_truth.notes
        weighted = self._weighted(base)
        self.before = _assessment(weighted)
        self.quality = weighted.on(self.ground_truth.verified)
        self.plan: list[Repair] = [*self.ground_truth.repairs]
        self.edits = {
            name: is_fixed * np.int8(_MAX_EDITS_OF_A_CELL)
            for name, is_fixed in self.ground_truth.is_fixed.items()
        }
        self.error_rates = ErrorRates()
        for seen, right in zip(problem.table, self.ground_truth.verified, strict=True):
            wrong = seen.codes != right.codes
            self.error_rates.learn(seen, right.codes[wrong], seen.codes[wrong])
        self.repair_counts: Counter[tuple[str, str]] = Counter()
        self.mistake_budget = 0.0
        self.edit_cost = 0.0
        self.unflagged_errors = float(len(self.plan))
        """The number of repaired cells that violated no term."""
        timeout = settings.operator_seconds or min(settings.seconds / 2, _MAX_OPERATOR_SECONDS)
        operators = default_operators() if problem.operators is None else problem.operators
        self.runner = OperatorRunner(operators, problem.table, timeout, self.deadline)

    def run(self, progress: OnProgress) -> SearchResult:
        with executor_for(self.problem.settings) as executor:
            for number, _ in enumerate(self._rounds(executor), 1):
                total = self.quality.cost() + self.edit_cost
                progress(SearchProgress(number, len(self.plan), total))
                if time.monotonic() >= self.deadline:
                    return self._result(converged=False)
        return self._result(converged=True)

    def _rounds(self, executor: Executor) -> Iterator[None]:
        """Yield after each round. Custom operators run once the built-in ones find nothing."""
        runner, confidence = self.runner, self.problem.settings.confidence
        number = 0
        while True:
            built_in = None  # Free the last round's arrays before building the next.
            runner.start_custom(self.quality.table)
            state = RoundState(self.quality, [*self.edits], self.error_rates, self.repair_counts)
            built_in = self._round(runner.built_in_outputs(state, number), executor)
            least = confidence if number else max(confidence, _FIRST_CONFIDENCE)
            changed = self._apply(built_in.confident(least))
            number += 1
            yield
            if changed or number <= max(runner.last_round, 1):
                continue
            is_fresh = runner.custom_have_seen(self.quality.table)
            custom = self._round(runner.custom_outputs(self.quality.table), executor)
            changed = self._apply(custom.confident(confidence))
            if not changed and is_fresh and not runner.has_looser_settings:
                self._apply(built_in.guesses(_MIN_GUESS, self.mistake_budget))
                yield
                return

    def _round(self, outputs: list[OperatorOutput], executor: Executor) -> SearchRound:
        settings = self.problem.settings
        is_fixed = {name: edits >= _MAX_EDITS_OF_A_CELL for name, edits in self.edits.items()}
        pool = CandidatePool.gather(self.quality.table, outputs, is_fixed)
        cost_model = EditCostModel(self.quality, self.error_rates, settings.seed)
        return SearchRound(pool, cost_model, settings, executor, self.deadline)

    def _apply(self, choice: ChosenRepairs) -> bool:
        """Add the repairs to the plan and learn from them. Return whether there were any."""
        candidates, table = choice.pool.candidates, self.quality.table
        if not candidates.count:
            return False
        repairs = [*choice.pool.repairs(step=self.plan[-1].step + 1 if self.plan else 1)]
        self.plan += repairs
        self.repair_counts.update((repair.operator, repair.column) for repair in repairs)
        slack = _MISTAKES_PER_REPAIR - 1 + choice.probability
        self.mistake_budget += float(slack @ candidates.sizes())
        self.edit_cost += float(np.maximum(choice.cost, 0).sum()) / VIOLATION
        self.unflagged_errors += float(candidates.sizes()[choice.cleared <= 0].sum())
        for name in candidates.edited_columns():
            edits, column = candidates.edits_in(name), table[name]
            self.edits[name][candidates.row[edits]] += 1
            # Learn only from repairs that a term confirmed, to avoid a feedback loop.
            edits = edits[choice.cleared[candidates.owner[edits]] > 0]
            seen = column.codes[candidates.row[edits]]
            self.error_rates.learn(column, candidates.new[edits], seen)
        self.quality = self.quality.on(candidates.applied_to(table))
        return True

    def _weighted(self, base: QualityFunction) -> QualityFunction:
        """Return the quality function with trust weights, ignoring contradicted dependencies."""
        trust = self.ground_truth.trust(base)
        kept = [None if trust and isinstance(t, DependencyTerm) else t for t in base.terms]
        weighted = QualityFunction(base.table, base.criteria, trust, earlier=kept)
        contradicted = [term for term in weighted.dependencies if term.is_contradicted()]
        self.notes += [
            f"The data contradicts '{term.label}', so it was not enforced. Check the rule."
            for term in contradicted
        ]
        ignored = [index for index, term in enumerate(weighted.terms) if term in contradicted]
        return QualityFunction(base.table, base.criteria, trust, ignored, weighted.terms)

    def _result(self, *, converged: bool) -> SearchResult:
        notes = [*self.notes, *self.runner.notes]
        notes += [
            f"Most values of '{name}' break its terms, so none was guessed at. Check the rule."
            for name, validity in self.quality.validity.items()
            if validity.tests and validity.is_contradicted()
        ]
        if not converged:
            notes.append("The search ran out of time. Raise 'search.seconds' to let it finish.")
        cleaned, changes = apply_plan(self.problem.table, self.plan)
        before = replace(self.before, total=self.before.total + self.unflagged_errors)
        after = _assessment(self.quality, self.edit_cost)
        return SearchResult(self.plan, cleaned, changes, before, after, converged, notes)


def _assessment(quality: QualityFunction, extra: float = 0.0) -> Assessment:
    total = sum(term.weight * term.cost() for term in quality.terms) + extra
    return Assessment(round(total, 6), [term.count() for term in quality.terms])
