"""Reads a preparation file into data sets, and their tests into tasks."""

import re
from collections import ChainMap, Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from glob import escape
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from dqcli.checks.check import Check
from dqcli.checks.selection import Selection
from dqcli.commands.prepare.config.datasets import (
    Dataset,
    DatasetOutput,
    LocatedStep,
    Origin,
    chosen,
    in_order,
    path_of,
    tables_behind,
)
from dqcli.commands.prepare.config.keys import DatasetKeys, FileKeys, OutputKeys, read_step
from dqcli.commands.prepare.step_base import Input
from dqcli.config.common_keys import Location
from dqcli.config.reader import check_keys
from dqcli.config.tasks.keys import Task
from dqcli.config.tasks.task_file import TaskFile
from dqcli.config.type_hints import keys_of
from dqcli.config.variables import UnsetVariable, Variables
from dqcli.config.yaml_nodes import Node
from dqcli.io.formats.registry import names_a_file
from dqcli.model.errors import suggestion
from dqcli.model.tables import Table, fold_name

_PATH = re.compile(r"/|\.(gz|zip|xls|feather|arrow|orc|avro|pkl)$", re.IGNORECASE)


class PrepareFile(TaskFile):
    """A preparation file. Its tests see each data set as a table of that name."""

    body = FileKeys

    def __init__(self, path: Path, variables: Variables, frames: Mapping[str, Any]) -> None:
        self._frames = dict(frames)
        self._nodes: dict[str, Node] = {}
        self._tested: dict[str, str] = {}
        self.planned: dict[str, Dataset] = {}
        super().__init__(path, variables, ChainMap(self._nodes, self._frames))

    def plan(self, patterns: tuple[str, ...], *, has_saved_params: bool) -> list[str]:
        """Return the chosen data sets, and fill `planned` with those to build, in order."""
        read, unset = {}, {}
        for name, node in self._nodes.items():
            try:
                read[name] = self._dataset(name, node)
            except UnsetVariable as error:
                unset[name] = error
        datasets = self._linked(read)
        needs: dict[str, list[str]] = {name: [] for name in unset}
        for name, dataset in datasets.items():
            fitted_on = [dataset.like] if dataset.like and not has_saved_params else []
            needs[name] = [*dataset.needs(), *fitted_on, *self._referenced_by(name)]
        wanted = chosen(list(self._nodes), patterns)
        for name in in_order(needs, wanted, {n: node.position for n, node in self._nodes.items()}):
            if name in unset:
                raise unset[name]
            self.planned[name] = datasets[name]
        return wanted

    def tasks(self) -> list[Node]:
        self._find_datasets()
        return [task for name in self._nodes for task in self._tasks_of(name)]

    def checks(self, tag: str | None, selection: Selection) -> list[Check]:
        """Return the tests of the planned data sets."""
        ids = [escape(id) for id, name in self._tested.items() if name in self.planned]
        checks = super().checks(tag, Selection(tuple(ids))) if ids else []
        inputs = {name: tables_behind(each, self.planned) for name, each in self.planned.items()}
        return [replace(c, inputs=inputs[c.table.name]) for c in checks if c.table.name in inputs]

    def _find_datasets(self) -> None:
        listed = self.root.get("datasets")
        if listed is None or not listed.items():
            raise self.root.mistake("The file has no 'datasets'. List at least one there.")
        for node in listed.items():
            check_keys(node, keys_of(DatasetKeys), "A data set")
            if (named := node.get("name")) is None:
                raise node.mistake("A data set needs the key 'name'.")
            name = self.reader.read(named, str, "'name'")
            if name in self._nodes:
                line = self._nodes[name].position.line
                raise named.mistake(f"The name '{name}' is repeated from line {line}. Rename one.")
            self._nodes[name] = node

    def _tests_of(self, name: str) -> list[Node]:
        return tests.items() if (tests := self._nodes[name].get("tests")) else []

    def _tasks_of(self, name: str) -> Iterator[Node]:
        """Turn a data set's tests into tasks. A test may mix a task's and a definition's keys."""
        ids: Counter[str] = Counter()
        for test in self._tests_of(name):
            keys = test.mapping("A test")
            task = {k: v for k, v in keys.items() if k in keys_of(Task) or "definition" in keys}
            own = {key: value for key, value in keys.items() if key not in task}
            definition = task.get("definition") or Node(own, test.position)
            if other := definition.get("table") or test.get("execution"):
                raise other.mistake("A data set's test measures all its rows. Remove this key.")
            id = _id_of(name, definition)
            ids[id] += 1
            numbered = Node(id if ids[id] == 1 else f"{id}-{ids[id]}", test.position)
            task["id"] = test.get("id") or numbered
            task["definition"] = definition.having(table=Node(name, test.position))
            self._tested[self.reader.read(task["id"], str, "'id'")] = name
            yield Node(task, test.position)

    def _referenced_by(self, name: str) -> list[str]:
        """List the other data sets that a data set's `reference` tests look values up in."""
        definitions = (test.get("definition") or test for test in self._tests_of(name))
        parents = filter(None, (definition.get("references") for definition in definitions))
        tables = (str(table.value) for parent in parents if (table := parent.get("table")))
        return [table for table in tables if table in self._nodes and table != name]

    def _dataset(self, name: str, node: Node) -> Dataset:
        keys = self.reader.part(node, DatasetKeys, "A data set")
        origins = {keys.start: self._origin(keys.start, keys, node.get("from") or node)}
        steps = []
        for written in keys.steps.items() if keys.steps else ():
            step = read_step(written, self.reader)
            origins |= {table: self._origin(table, keys, written) for table in step.inputs()}
            steps.append(LocatedStep(step, written.position))
        if keys.like is not None and keys.like not in self._nodes:
            remedy = suggestion(keys.like, self._nodes)
            raise (node.get("like") or node).mistake(f"There is no data set '{keys.like}'.{remedy}")
        output = self._output(keys, node.get("output") or node)
        return Dataset(name, keys.start, steps, origins, output, keys.like, node.position)

    def _origin(self, table: Input, keys: DatasetKeys, node: Node) -> Origin:
        location = Location(table=table) if isinstance(table, str) else table
        if location.table in self._nodes and location == Location(table=location.table):
            return location.table
        source, database = location.source or keys.source, location.database or keys.database
        return self.table(replace(location, source=source, database=database), node, self._frames)

    def _output(self, keys: DatasetKeys, node: Node) -> DatasetOutput | None:
        if keys.output is None:
            return None
        given = OutputKeys(table=keys.output) if isinstance(keys.output, str) else keys.output
        name = given.table or given.view or given.file or ""
        database = given.database or keys.database
        is_file = names_a_file(name)
        is_meant_as_file = given.file or _PATH.search(name)
        if (is_file and given.view) or (is_meant_as_file and not is_file):
            raise node.mistake(
                "A file is a 'table' that ends in .csv, .tsv, .json, .jsonl, .parquet or .xlsx."
            )
        if not is_file and not given.database and "." in name:
            database, _, name = name.partition(".")
        location = Location(table=name, source=given.source or keys.source, database=database)
        return DatasetOutput(self.table(location, node), bool(given.view))

    def _linked(self, datasets: dict[str, Dataset]) -> dict[str, Dataset]:
        """Make a data set that reads another's output read that data set instead."""
        outputs = {name: each.output.table for name, each in datasets.items() if each.output}
        producers: dict[Hashable, str] = {}
        for name, output in outputs.items():
            if (first := producers.setdefault(_identity(output), name)) != name:
                raise self._nodes[name].mistake(f"'{first}' has the same output. Change one.")
        for name, dataset in datasets.items():
            for table, origin in dataset.origins.items():
                if isinstance(origin, Table):
                    dataset.origins[table] = producers.get(_identity(origin), origin)
                    _refuse_glob_over_outputs(origin, outputs.values(), self._nodes[name])
        return datasets


def _id_of(dataset: str, definition: Node) -> str:
    """Make a test's default id, such as `features.unique.customer_id`."""
    column, method = definition.get("column"), definition.get("method")
    key = [str(part.value) for part in node.items()] if (node := definition.get("key")) else []
    is_single = column and isinstance(column.value, str) and "*" not in column.value
    columns = [str(column.value)] if column and is_single else key
    return ".".join([dataset, str(method and method.value), *columns])


def _identity(table: Table) -> Hashable:
    """Return what is the same for all spellings of one table or file."""
    return (table.source, fold_name(str(table))) if table.source else path_of(table)


def _refuse_glob_over_outputs(table: Table, outputs: Iterable[Table], node: Node) -> None:
    """Refuse an input pattern that matches an output, which the next run would read."""
    if table.source is None and "*" in table.name:
        pattern = str(path_of(table))
        for output in (output for output in outputs if output.source is None):
            path = path_of(output)
            is_below = "**" in table.name and fnmatchcase(str(path), pattern.replace("**/", "*"))
            if is_below or path.match(pattern):
                raise node.mistake(f"'{table}' matches the output '{output}'. Write it elsewhere.")
