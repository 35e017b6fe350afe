"""Runs each scan by the first strategy that applies, and isolates an error to its test.

Strategies are tried in the order of `STRATEGIES`. One that declines midway leaves its scan to
those after it. A scan that fails is halved, and each half starts again from the first strategy.
"""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

from dqcli.arrays.base import THREADS
from dqcli.execution.jobs import Job, without_errors
from dqcli.execution.planner import Scan
from dqcli.execution.strategies.array import HashedKeys, NumpyNumbers
from dqcli.execution.strategies.base import DatabaseStrategy, Strategy
from dqcli.execution.strategies.cost_estimates import Estimates
from dqcli.execution.strategies.fingerprint import Fingerprint
from dqcli.execution.strategies.frame import FrameArrays, WideParquet
from dqcli.execution.strategies.spill import SortedSegments, SpillInSlices
from dqcli.execution.strategies.sql import Combined, PlainSql
from dqcli.execution.strategies.two_pass import TwoPass
from dqcli.io.sessions.session import Session
from dqcli.io.sources.open_sources import Sources
from dqcli.model.errors import Declined, MeasureError, TimedOut, Unreachable, as_measure_error
from dqcli.model.grouping import group_by

STRATEGIES: list[type[Strategy]] = [
    FrameArrays,
    WideParquet,
    NumpyNumbers,
    HashedKeys,
    SpillInSlices,
    SortedSegments,
    Fingerprint,
    TwoPass,
    Combined,
    PlainSql,
]

Batch = Sequence[Scan]
# What is done with a batch and its strategy: a run runs it, and a dry run explains it.
Action = Callable[[Strategy, Batch], None]
_Choices = list[tuple[Strategy, Scan]]

# On fewer rows, threads spend longer waiting for the interpreter than they save.
_FEWEST_ROWS_FOR_THREADS = 50_000


def run(strategy: Strategy, batch: Batch) -> None:
    strategy.run(batch)


def execute_on_frames(jobs: Sequence[Job], sources: Sources, action: Action) -> list[Job]:
    """Act on the jobs that need no database, and return the others."""
    strategies = [each(jobs, sources) for each in STRATEGIES if issubclass(each, FrameArrays)]
    executor = _Executor(strategies, action)
    batches = executor.batches(executor.choose(Scan([job])) for job in jobs)
    waiting = iter(batches)

    def work(_: int) -> None:
        for batch in waiting:
            executor.attempt(*batch)

    if len(batches) > 1 and any(s.most_rows >= _FEWEST_ROWS_FOR_THREADS for s in strategies):
        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(work, range(THREADS)))
    else:
        work(0)
    return [job for job in without_errors(jobs) if job in executor.left]


def execute(scans: Sequence[Scan], action: Action = run, *, may_estimate: bool = True) -> None:
    """Act on the scans of bound jobs. `may_estimate` allows the queries that choose strategies."""
    for session, own in group_by(scans, lambda scan: scan.session).items():
        _execute_in(session, own, Estimates(own, may_query=may_estimate), action)


def _execute_in(session: Session, scans: list[Scan], estimates: Estimates, action: Action) -> None:
    strategies = [each(estimates) for each in STRATEGIES if issubclass(each, DatabaseStrategy)]
    executor = _Executor(strategies, action)
    choices = session.each(executor.choose, scans, at_once=1 if session.is_local else 0)
    batches = executor.batches(choices)
    # The costliest go first, so that a server's connections finish together.
    batches.sort(key=lambda pair: -estimates.server_preview(pair[1][0]).cost)
    session.each(lambda pair: executor.attempt(*pair), batches, estimates.concurrency)


class _Executor:
    """Tries strategies in order. `left` has the jobs that none of them would take."""

    def __init__(self, strategies: Sequence[Strategy], action: Action) -> None:
        self._strategies = strategies
        self._action = action
        self.left: set[Job] = set()

    def choose(self, scan: Scan, start: int = 0) -> _Choices:
        """Pair the scan with its strategy. If an estimate fails, pair its smaller parts instead."""
        try:
            with as_measure_error(), scan.jobs[0].budget.applied():
                for strategy in self._strategies[start:]:
                    if strategy.applies(scan):
                        return [(strategy, scan)]
        except MeasureError as error:
            return [each for part in _isolate(scan, error) for each in self.choose(part)]
        self.left.update(scan.jobs)
        return []

    def batches(self, choices: Iterable[_Choices]) -> list[tuple[Strategy, Batch]]:
        """Let each strategy group the scans that it was chosen for."""
        chosen = list(chain.from_iterable(choices))
        return [
            (strategy, batch)
            for strategy in self._strategies
            for batch in strategy.batches([scan for own, scan in chosen if own is strategy])
        ]

    def attempt(self, strategy: Strategy, batch: Batch) -> None:
        """Act on a batch. One that fails or is declined is halved, until the cause stands alone."""
        try:
            with as_measure_error(), batch[0].jobs[0].budget.applied():
                self._action(strategy, batch)
            return
        except (Declined, MeasureError) as error:
            if (middle := len(batch) // 2) and not isinstance(error, TimedOut | Unreachable):
                retries = [(strategy, batch[:middle]), (strategy, batch[middle:])]
            elif isinstance(error, Declined):
                following = self._strategies.index(strategy) + 1
                retries = self.batches([self.choose(batch[0], following)])
            else:
                parts = [part for scan in batch for part in _isolate(scan, error)]
                retries = self.batches(map(self.choose, parts))
        for retry in retries:
            self.attempt(*retry)


def _isolate(scan: Scan, error: MeasureError) -> list[Scan]:
    """Fail the jobs that own a scan's error, and return the smaller scans that may avoid it."""
    if isinstance(error, TimedOut):
        # Halving would spend the time-out again and again. A user's SQL is the likely cause.
        plain = [job for job in scan.jobs if not job.check.method.user_sql()]
        parts = [scan.only(plain)] if 0 < len(plain) < len(scan.jobs) else []
    else:
        parts = [] if isinstance(error, Unreachable) else scan.halves()
    retried = {job for part in parts for job in part.jobs}
    for job in scan.jobs:
        if job not in retried:
            job.fail(error)
    return parts
