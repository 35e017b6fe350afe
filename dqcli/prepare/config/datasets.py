"""A data set as its file declares it, and the order in which data sets are built."""

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import NamedTuple

from dqcli.model.errors import Position, SpecError, suggestion
from dqcli.model.tables import Table
from dqcli.prepare.step_base import Input, Step
from dqcli.sql.writing import Place

Origin = str | Table
"""A data set's name, or else a table or file."""


class DatasetOutput(NamedTuple):
    table: Table
    is_view: bool

    @property
    def place(self) -> Place:
        return Place(self.table.name, self.table.database)

    @property
    def path(self) -> Path:
        return path_of(self.table)

    @property
    def kind(self) -> str:
        return "file" if self.table.source is None else "view" if self.is_view else "table"


class LocatedStep(NamedTuple):
    step: Step
    position: Position


class Dataset(NamedTuple):
    """`origins` says what `start` and each input of a step stand for."""

    name: str
    start: Input
    steps: list[LocatedStep]
    origins: dict[Input, Origin]
    output: DatasetOutput | None
    like: str | None
    position: Position

    def inputs(self) -> Iterator[Origin]:
        """Once for each time that it is read."""
        named = [self.start, *(table for step, _ in self.steps for table in step.inputs())]
        return map(self.origins.__getitem__, named)

    def needs(self) -> list[str]:
        return [origin for origin in self.inputs() if isinstance(origin, str)]


def path_of(table: Table) -> Path:
    return (Path(table.folder) / Path(table.name).expanduser()).resolve()


def chosen(names: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """The data sets that `--select` means."""
    for pattern in patterns:
        if not any(name == pattern or fnmatchcase(name, pattern) for name in names):
            raise SpecError(f"No data set matches '{pattern}'.{suggestion(pattern, names)}")
    return [n for n in names if any(n == p or fnmatchcase(n, p) for p in patterns or ["*"])]


def in_order(
    needs: Mapping[str, Sequence[str]], wanted: Sequence[str], positions: Mapping[str, Position]
) -> list[str]:
    """The wanted data sets and all that they need, each after its needs and else as listed."""
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        circle = error.args[1][::-1]
        remedy = (
            "It cannot read its own name or output. Rename one."
            if len(circle) == 2
            else "Have one of them read something else."
        )
        raise SpecError(
            f"This is a cycle: {' reads '.join(circle)}. {remedy}", positions[circle[0]]
        ) from None
    order: dict[str, None] = {}
    pending = list(reversed(wanted))
    while pending:
        if unbuilt := [name for name in needs[pending[-1]] if name not in order]:
            pending.append(unbuilt[0])
        else:
            order[pending.pop()] = None
    return list(order)


def tables_behind(dataset: Dataset, datasets: Mapping[str, Dataset]) -> tuple[Table, ...]:
    """Return the tables and files that a data set is made from, through any other data sets."""
    found = dict.fromkeys(dataset.inputs())
    pending = dataset.needs()
    while pending:
        origins = [origin for origin in datasets[pending.pop()].inputs() if origin not in found]
        found |= dict.fromkeys(origins)
        pending += [origin for origin in origins if isinstance(origin, str)]
    return tuple(origin for origin in found if isinstance(origin, Table))
