"""Repairs a table in memory, by a search or from a saved plan."""

from msgspec import Struct
from msgspec.structs import replace

from dqcli.commands.clean.array_ops import Ints, ints
from dqcli.commands.clean.data.input import InputTable
from dqcli.commands.clean.data.table_changes import Revision
from dqcli.commands.clean.grouping import index_of
from dqcli.commands.clean.job.column_roles import ColumnRoles
from dqcli.commands.clean.job.context import CleanContext
from dqcli.commands.clean.repairs import CellChange, Plan, apply_plan
from dqcli.commands.clean.scoring.term_specs import Criterion
from dqcli.commands.clean.search.main_loop import assess, search
from dqcli.commands.clean.search.problem import Assessment, OnProgress, RepairProblem
from dqcli.commands.clean.spec.file import CleanSpec
from dqcli.commands.clean.spec.terms import TermSpec
from dqcli.commands.clean.table import TextTable
from dqcli.io.sources.open_sources import Sources
from dqcli.model.tables import column_or_none, find_column


class Repaired(Struct, frozen=True):
    """The repaired table and its quality before and after. `plan` uses input row numbers."""

    revision: Revision
    before: Assessment
    after: Assessment
    plan: Plan = ()
    converged: bool = True
    notes: list[str] = []


def problem_for(context: CleanContext, roles: ColumnRoles, revision: Revision) -> RepairProblem:
    """Assemble the search's input from the spec and the rows that are kept."""
    spec, whole = context.spec, revision.input.as_table(roles.searched, roles.parsed)
    return RepairProblem(
        whole if len(revision.rows) == len(whole) else whole.take(revision.rows),
        [Criterion(term.method, term.weight, _parent(term, context)) for term in roles.terms],
        spec.operators,
        [name for name in roles.key if name in roles.searched],
        [name for name in roles.searched if name not in roles.editable],
        spec.keys.trust,
        _examples(spec, roles, context),
        spec.keys.search,
    )


def repair_by_search(problem: RepairProblem, revision: Revision, progress: OnProgress) -> Repaired:
    found, rows = search(problem, progress), revision.rows
    plan = [r if r.row is None else replace(r, row=int(rows[r.row])) for r in found.plan]
    revision = _with_changes(revision, found.changes)
    return Repaired(revision, found.before, found.after, plan, found.converged, found.notes)


def repair_by_plan(problem: RepairProblem, revision: Revision, plan: Plan) -> Repaired:
    cleaned, changes = apply_plan(problem.table, _among(plan, revision.rows))
    before, after = assess(problem), assess(replace(problem, table=cleaned))
    return Repaired(_with_changes(revision, changes), before, after)


def _with_changes(revision: Revision, changes: list[CellChange]) -> Revision:
    """Add changes that are numbered by the kept rows, renumbering them by the input's."""
    if len(revision.rows) < revision.input.count:
        changes = [replace(change, row=int(revision.rows[change.row])) for change in changes]
    return replace(revision, changes=changes)


def _among(plan: Plan, rows: Ints) -> Plan:
    """Renumber a plan's rows for a table that has only these of the input's rows."""
    found = index_of(rows, ints([repair.row or 0 for repair in plan])).tolist()
    return [
        repair if repair.row is None else replace(repair, row=row)
        for repair, row in zip(plan, found, strict=True)
        if repair.row is None or row >= 0
    ]


def _parent(term: TermSpec, sources: Sources) -> TextTable | None:
    """Load the columns that a `reference` term refers to."""
    if (parent := term.method.parent()) is None or term.check.parent is None:
        return None
    table = sources.table(term.check.parent)
    columns = [find_column(name, table.names) for name in parent.column]
    return InputTable(table, columns).as_table(columns)


def _examples(spec: CleanSpec, roles: ColumnRoles, sources: Sources) -> TextTable | None:
    """Load the verified rows, under the input's column names."""
    if spec.examples is None:
        return None
    table = sources.table(spec.examples)
    own = {name: find_column(name, table.names) for name in roles.key}
    own |= {name: its for name in roles.searched if (its := column_or_none(name, table.names))}
    texts = InputTable(table, list(own.values())).texts
    return TextTable.from_lists({name: texts[its].to_pylist() for name, its in own.items()})
