"""The search from start to end: rounds of proposals, until none improves the table."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Executor

import numpy as np
from msgspec.structs import replace

from dqcli.clean.evidence.noise import Noise
from dqcli.clean.evidence.prices import Evidence
from dqcli.clean.operators.base import View
from dqcli.clean.operators.catalogue import default_operators
from dqcli.clean.quality.dependency import DependencyTerm
from dqcli.clean.quality.function import Quality
from dqcli.clean.quality.term import VIOLATION
from dqcli.clean.repairs import Repair, apply_plan
from dqcli.clean.search.executors import executor_for
from dqcli.clean.search.givens import Givens
from dqcli.clean.search.pool import Offer, Pool
from dqcli.clean.search.round import Choice, Round
from dqcli.clean.search.task import Assessment, Outcome, Progress, Task
from dqcli.clean.search.workshop import Workshop

_FIRST_CONFIDENCE = 0.99
"""The first round knows nothing yet of the table's slips, so it makes only the plainest repairs."""
_LEAST_GUESS = 0.55
_MISTAKES_PER_REPAIR = 0.006
_MOST_EDITS_OF_A_CELL = 3
_MOST_PATIENCE = 60


def search(task: Task, progress: Callable[[Progress], None] | None = None) -> Outcome:
    return Search(task).run(progress or (lambda _: None))


def assess(task: Task) -> Assessment:
    return _assessment(Quality(task.table, task.quality))


class Search:
    """After every round, `plan` is a valid answer and `quality` is on the table that it gives."""

    def __init__(self, task: Task) -> None:
        self.task, settings = task, task.settings
        self.deadline = time.monotonic() + settings.seconds
        for validity in (plain := Quality(task.table, task.quality)).validity.values():
            # Allowed values that no row holds yet are among those that a cell may have meant.
            for text in validity.listed:
                validity.column.vocabulary.add(text)
        self.givens = Givens(task, plain)
        self.notes = self.givens.notes
        weighed = self._weighed(plain)
        self.before = _assessment(weighed)
        self.quality = weighed.on(self.givens.verified)
        self.plan: list[Repair] = [*self.givens.repairs]
        self.edits = {
            name: is_fixed * np.int8(_MOST_EDITS_OF_A_CELL)
            for name, is_fixed in self.givens.is_fixed.items()
        }
        self.noise = Noise()
        for seen, right in zip(task.table, self.givens.verified, strict=True):
            wrong = seen.codes != right.codes
            self.noise.learn(seen, right.codes[wrong], seen.codes[wrong])
        self.made: Counter[tuple[str, str]] = Counter()
        self.spare_mistakes = 0.0
        self.edit_cost = 0.0
        self.condemned = float(len(self.plan))
        """The cells that broke no term and were wrong all the same."""
        patience = settings.operator_seconds or min(settings.seconds / 2, _MOST_PATIENCE)
        operators = default_operators() if task.operators is None else task.operators
        self.workshop = Workshop(operators, task.table, patience, self.deadline)

    def run(self, progress: Callable[[Progress], None]) -> Outcome:
        with executor_for(self.task.settings) as executor:
            for number, _ in enumerate(self._rounds(executor), 1):
                progress(Progress(number, len(self.plan), self.quality.cost() + self.edit_cost))
                if time.monotonic() >= self.deadline:
                    return self._outcome(converged=False)
        return self._outcome(converged=True)

    def _rounds(self, executor: Executor) -> Iterator[None]:
        workshop, confidence = self.workshop, self.task.settings.confidence
        number = 0
        while True:
            own = None  # The last round's tables are freed before the next one's are built.
            workshop.start_users(self.quality.table)
            view = View(self.quality, [*self.edits], self.noise, self.made)
            own = self._round(workshop.built_in_offers(view, number), executor)
            changed = self._make(own.confident(max(confidence, _FIRST_CONFIDENCE * (not number))))
            number += 1
            yield
            if changed or number <= max(workshop.last_round, 1):
                continue
            is_fresh = workshop.users_have_seen(self.quality.table)
            users = self._round(workshop.users_offers(self.quality.table), executor)
            changed = self._make(users.confident(confidence))
            if not changed and is_fresh and not workshop.has_looser_settings:
                self._make(own.guesses(_LEAST_GUESS, self.spare_mistakes))
                yield
                return

    def _round(self, offers: list[Offer], executor: Executor) -> Round:
        settings = self.task.settings
        is_fixed = {name: edits >= _MOST_EDITS_OF_A_CELL for name, edits in self.edits.items()}
        pool = Pool.gather(self.quality.table, offers, is_fixed)
        evidence = Evidence(self.quality, self.noise, settings.seed)
        return Round(pool, evidence, settings, executor, self.deadline)

    def _make(self, choice: Choice) -> bool:
        moves, table = choice.pool.moves, self.quality.table
        if not moves.count:
            return False
        repairs = [*choice.pool.repairs(step=self.plan[-1].step + 1 if self.plan else 1)]
        self.plan += repairs
        self.made.update((repair.operator, repair.column) for repair in repairs)
        self.spare_mistakes += float(
            (_MISTAKES_PER_REPAIR - 1 + choice.probability) @ moves.sizes()
        )
        self.edit_cost += float(np.maximum(choice.price, 0).sum()) / VIOLATION
        self.condemned += float(moves.sizes()[choice.cleared <= 0].sum())
        for name in moves.edited_columns():
            edits, column = moves.within(name), table[name]
            self.edits[name][moves.row[edits]] += 1
            # Only what a rule confirmed teaches: the evidence must not feed on its own guesses.
            edits = edits[choice.cleared[moves.move[edits]] > 0]
            self.noise.learn(column, moves.new[edits], column.codes[moves.row[edits]])
        self.quality = self.quality.on(moves.made_on(table))
        return True

    def _weighed(self, plain: Quality) -> Quality:
        """The quality function with its votes weighed, and without the rules that are false."""
        trust = self.givens.trust(plain)
        kept = {
            p: t for p, t in enumerate(plain.terms) if not (trust and isinstance(t, DependencyTerm))
        }
        weighed = Quality(plain.table, plain.criteria, trust, earlier=kept)
        false = [term for term in weighed.dependencies if term.is_contradicted()]
        self.notes += [
            f"The data contradicts '{term.label}', so it was not enforced. Check the rule."
            for term in false
        ]
        terms = dict(enumerate(weighed.terms))
        ignored = [place for place, term in terms.items() if term in false]
        return Quality(plain.table, plain.criteria, trust, ignored, terms)

    def _outcome(self, *, converged: bool) -> Outcome:
        notes = [*self.notes, *self.workshop.notes]
        notes += [
            f"Most values of '{name}' break its terms, so none was guessed at. Check the rule."
            for name, validity in self.quality.validity.items()
            if validity.tests and validity.is_contradicted()
        ]
        if not converged:
            notes.append("The search ran out of time. Raise 'search.seconds' to let it finish.")
        cleaned, changes = apply_plan(self.task.table, self.plan)
        before = replace(self.before, total=self.before.total + self.condemned)
        after = _assessment(self.quality, self.edit_cost)
        return Outcome(self.plan, cleaned, changes, before, after, converged, notes)


def _assessment(quality: Quality, extra: float = 0.0) -> Assessment:
    total = sum(term.weight * term.cost() for term in quality.terms) + extra
    return Assessment(round(total, 6), [term.figure() for term in quality.terms])
