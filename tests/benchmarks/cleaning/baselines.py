"""What the search buys: against tuners of the same operators, and against itself with parts off."""

import time
from collections import Counter
from concurrent.futures import wait
from contextlib import nullcontext
from itertools import product
from unittest.mock import patch

import numpy as np
from msgspec.structs import replace

from dqcli.clean.arrays import firsts, ints, numbered, sums
from dqcli.clean.evidence.noise import Noise
from dqcli.clean.evidence.prices import Evidence
from dqcli.clean.operators.base import View
from dqcli.clean.operators.catalogue import default_operators
from dqcli.clean.operators.custom import Custom
from dqcli.clean.quality.function import Quality
from dqcli.clean.quality.term import VIOLATION
from dqcli.clean.search.pool import Offer, Pool
from dqcli.clean.search.round import Round
from dqcli.clean.search.run import search
from dqcli.clean.search.workshop import Workshop
from tests.clean import tables
from tests.clean.noise import score, spoil
from tests.clean.tasks import lists_of, task_of

BUDGETS = (1, 5, 20)
"""The tuners' time, in multiples of the search's."""


class Trial:
    def __init__(self, table, rows):
        self.truth, quality, spoilable = tables.make(table, rows, seed=100)
        self.dirty = spoil(self.truth, spoilable, 0.03)
        self.task = task_of(self.dirty, quality, key=["id"])

    def row(self, name, seconds, cost, table):
        found = score(self.dirty, lists_of(table), self.truth)
        figures = {"quality": f"{cost:.0f}", "precision": f"{found.precision:.3f}"}
        return {"method": name, "seconds": f"{seconds:.2f}", **figures, "F1": f"{found.f1:.3f}"}

    def searched(self, name, **changes):
        start = time.perf_counter()
        outcome = search(replace(self.task, **changes))
        return self.row(name, time.perf_counter() - start, outcome.after.total, outcome.cleaned)


class Pipelines:
    """Each operator in turn, off or at one setting, with all of its proposals that do not clash."""

    def __init__(self, task):
        self.start = Quality(task.table, task.quality)
        self.editable = [name for name in task.table.names if name not in task.key]
        self.operators = [
            each for each in default_operators() if self.step(self.start, each, -1)[1]
        ]
        self.choices = [[*range(len(each.sweep())), None] for each in self.operators]
        self.history, self.began = [], time.perf_counter()

    @property
    def seconds(self):
        return time.perf_counter() - self.began

    def run(self, settings):
        quality, price = self.start, 0.0
        for operator, setting in zip(self.operators, settings, strict=True):
            if setting is not None:
                quality, paid = self.step(quality, operator, setting)
                price += paid
        self.history.append((quality.cost() + price, self.seconds, quality.table))
        return self.history[-1][0]

    def best_by(self, seconds):
        done = [run for run in self.history if run[1] <= seconds] or self.history[:1]
        return min(done, key=lambda run: run[0])

    def step(self, quality, operator, setting):
        table, view = quality.table, View(quality, self.editable, Noise(), Counter())
        offers = [
            Offer(operator.name, "", batch)
            for name in self.editable
            for batch in operator.propose(view, table[name], operator.sweep()[setting])
        ]
        pool = Pool.gather(table, offers, dict.fromkeys(self.editable, np.zeros(len(table), bool)))
        cells, cell = numbered(pool.moves.cells())
        is_late = firsts(cell, len(cells))[cell] != np.arange(len(cell))
        pool = pool.take(np.flatnonzero(sums(pool.moves.move, is_late, pool.moves.count) == 0))
        weighed = Evidence(quality, view.noise, 0).price(pool.moves).price
        price = np.where(np.isnan(pool.stated), weighed, pool.stated).clip(0).sum()
        return quality.on(pool.moves.made_on(table)), price / VIOLATION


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
            pipelines = Pipelines(trial.task)
            tuner(pipelines, max(BUDGETS) * float(own["seconds"]))
            for seconds in (budget * float(own["seconds"]) for budget in BUDGETS):
                cost, _, best = pipelines.best_by(seconds)
                yield name | trial.row(tuner.__name__, seconds, cost, best)


class Slow:
    """Stands for an operator that waits on a service."""

    def propose(self, table):
        time.sleep(1)
        return []


def afresh(self, term, moves):
    quality, change = self.evidence.quality, np.zeros(moves.count)
    place = quality.terms.index(term)
    for move in np.unique(moves.touches(term.codes).move):
        after = quality.on(moves.take(ints([move])).made_on(quality.table))
        change[move] = after.terms[place].cost() - term.cost()
    return change


def in_the_foreground(self, table, start=Workshop.start_users):
    """Every round waits for the user's operators."""
    self._background.clear()
    start(self, table)
    wait([job.future for job in self._background])


def ablations():
    slow = {"operators": [*default_operators(), Custom(use=f"{__name__}:Slow")]}
    parts = [
        ("incremental scoring", 2000, {}, patch.object(Round, "change", afresh)),
        (
            "background operators",
            50_000,
            slow,
            patch.object(Workshop, "start_users", in_the_foreground),
        ),
        ("pruning", 100_000, {}, patch.object(Round, "screen", lambda *given: given[-1] | True)),
    ]
    for part, rows, changes, turned_off in parts:
        for name, context in ((f"with {part}", nullcontext()), ("without", turned_off)):
            trial = Trial(tables.inspections, rows)
            with context:
                yield {"rows": f"{rows:,}"} | trial.searched(name, **changes)
