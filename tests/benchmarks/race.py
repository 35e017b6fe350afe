"""What a benchmark is made of: a workload yields races, and a race has contenders."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple


class Contender(NamedTuple):
    """One command, timed as a whole process that starts in the workload's folder."""

    name: str
    command: Sequence[str | Path]
    tool: str = "dq"  # for --only; a peer's is the name of its environment
    exits: Sequence[int] = (0,)
    verify: Callable[[str], object] | None = None  # given standard output; raises BenchmarkFailed
    before: Callable[[], object] | None = None  # untimed, ahead of every run
    times_itself: bool = False  # its seconds are the last word on standard error


class Race(NamedTuple):
    """Commands timed in turns. The first is held to the target, against the others."""

    title: str
    contenders: Sequence[Contender]
    target: Callable  # see targets.py


class Bench(NamedTuple):
    """What a workload is given: an empty folder of its own, and how large to make its data."""

    folder: Path
    scale: float

    def rows(self, at_full_size):
        return max(1, round(at_full_size * self.scale))


class Workload(NamedTuple):
    races: Callable[[Bench], Iterator[Race]]
    by_default: bool


WORKLOADS: dict[str, Workload] = {}


def workload(name, *, by_default=True):
    """Register a generator of races. What it holds open, a server say, lasts while they run."""

    def register(races):
        WORKLOADS[name] = Workload(races, by_default)
        return races

    return register


class BenchmarkFailed(Exception):
    """A contender broke or gave a wrong answer, so its time would mean nothing."""
