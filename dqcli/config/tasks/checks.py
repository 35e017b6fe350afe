"""Turns one execution of a task into a check for each of its columns."""

from collections.abc import Collection
from typing import Any

from msgspec.structs import replace

from dqcli.checks.check import Check
from dqcli.config.definitions import has_metric, read_expectations, read_methods
from dqcli.config.drift import read_bounds_and_watches
from dqcli.config.filled_variables import filled_variables
from dqcli.config.project import Project
from dqcli.config.reader import NodeReader, build_at
from dqcli.config.tasks.entries import Entry
from dqcli.config.tasks.keys import Execution, Scope
from dqcli.config.type_hints import keys_of
from dqcli.config.yaml_nodes import Node
from dqcli.methods.base import Method
from dqcli.methods.rule import Rule
from dqcli.model.drift import Watch
from dqcli.model.expectations import Bound, Level
from dqcli.model.loads import Load


def read_checks(entry: Entry, tag: str, file: Project, frames: Collection[str]) -> list[Check]:
    """Read an entry's checks. `frames` names the tables that the caller passed."""
    reader = NodeReader(file.reader.variables.having(tag=tag))
    by_column = read_methods(entry.definition, reader, keys_of(Scope))
    method = by_column[0].method
    scope = reader.part(entry.definition, Scope, "A definition")
    execution = reader.part(entry.execution, Execution, "An execution")
    level = entry.task.get("alert")
    alert: Level = reader.read(level, Level, "'alert'") if level else "error"
    load = _load(execution, entry.execution, method)
    expect, watches = _expectations(entry.task.get("expect"), reader, method, load, alert)
    if watches and execution.reporting == "log":
        raise entry.execution.mistake("This test needs its history. Remove 'reporting: log'.")
    table = file.table(scope, entry.definition, frames)
    parent = file.parent(method.parent(), scope, entry.definition, frames)
    # A prepared data set's tests also depend on how it is built.
    nodes = (entry.definition, entry.execution.get("load"), file.root.get("datasets"))
    check = Check(
        id=entry.id,
        method=method,
        table=table,
        expect=expect,
        watches=watches,
        suite=file.suite,
        tag=tag,
        parent=parent,
        load=load,
        by=_segments(scope, entry.definition, method),
        narrowed_to=_narrowed(scope, entry.definition, method),
        alert=alert,
        frequency=execution.frequency,
        is_recorded=execution.reporting == "table",
        accepts_row_policy="accept" in (scope.row_policy, file.setting("row_policy")),
        typed_sql=_typed_sql(entry.definition) if method.user_sql() else "",
        variables=filled_variables(file, nodes, [table.source, parent.source if parent else None]),
        position=entry.task.position,
    )
    return [_on_column(check, *one) for one in by_column]


def _expectations(
    node: Node | None, reader: NodeReader, method: Method, load: Load, alert: Level
) -> tuple[dict[str, tuple[Bound, ...]], tuple[Watch, ...]]:
    """Read `expect`. Any test with SQL also has `invalid`: the rows that it cannot judge."""
    sql = load.condition or method.user_sql()
    if not (node and sql) or method.metric("invalid"):
        return read_bounds_and_watches(node, reader, method, alert)
    own = dict(node.mapping("'expect'"))
    invalid = {"invalid": own.pop("invalid")} if "invalid" in own else {}
    expect, watches = read_bounds_and_watches(replace(node, value=own), reader, method, alert)
    stated = read_expectations(replace(node, value=invalid), reader, Rule(holds=sql), alert)
    return expect | stated, watches


def _on_column(check: Check, method: Method, column: str | None) -> Check:
    if column is not None and "*" in column:
        return replace(check, method=method, open_pattern=column)
    return replace(check, method=method, id=check.id if column is None else f"{check.id}.{column}")


def _typed_sql(definition: Node) -> str:
    """Return the test's SQL before variables are filled in, with its spacing normalized."""
    nodes = filter(None, map(definition.get, ("holds", "query")))
    return " ".join(word for node in nodes for word in str(node.value).split())


def _load(execution: Execution, node: Node, method: Method) -> Load:
    """Read the load, including the shorthands `limit` and `sample`."""
    load = execution.load
    # A limit of 0 and a sample of 1 mean all rows.
    sample = None if execution.sample == 1 else execution.sample
    shorthands: dict[Any, Any] = {"limit": execution.limit or None, "sample": sample}
    for type, size in shorthands.items():
        if size is not None:
            if load.type not in ("full", type):
                raise node.mistake(f"'{type}' clashes with the load '{load.type}'. Keep one.")
            load = replace(load, type=type, size=size)
    given = node.get("load") or node
    if load.type == "full" and not given.get("type") and (load.watermark or load.size):
        types = "'type: latest'" if load.watermark else "'type: limit' or 'type: sample'"
        raise given.mistake(f"This load would take all rows. Add {types}.")
    if load.type == "latest" and not method.is_incremental:
        return Load(condition=load.condition)
    return build_at(given, load.checked)


def _segments(scope: Scope, definition: Node, method: Method) -> tuple[str, ...]:
    node = definition.get("by")
    if node is None or method.has_segments:
        return scope.by
    if not node.is_default:
        raise node.mistake(f"The method '{method.name}' has no segments. Remove 'by'.")
    return ()


def _narrowed(scope: Scope, definition: Node, method: Method) -> tuple[str, ...]:
    """Return the metrics that the key `metrics` selects."""
    node = definition.get("metrics") or definition
    return tuple(metric for metric in scope.metrics if has_metric(metric, node, method))
