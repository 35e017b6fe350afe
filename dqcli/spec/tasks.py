"""A task file, as the checks that a run has to make."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from dqcli.checks import Check, Frequency
from dqcli.checks.masks import Mask
from dqcli.checks.selection import Selection
from dqcli.methods.base import Method
from dqcli.model.agreements import Agreement, Declaration
from dqcli.model.errors import SpecError, suggestion
from dqcli.model.keys import doc
from dqcli.model.loads import Load
from dqcli.model.results import DEFAULT_TAG, Level
from dqcli.model.tables import FileOptions, Table, names_a_file
from dqcli.spec.agreements import Comparison, read_agreements
from dqcli.spec.definitions import is_offered, read_methods
from dqcli.spec.drift import LimitsOverTime, read_over_time
from dqcli.spec.hints import keys_of
from dqcli.spec.nodes import Node
from dqcli.spec.project import Head, Location, Project
from dqcli.spec.reader import Reader, check_keys, placed
from dqcli.spec.variables import UnsetVariable, Variables


class Scope(Location, frozen=True, kw_only=True):
    """The keys of a definition that do not depend on its method."""

    by: Annotated[tuple[str, ...], doc("Columns whose values each get their own result.")] = ()
    metrics: Annotated[tuple[str, ...], doc("Measure only these, and what is expected.")] = ()
    mask: Annotated[bool, doc("Keep the column's values out of all output.")] = False


class Overrides(Struct, frozen=True, kw_only=True):
    source: Annotated[str | None, doc("Replaces the definition's source.")] = None
    database: Annotated[str | None, doc("Replaces the definition's schema.")] = None
    table: Annotated[str | None, doc("Replaces the definition's table.")] = None
    column: Annotated[tuple[str, ...], doc("Replaces the definition's column.")] = ()
    file: Annotated[FileOptions | None, doc("Laid over the definition's file options.")] = None


class Execution(Overrides, frozen=True, kw_only=True):
    """When and on which rows a test runs."""

    tag: Annotated[str | None, doc("The stage of the pipeline, such as raw.")] = None
    load: Annotated[Load, doc("Which rows are measured.")] = Load()
    sample: Annotated[Decimal | None, doc("Short for a sample load.", ge=0, le=1)] = None
    limit: Annotated[int | None, doc("Short for a limit load.", ge=0)] = None
    frequency: Annotated[Frequency | None, doc("How often `--due` runs it.")] = None
    reporting: Annotated[Literal["table", "log"], doc("Where results go.")] = "table"


class Task(Struct, frozen=True, kw_only=True):
    """One test."""

    id: Annotated[str, doc("The test's name, unique in the file.")]
    description: Annotated[str | None, doc("What the test is for.")] = None
    definition: Annotated[Node, doc("What is measured.")]
    execution: Annotated[tuple[Execution, ...], doc("When and on which rows it runs.")] = ()
    expect: Annotated[
        dict[str, tuple[str | LimitsOverTime, ...]] | None, doc("Bounds, by metric.")
    ] = None
    alert: Annotated[Level, doc("The level of bounds that name none.")] = "error"


class TaskFileKeys(Head, frozen=True, kw_only=True):
    """A task file for `dq run`."""

    defaults: Annotated[Node | None, doc("Laid under every task, mapping by mapping.")] = None
    tasks: Annotated[tuple[Task, ...], doc("The tests.")]
    comparisons: Annotated[tuple[Comparison, ...], doc("Agreements between tags.")] = ()


class _Masking(Struct, frozen=True):
    mask: bool = False
    table: str = ""
    column: tuple[str, ...] = ()
    key: tuple[str, ...] = ()
    holds: str = ""
    query: str = ""


class _Entry(NamedTuple):
    """One execution of one task, with defaults and overrides applied, and not yet read."""

    id: str
    tag: str | None
    task: Node
    execution: Node
    definition: Node


class TaskFile(Project):
    body: type[Head] = TaskFileKeys

    def __init__(self, path: Path, variables: Variables, given: Collection[str] = ()) -> None:
        super().__init__(path, variables, self.body)
        self._given = given
        self._read: dict[tuple[str, str | None, str], list[Check]] = {}
        self._entries = list(self._read_entries())
        self.task_ids = dict.fromkeys(entry.id for entry in self._entries)

    def tasks(self) -> list[Node]:
        """The tasks as they are written. Another kind of file may keep them elsewhere."""
        return tasks.items() if (tasks := self.root.get("tasks")) else []

    def agreements(self) -> list[Agreement]:
        return read_agreements(self.root.get("comparisons"), self.reader, list(self.task_ids))

    def declaration(self, tag: str | None = None) -> Declaration:
        tests, open_tests = [], []
        for entry in self._entries:
            try:
                checks = self._checks_of(entry, entry.tag or tag or DEFAULT_TAG)
            except UnsetVariable:
                open_tests.append(entry.id)
                continue
            tests += [check.id for check in checks if not check.open_pattern]
            open_tests += [check.id for check in checks if check.open_pattern]
        return Declaration(
            self.suite,
            str(self.path.absolute()),
            tuple(dict.fromkeys(tests)),
            tuple(dict.fromkeys(open_tests)),
            tuple(self.agreements()),
            tasks=tuple(self.task_ids),
            notifies=self.root.get("notify") is not None,
        )

    def checks(self, tag: str | None, selection: Selection) -> list[Check]:
        """The checks of a run. The others are read too, so that no mistake waits for its day."""
        if not self._entries:
            raise self.root.mistake("The file has no 'tasks'. List at least one test there.")
        self._check_tag(tag)
        has_own = {entry.id for entry in self._entries if entry.tag == tag}
        checks = []
        for entry in self._entries:
            is_stand_in = entry.tag is None and entry.id not in has_own
            if (tag is None or entry.tag == tag or is_stand_in) and selection.may_take(entry.id):
                found = self._checks_of(entry, entry.tag or tag or DEFAULT_TAG)
                checks += [check for check in found if check.open_pattern or selection.takes(check)]
            else:
                with suppress(UnsetVariable):
                    self._checks_of(entry, entry.tag or tag or DEFAULT_TAG)
        return checks

    def masks(self) -> list[Mask]:
        """Every mask in the file, whichever tests run."""
        reader = Reader(self.reader.variables.having(keeps_unset=True, tag=None))
        masks = []
        for entry in (entry for entry in self._entries if entry.definition.get("mask")):
            found = reader.part(entry.definition, _Masking, "A definition")
            source = None if names_a_file(found.table) else "any"
            table = Table(found.table, source, folder=str(self.folder))
            table = Table(found.table) if found.table in self._given else table
            if found.mask:
                masks.append(Mask(table, found.column or found.key, found.holds or found.query))
        return masks

    def _read_entries(self) -> Iterator[_Entry]:
        if defaults := self.root.get("defaults"):
            check_keys(defaults, [key for key in keys_of(Task) if key != "id"], "'defaults'")
        seen: dict[str, Node] = {}
        for own in self.tasks():
            check_keys(own, keys_of(Task), "A task")
            task = own.over(defaults)
            named, definition = task.get("id"), task.get("definition")
            if named is None or definition is None:
                raise own.mistake(f"A task needs the key '{'definition' if named else 'id'}'.")
            id = self.reader.read(named, str, "'id'")
            if (first := seen.setdefault(id, named)) is not named or not id.strip():
                line = first.position.line
                raise named.mistake(
                    f"The id '{id}' is empty or repeated from line {line}. Rename it."
                )
            yield from self._executions(
                id, task, definition, defaults and defaults.get("execution")
            )

    def _executions(
        self, id: str, task: Node, definition: Node, default: Node | None
    ) -> Iterator[_Entry]:
        absent = Node({}, task.position)
        listed = (task.get("execution") or absent).items() or [absent]
        tags = set()
        for own in listed:
            execution = own.over(default if default and isinstance(default.value, dict) else None)
            check_keys(execution, keys_of(Execution), "An execution")
            named = execution.get("tag")
            tag = self.reader.read(named, str, "'tag'") if named else None
            if (tag or DEFAULT_TAG) in tags:
                raise execution.mistake(
                    f"Two executions of '{id}' have one tag. Give each its own."
                )
            tags.add(tag or DEFAULT_TAG)
            overrides = {key: node for key in keys_of(Overrides) if (node := execution.get(key))}
            laid = Node(overrides, definition.position).over(definition, as_default=False)
            yield _Entry(
                id, tag, task, execution, laid if definition.mapping("'definition'") else definition
            )

    def _check_tag(self, tag: str | None) -> None:
        declared = [entry.tag for entry in self._entries if entry.tag]
        if tag is None or not declared or tag in declared:
            return
        known = declared + [tag for agreement in self.agreements() for tag in agreement.tags]
        if tag not in known:
            raise SpecError(f"{self.path} has no tag '{tag}'.{suggestion(tag, known)}")

    def _checks_of(self, entry: _Entry, tag: str) -> list[Check]:
        if (entry.id, entry.tag, tag) not in self._read:
            self._read[entry.id, entry.tag, tag] = self._read_checks(entry, tag)
        return self._read[entry.id, entry.tag, tag]

    def _read_checks(self, entry: _Entry, tag: str) -> list[Check]:
        reader = Reader(self.reader.variables.having(tag=tag))
        applied = read_methods(entry.definition, reader, keys_of(Scope))
        method = applied[0].method
        scope = reader.part(entry.definition, Scope, "A definition")
        execution = reader.part(entry.execution, Execution, "An execution")
        level = entry.task.get("alert")
        alert: Level = reader.read(level, Level, "'alert'") if level else "error"
        expect, watches = read_over_time(entry.task.get("expect"), reader, method, alert)
        if watches and execution.reporting == "log":
            raise entry.execution.mistake("This test needs its history. Remove 'reporting: log'.")
        table = self.table(scope, entry.definition, self._given)
        check = Check(
            id=entry.id,
            method=method,
            table=table,
            expect=expect,
            watches=watches,
            suite=self.suite,
            tag=tag,
            parent=self.parent(method.parent(), scope, entry.definition, self._given),
            load=_load(execution, entry.execution, method),
            by=_segments(scope, entry.definition, method),
            narrowed_to=_narrowed(scope, entry.definition, method),
            alert=alert,
            frequency=execution.frequency,
            is_recorded=execution.reporting == "table",
            typed_sql=_typed_sql(entry.definition) if method.user_sql() else "",
            position=entry.task.position,
        )
        return [_on_column(check, *one) for one in applied]


def _on_column(check: Check, method: Method, column: str | None) -> Check:
    if column is not None and "*" in column:
        return replace(check, method=method, open_pattern=column)
    return replace(check, method=method, id=check.id if column is None else f"{check.id}.{column}")


def _typed_sql(definition: Node) -> str:
    nodes = filter(None, map(definition.get, ("holds", "query")))
    return " ".join(word for node in nodes for word in str(node.value).split())


def _load(execution: Execution, node: Node, method: Method) -> Load:
    load = execution.load
    shorts: dict[Any, Any] = {"limit": execution.limit, "sample": execution.sample}
    for type, size in shorts.items():
        if size is not None and size != (type == "sample"):
            if load.type not in ("full", type):
                raise node.mistake(f"'{type}' clashes with the load '{load.type}'. Keep one.")
            load = replace(load, type=type, size=size)
    given = node.get("load") or node
    if load.type == "full" and not given.get("type") and (load.watermark or load.size):
        types = "'type: latest'" if load.watermark else "'type: limit' or 'type: sample'"
        raise given.mistake(f"This load would take all rows. Add {types}.")
    if load.type == "latest" and not method.is_incremental:
        return Load(condition=load.condition)
    return placed(given, load.checked)


def _segments(scope: Scope, definition: Node, method: Method) -> tuple[str, ...]:
    node = definition.get("by")
    if node is None or method.has_segments:
        return scope.by
    if not node.is_default:
        raise node.mistake(f"The method '{method.name}' has no segments. Remove 'by'.")
    return ()


def _narrowed(scope: Scope, definition: Node, method: Method) -> tuple[str, ...]:
    node = definition.get("metrics") or definition
    return tuple(metric for metric in scope.metrics if is_offered(metric, node, method))
