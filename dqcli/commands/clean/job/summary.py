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
from dqcli.commands.clean.job.redaction import redact_changes
from dqcli.commands.clean.repairs import CellChange
from dqcli.commands.clean.spec.file import CleanSpec
from dqcli.commands.clean.spec.keys import CleanKeys
from dqcli.config.filled_variables import filled_variables
from dqcli.model.clean_report import Cleaning, CommonRepair, Quality, TermFigure
from dqcli.model.definition_hash import Definition
from dqcli.model.results import DEFAULT_TAG, Finding, Result, Status

_ID = "quality"
_COUNTS = ("changed", "quarantined", "duplicates", "kept")
_MOST_REPAIRS = 50


def fill_in(cleaning: Cleaning, repaired: Repaired, roles: ColumnRoles, rejects: Rejects) -> None:
    """Set the counts and quality figures of a cleaning."""
    revision, before, after = repaired.revision, repaired.before, repaired.after
    by_term = Counter(term for reasons in rejects.values() for term in reasons)
    by_column = Counter(change.column for change in revision.changes)
    cleaning.rows = revision.input.count
    cleaning.kept = len(revision.rows) - len(rejects)
    cleaning.changed = len(revision.changes)
    cleaning.quarantined = len(rejects)
    cleaning.duplicates = cleaning.rows - len(revision.rows)
    cleaning.quality, cleaning.converged = Quality(before.total, after.total), repaired.converged
    cleaning.columns = {roles.display_names[n]: by_column[n] for n in roles.names if by_column[n]}
    cleaning.repairs = _commonest(redact_changes(revision.changes, roles))
    cleaning.terms = []
    for term, old, new in zip(roles.terms, before.terms, after.terms, strict=True):
        changed = sum(by_column[name] for name in term.subjects_in(roles.names))
        cleaning.terms.append(TermFigure(term.check.id, old, new, changed, by_term[term.check.id]))


def _commonest(changes: list[CellChange]) -> list[CommonRepair]:
    counts = Counter((change.column, change.old, change.new) for change in changes)
    reasons = {(c.column, c.old, c.new): c.reason for c in reversed(changes)}
    return [CommonRepair(*key, n, reasons[key]) for key, n in counts.most_common(_MOST_REPAIRS)]


def _broken_guards(cleaning: Cleaning, keys: CleanKeys) -> Iterator[Finding]:
    rows = cleaning.rows - cleaning.duplicates

    def at_most(share: Decimal, key: str) -> str:
        return f"at most {int(share * rows):,} ({key}: {(share * 100).normalize():f}% of {rows:,})"

    for column, cells in cleaning.columns.items():
        if keys.max_changes is not None and cells > keys.max_changes * rows:
            expected = at_most(keys.max_changes, "max_changes")
            yield Finding("changed", cells, expected, "error", [column])
    if cleaning.quarantined > keys.max_quarantined * rows:
        expected = at_most(keys.max_quarantined, "max_quarantined")
        terms = [term.id for term in cleaning.terms if term.quarantined]
        yield Finding("quarantined", cleaning.quarantined, expected, "error", terms)
    if not cleaning.kept:
        yield Finding("kept", 0, "above 0: an empty output is not published", "error")


def quality_results(cleaning: Cleaning, spec: CleanSpec, options: CleanOptions) -> list[Result]:
    """Return one result for the whole cleaning, with its guards' findings, then one per term."""
    findings = list(_broken_guards(cleaning, spec.keys))
    counts = {name: getattr(cleaning, name) for name in _COUNTS}
    metrics = {"count": cleaning.rows, **asdict(cleaning.quality), **counts}
    whole = new_result(cleaning, spec, options, metrics=metrics, findings=findings)
    whole.status = Status.of(finding.alert for finding in findings)
    results = [whole]
    for term in cleaning.terms:
        metrics = {"before": term.before, "after": term.after}
        results.append(new_result(cleaning, spec, options, f"{_ID}.{term.id}", metrics=metrics))
    return results


def new_result(
    cleaning: Cleaning, spec: CleanSpec, options: CleanOptions, id: str = _ID, **fields: Any
) -> Result:
    """Return a passing result about a cleaning."""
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
        status=Status.PASS,
        **fields,
    )
