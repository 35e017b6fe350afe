"""What the search buys: against tuners of the same operators, and against itself with parts off."""

import time
from collections import Counter
from concurrent.futures import wait
from contextlib import nullcontext
from itertools import product
from unittest.mock import patch

import numpy as np
from msgspec.structs import replace

from dqcli.commands.clean.array_ops import ints
from dqcli.commands.clean.error_model.edit_cost import EditCostModel
from dqcli.commands.clean.error_model.error_rates import ErrorRates
from dqcli.commands.clean.grouping import factorize, first_index, group_sum
from dqcli.commands.clean.operators.base import RoundState
from dqcli.commands.clean.operators.custom import CustomOperator
from dqcli.commands.clean.operators.registry import default_operators
from dqcli.commands.clean.scoring.quality_function import QualityFunction
from dqcli.commands.clean.scoring.term import VIOLATION
from dqcli.commands.clean.search.candidate_pool import CandidatePool, OperatorOutput
from dqcli.commands.clean.search.main_loop import search
from dqcli.commands.clean.search.operator_runner import OperatorRunner
from dqcli.commands.clean.search.round import SearchRound
from tests.clean import tables
from tests.clean.noise import score, spoil
from tests.clean.tasks import lists_of, task_of

BUDGETS = (1, 5, 20)
"""The tuners' time, in multiples of the search's."""


class Trial:
    def __init__(self, table, rows):
        self.truth, quality, spoilable = tables.make(table, rows, seed=100)
        self.dirty = spoil(self.truth, spoilable, 0.03)
        self.problem = task_of(self.dirty, quality, key=["id"])

    def row(self, name, seconds, cost, table):
        found = score(self.dirty, lists_of(table), self.truth)
        figures = {"quality": f"{cost:.0f}", "precision": f"{found.precision:.3f}"}
        return {"method": name, "seconds": f"{seconds:.2f}", **figures, "F1": f"{found.f1:.3f}"}

    def searched(self, name, **changes):
        start = time.perf_counter()
        outcome = search(replace(self.problem, **changes))
        return self.row(name, time.perf_counter() - start, outcome.after.total, outcome.cleaned)


class Pipelines:
    """Each operator in turn, off or at one setting, with all of its proposals that do not clash."""

    def __init__(self, problem):
        self.start = QualityFunction(problem.table, problem.quality)
        self.editable = [name for name in problem.table.names if name not in problem.key]
        self.operators = [
            each for each in default_operators() if self.step(self.start, each, -1)[1]
        ]
        self.choices = [[*range(len(each.sweep())), None] for each in self.operators]
        self.history, self.began = [], time.perf_counter()

    @property
    def seconds(self):
        return time.perf_counter() - self.began

    def run(self, settings):
        quality, cost = self.start, 0.0
        for operator, setting in zip(self.operators, settings, strict=True):
            if setting is not None:
                quality, paid = self.step(quality, operator, setting)
                cost += paid
        self.history.append((quality.cost() + cost, self.seconds, quality.table))
        return self.history[-1][0]

    def best_by(self, seconds):
        done = [run for run in self.history if run[1] <= seconds] or self.history[:1]
        return min(done, key=lambda run: run[0])

    def step(self, quality, operator, setting):
        table, state = (
            quality.table,
            RoundState(quality, self.editable, ErrorRates(), Counter()),
        )
        outputs = [
            OperatorOutput(operator.name, "", batch)
            for name in self.editable
            for batch in operator.propose(state, table[name], operator.sweep()[setting])
        ]
        pool = CandidatePool.gather(
            table, outputs, dict.fromkeys(self.editable, np.zeros(len(table), bool))
        )
        cells, cell = factorize(pool.candidates.cells())
        is_late = first_index(cell, len(cells))[cell] != np.arange(len(cell))
        pool = pool.take(
            np.flatnonzero(group_sum(pool.candidates.owner, is_late, pool.candidates.count) == 0)
        )
        weighed = EditCostModel(quality, state.error_rates, 0).cost(pool.candidates).cost
        cost = np.where(np.isnan(pool.stated), weighed, pool.stated).clip(0).sum()
        return quality.on(pool.candidates.applied_to(table)), cost / VIOLATION


def grid(pipelines, seconds):
    """In a random order, which serves it better than the grid's own."""
    points = [*product(*pipelines.choices)]
    for index in np.random.default_rng(0).permutation(len(points)):
        if pipelines.seconds < seconds:
            pipelines.run(points[index])


def optuna_tpe(pipelines, seconds):
    import optuna

    def objective(trial):
        choices = enumerate(pipelines.choices)
        return pipelines.run([trial.suggest_categorical(str(n), own) for n, own in choices])

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    pipelines.began = time.perf_counter()
    study.optimize(objective, timeout=seconds)


def beside_tuners():
    for table in (tables.addresses, tables.inspections):
        trial, name = Trial(table, 5000), {"table": table.__name__}
        trial.searched("warm-up")
        yield name | (own := trial.searched("search"))
        for tuner in (grid, optuna_tpe):
            pipelines = Pipelines(trial.problem)
            tuner(pipelines, max(BUDGETS) * float(own["seconds"]))
            for seconds in (budget * float(own["seconds"]) for budget in BUDGETS):
                cost, _, best = pipelines.best_by(seconds)
                yield name | trial.row(tuner.__name__, seconds, cost, best)


class Slow:
    """Stands for an operator that waits on a service."""

    def propose(self, table):
        time.sleep(1)
        return []


def afresh(self, term, candidates):
    quality, change = self.cost_model.quality, np.zeros(candidates.count)
    place = quality.terms.index(term)
    for candidate in np.unique(candidates.touched_rows(term.codes).owner):
        after = quality.on(candidates.take(ints([candidate])).applied_to(quality.table))
        change[candidate] = after.terms[place].cost() - term.cost()
    return change


def in_the_foreground(self, table, start=OperatorRunner.start_custom):
    """Every round waits for the user's operators."""
    self._background.clear()
    start(self, table)
    wait([job.future for job in self._background])


def ablations():
    slow = {"operators": [*default_operators(), CustomOperator(use=f"{__name__}:Slow")]}
    parts = [
        ("incremental scoring", 2000, {}, patch.object(SearchRound, "change", afresh)),
        (
            "background operators",
            50_000,
            slow,
            patch.object(OperatorRunner, "start_custom", in_the_foreground),
        ),
        (
            "pruning",
            100_000,
            {},
            patch.object(SearchRound, "screen", lambda *given: given[-1] | True),
        ),
    ]
    for part, rows, changes, turned_off in parts:
        for name, state in ((f"with {part}", nullcontext()), ("without", turned_off)):
            trial = Trial(tables.inspections, rows)
            with state:
                yield {"rows": f"{rows:,}"} | trial.searched(name, **changes)
