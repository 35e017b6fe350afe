"""Summarizes a cleaning, checks its guards, and builds the results for the store."""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from msgspec.structs import asdict

from dqcli.commands.clean.job.column_roles import ColumnRoles
from dqcli.commands.clean.job.measurement import Rejects
from dqcli.commands.clean.job.memory_repair import Repaired
from dqcli.commands.clean.job.options import CleanOptions
from dqcli.commands.clean.job.replay_filter import WITHHELD
from dqcli.commands.clean.repairs import CellChange
from dqcli.commands.clean.spec.file import CleanSpec
from dqcli.commands.clean.spec.keys import CleanKeys
from dqcli.config.filled_variables import filled_variables
from dqcli.model.clean_report import Cleaning, CommonRepair, TermFigure
from dqcli.model.definition_hash import Definition
from dqcli.model.results import DEFAULT_TAG, MASK, Finding, Result, Status

QUALITY = "quality"
_MOST_REPAIRS = 50


def shown(change: CellChange, roles: ColumnRoles) -> CellChange:
    """Redact a change. Its reason may quote any searched column, so a mask withholds it."""
    if roles.masked.isdisjoint(roles.searched):
        return change
    old, new = change.old, change.new
    if change.column in roles.masked:
        old, new = old and MASK, new and MASK
    return CellChange(change.row, roles.shown[change.column], old, new, change.operator, WITHHELD)


def fill_in(cleaning: Cleaning, repaired: Repaired, roles: ColumnRoles, rejects: Rejects) -> None:
    revision = repaired.revision
    by_term = Counter(term for reasons in rejects.values() for term in reasons)
    by_column = Counter(change.column for change in revision.changes)
    cleaning.rows = revision.input.count
    cleaning.kept = len(revision.rows) - len(rejects)
    cleaning.changed = len(revision.changes)
    cleaning.quarantined = len(rejects)
    cleaning.duplicates = cleaning.rows - len(revision.rows)
    cleaning.quality, cleaning.converged = repaired.quality, repaired.converged
    cleaning.columns = {
        roles.shown[name]: by_column[name] for name in revision.input.names if by_column[name]
    }
    cleaning.repairs = _commonest(revision.changes, roles)
    cleaning.terms = [
        TermFigure(
            term.check.id,
            figure.before,
            figure.after,
            sum(by_column[name] for name in term.subjects_in(revision.input.names)),
            by_term[term.check.id],
        )
        for term, figure in zip(roles.terms, repaired.terms, strict=True)
    ]


def _commonest(changes: list[CellChange], roles: ColumnRoles) -> list[CommonRepair]:
    if roles.masked:
        changes = [shown(change, roles) for change in changes]
    counts = Counter((change.column, change.old, change.new) for change in changes)
    reasons = {(c.column, c.old, c.new): c.reason for c in reversed(changes)}
    return [CommonRepair(*key, n, reasons[key]) for key, n in counts.most_common(_MOST_REPAIRS)]


def broken_guards(cleaning: Cleaning, keys: CleanKeys) -> Iterator[Finding]:
    rows = cleaning.rows - cleaning.duplicates

    def most(share: Decimal, key: str) -> str:
        return f"at most {int(share * rows):,} ({key}: {(share * 100).normalize():f}% of {rows:,})"

    for column, cells in cleaning.columns.items():
        if keys.max_changes is not None and cells > keys.max_changes * rows:
            expected = most(keys.max_changes, "max_changes")
            yield Finding("changed", cells, expected, "error", [column])
    if cleaning.quarantined > keys.max_quarantined * rows:
        expected = most(keys.max_quarantined, "max_quarantined")
        terms = [term.id for term in cleaning.terms if term.quarantined]
        yield Finding("quarantined", cleaning.quarantined, expected, "error", terms)
    if not cleaning.kept:
        yield Finding("kept", 0, "above 0: an empty output is not published", "error")


def figure_results(cleaning: Cleaning, spec: CleanSpec, options: CleanOptions) -> list[Result]:
    """Return one result for the whole cleaning, with its guards' findings, then one per term."""
    findings = list(broken_guards(cleaning, spec.keys))
    counts = {name: getattr(cleaning, name) for name in ("changed", "quarantined", "duplicates")}
    metrics = {"count": cleaning.rows, **asdict(cleaning.quality), **counts, "kept": cleaning.kept}
    status = Status.of(finding.alert for finding in findings)
    return [
        result(cleaning, spec, options, status=status, metrics=metrics, findings=findings),
        *(
            result(cleaning, spec, options, f"{QUALITY}.{term.id}", metrics=_before_and_after(term))
            for term in cleaning.terms
        ),
    ]


def _before_and_after(term: TermFigure) -> dict[str, float]:
    return {"before": term.before, "after": term.after}


def result(
    cleaning: Cleaning, spec: CleanSpec, options: CleanOptions, id: str = QUALITY, **more: Any
) -> Result:
    names, values = filled_variables(spec, [spec.root.get("input")], [spec.input.source])
    return Result(
        run_id=options.run_id,
        suite=spec.suite,
        id=id,
        tag=options.tag or DEFAULT_TAG,
        batch=options.batch,
        measured_at=options.now,
        subject=f"cleaning of {cleaning.input}",
        method="clean",
        definition=Definition(variable_names=names, variable_values=values),
        status=more.pop("status", Status.PASS),
        **more,
    )
