"""The report of `dq prepare` as text and JUnit cases: data sets, tests and what was published."""

from collections.abc import Iterator

from dqcli.model.display import plural
from dqcli.model.prepare_report import DatasetOutcome, Join, PrepareReport
from dqcli.model.results import Status
from dqcli.report.junit import JUnitCase
from dqcli.report.run import dry_run_lines, run_cases, run_lines
from dqcli.report.text import INDENT, Line, badge, bold, dim


def prepare_lines(report: PrepareReport, *, verbose: bool, only_bad: bool) -> Iterator[Line]:
    if report.is_dry_run:
        yield from dry_run_lines(report)
        for outcome in (outcome for outcome in report.datasets if outcome.status.is_bad):
            yield ["-- ", badge(outcome.status), " ", str(outcome)]
        return
    for outcome in report.datasets:
        if outcome.status.is_bad or not only_bad:
            yield [badge(outcome.status), "  ", bold(outcome.name), "  ", _size_text(outcome)]
            yield from ([INDENT, text] for text in _problems(outcome))
            yield from ((INDENT, dim(text)) for text in _remarks(outcome))
    yield []
    if report.results:
        *lines, _totals = run_lines(report, verbose=verbose, only_bad=only_bad)
        yield from lines
    yield [_conclusion(report), dim(f" in {report.seconds:.2f}s")]


def prepare_cases(report: PrepareReport) -> Iterator[JUnitCase]:
    for outcome in report.datasets:
        messages = _problems(outcome) + _remarks(outcome)
        yield JUnitCase(report.suite, outcome.name, outcome.status, messages)
    yield from run_cases(report)


def outcome_text(outcome: DatasetOutcome) -> str:
    return "; ".join([_size_text(outcome), *_problems(outcome), *_remarks(outcome)])


def _size_text(outcome: DatasetOutcome) -> str:
    if not outcome.columns:
        return "not built"
    rows = "" if outcome.rows is None else f"{plural(outcome.rows, 'row')}, "
    stored = f" -> {outcome.kind} {outcome.output}" if outcome.published else ""
    return f"{rows}{plural(len(outcome.columns), 'column')}{stored}"


def _problems(outcome: DatasetOutcome) -> list[str]:
    return [*filter(None, [outcome.error]), *outcome.warnings]


def _remarks(outcome: DatasetOutcome) -> list[str]:
    return [*(_join(j) for j in outcome.joins if j.unmatched or j.unused), *outcome.notes]


def _join(join: Join) -> str:
    return (
        f"unmatched in step {join.step}: {plural(join.unmatched, 'row')} here "
        f"({plural(join.unmatched_keys, 'key')}), {plural(join.unused, 'row')} of {join.table}"
    )


def _conclusion(report: PrepareReport) -> str:
    if published := sum(outcome.published for outcome in report.datasets):
        return f"{plural(published, 'output')} published"
    is_stopped = report.status is Status.ERROR or any(o.error for o in report.datasets)
    return "Stopped, and published nothing," if is_stopped else "Done"
