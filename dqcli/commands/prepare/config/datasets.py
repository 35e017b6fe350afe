"""Data sets as the file declares them, and the order in which they are built."""

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import NamedTuple

from dqcli.commands.prepare.step_base import Input, Step
from dqcli.model.errors import Position, SpecError, suggestion
from dqcli.model.tables import Table
from dqcli.sql.writers.writer import TableName

Origin = str | Table
"""What an input refers to: a data set by its name, or else a table or file."""


class DatasetOutput(NamedTuple):
    """The table, view or file that a data set is published as."""

    table: Table
    is_view: bool

    @property
    def place(self) -> TableName:
        return TableName(self.table.name, self.table.database)

    @property
    def path(self) -> Path:
        return path_of(self.table)

    @property
    def kind(self) -> str:
        return "file" if self.table.source is None else "view" if self.is_view else "table"


class LocatedStep(NamedTuple):
    """A step, and its position in the file."""

    step: Step
    position: Position


class Dataset(NamedTuple):
    """A declared data set. `origins` resolves `start` and each input of a step."""

    name: str
    start: Input
    steps: list[LocatedStep]
    origins: dict[Input, Origin]
    output: DatasetOutput | None
    like: str | None
    position: Position

    def inputs(self) -> Iterator[Origin]:
        """Yield each table or data set that it reads, once for each time."""
        named = [self.start, *(table for step, _ in self.steps for table in step.inputs())]
        return map(self.origins.__getitem__, named)

    def needs(self) -> list[str]:
        return [origin for origin in self.inputs() if isinstance(origin, str)]


def path_of(table: Table) -> Path:
    return (Path(table.folder) / Path(table.name).expanduser()).resolve()


def chosen(names: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """List the data sets that match the patterns of `--select`."""
    for pattern in patterns:
        if not any(name == pattern or fnmatchcase(name, pattern) for name in names):
            raise SpecError(f"No data set matches '{pattern}'.{suggestion(pattern, names)}")
    return [n for n in names if any(n == p or fnmatchcase(n, p) for p in patterns or ["*"])]


def in_order(
    needs: Mapping[str, Sequence[str]], wanted: Sequence[str], positions: Mapping[str, Position]
) -> list[str]:
    """Sort the wanted data sets and their dependencies topologically, and otherwise as listed."""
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
