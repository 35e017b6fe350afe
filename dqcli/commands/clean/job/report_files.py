"""Writes the report files: the change log, the quarantine and the plan."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

from dqcli.commands.clean.array_ops import ints
from dqcli.commands.clean.data.arrow_types import arrow_ints
from dqcli.commands.clean.data.input import InputTable
from dqcli.commands.clean.data.table_changes import Revision
from dqcli.commands.clean.job.column_roles import ColumnRoles
from dqcli.commands.clean.job.measurement import Rejects
from dqcli.commands.clean.job.redaction import redact_changes, redact_plan
from dqcli.commands.clean.repairs import Plan
from dqcli.commands.clean.spec.plan_file import PlanOrigin, SavedPlan, plan_lines
from dqcli.commands.clean.table import Cell
from dqcli.io.formats.base import Rows, WriteOptions
from dqcli.io.formats.registry import format_of
from dqcli.model.results import MASK
from dqcli.model.tables import fold_name


def write_changes(revision: Revision, roles: ColumnRoles, draft: BinaryIO, path: Path) -> None:
    changes = redact_changes(revision.changes, roles)
    columns = {"row": _labels(revision, roles, [change.row for change in changes])}
    for field in ("column", "old", "new", "operator", "reason"):
        columns[field] = [getattr(change, field) for change in changes]
    _write(columns, draft, path)


def write_quarantine(
    revision: Revision, roles: ColumnRoles, rejects: Rejects, draft: BinaryIO, path: Path
) -> None:
    """Write the rejected rows as repaired, each with its reason and input row number."""
    rows = sorted(rejects)
    rejected = revision.keeping(ints(rows))
    columns = {name: rejected.texts(name).to_pylist() for name in revision.input.names}
    for name in roles.masked:
        columns[name] = [cell and MASK for cell in columns[name]]
    columns = {roles.display_names[name]: cells for name, cells in columns.items()}
    added = {"reason": ["; ".join(rejects[row].values()) for row in rows]}
    added |= {"row": [str(row + 1) for row in rows]} if revision.input.file else {}
    for name, cells in added.items():
        while name in map(fold_name, columns):
            name = f"dq_{name}"
        columns[name] = cells
    _write(columns, draft, path)


def write_plan(input: InputTable, roles: ColumnRoles, plan: Plan, draft: BinaryIO) -> None:
    origin = PlanOrigin(input.count, input.fingerprint(roles.fingerprinted))
    repairs = redact_plan(plan, roles)
    saved = SavedPlan(repairs, origin, withheld=len(plan) - len(repairs))
    draft.writelines(line.encode() for line in plan_lines(saved))


def _labels(revision: Revision, roles: ColumnRoles, rows: Sequence[int]) -> list[Cell]:
    """Label rows by their key, or else by their number from 1."""
    if not roles.key or not roles.masked.isdisjoint(roles.key):
        return [str(row + 1) for row in rows]
    parts = (revision.input.texts[name].take(arrow_ints(rows)).to_pylist() for name in roles.key)
    return [", ".join(cell or "" for cell in key) for key in zip(*parts, strict=True)]


def _write(columns: Mapping[str, Iterable[Cell]], draft: BinaryIO, path: Path) -> None:
    """Write a report. In delimited text, escape cells that a spreadsheet would run as formulas."""
    rows = Rows(list(columns), zip(*columns.values(), strict=True))
    format_of(path.name).write(rows, draft, WriteOptions(path, escape_formulas=True))
