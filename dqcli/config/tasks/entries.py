"""Expands tasks into their executions, with defaults and overrides merged in."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dqcli.config.reader import NodeReader, check_keys
from dqcli.config.tasks.keys import Execution, Overrides, Task
from dqcli.config.type_hints import keys_of
from dqcli.config.yaml_nodes import MAX_VALUES, Node
from dqcli.model.results import DEFAULT_TAG


class Entry(NamedTuple):
    """One execution of one task, still as YAML nodes."""

    id: str
    tag: str | None
    task: Node
    execution: Node
    definition: Node

    def size(self) -> int:
        parts = (self.definition, self.execution, self.task.get("expect"))
        return sum(part.size() for part in parts if part)


def read_entries(
    tasks: Iterable[Node], defaults: Node | None, reader: NodeReader
) -> Iterator[Entry]:
    """Yield each task's executions. Their total size is limited, as defaults multiply it."""
    values = 0
    for id, task in _tasks(tasks, defaults, reader):
        for entry in _executions(id, task, defaults and defaults.get("execution"), reader):
            if (values := values + entry.size()) > MAX_VALUES:
                raise task.mistake(
                    f"With defaults and executions written out, the tasks have over "
                    f"{MAX_VALUES:,} values. Split the file."
                )
            yield entry


def _tasks(
    tasks: Iterable[Node], defaults: Node | None, reader: NodeReader
) -> Iterator[tuple[str, Node]]:
    if defaults:
        check_keys(defaults, [key for key in keys_of(Task) if key != "id"], "'defaults'")
    lines: dict[str, int] = {}
    for own in tasks:
        check_keys(own, keys_of(Task), "A task")
        task = own.over(defaults)
        if (named := task.get("id")) is None or not (id := reader.text(named, "'id'")).strip():
            raise own.mistake("A task needs the key 'id'.")
        if id in lines:
            raise named.mistake(f"The id '{id}' is repeated from line {lines[id]}. Rename it.")
        lines[id] = named.position.line
        yield id, task


def _executions(id: str, task: Node, default: Node | None, reader: NodeReader) -> Iterator[Entry]:
    if (definition := task.get("definition")) is None:
        raise task.mistake("A task needs the key 'definition'.")
    absent, tags = Node({}, task.position), set()
    for own in (task.get("execution") or absent).items() or [absent]:
        execution = own.over(default if default and isinstance(default.value, dict) else None)
        check_keys(execution, keys_of(Execution), "An execution")
        named = execution.get("tag")
        tag = reader.text(named, "'tag'") if named else None
        if (tag or DEFAULT_TAG) in tags:
            raise execution.mistake(f"Two executions of '{id}' have one tag. Give each its own.")
        tags.add(tag or DEFAULT_TAG)
        yield Entry(id, tag, task, execution, _overridden(definition, execution))


def _overridden(definition: Node, execution: Node) -> Node:
    """Return the definition with the execution's table, column and so on in its place."""
    if not definition.mapping("'definition'"):
        return definition
    overrides = {key: node for key in keys_of(Overrides) if (node := execution.get(key))}
    return Node(overrides, definition.position).over(definition, as_default=False)
