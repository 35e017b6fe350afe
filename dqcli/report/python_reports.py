"""The reports that the Python API returns. They print as the commands do, and convert to pandas."""

from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING, Any, Self

from msgspec.structs import asdict

from dqcli.model.clean_report import CleanReport
from dqcli.model.compare_report import CompareReport
from dqcli.model.display import printable
from dqcli.model.prepare_report import PrepareReport
from dqcli.model.results import CommandReport, Report
from dqcli.report.clean import clean_lines
from dqcli.report.compare import compare_lines
from dqcli.report.prepare import prepare_lines
from dqcli.report.run import run_lines
from dqcli.report.text import Line, Span, render

if TYPE_CHECKING:
    import pandas as pd

# Legible on both a light and a dark background.
_COLOURS = {"red": "#e5484d", "yellow": "#c08400", "green": "#2f9e63", "magenta": "#b65fd0"}


class PrintableReport(CommandReport):
    """Adds printing, notebook display and `to_pandas` to a command's report."""

    def lines(self) -> Iterable[Line]:
        raise NotImplementedError

    def records(self) -> list[dict[str, Any]]:
        """Return the rows of `to_pandas`."""
        raise NotImplementedError

    @classmethod
    def of(cls, report: CommandReport) -> Self:
        return cls(**asdict(report))

    def to_pandas(self) -> "pd.DataFrame":
        """Return the report as a data frame. Integers keep every digit, even beside NULLs."""
        import pandas as pd

        records = self.records()
        names = dict.fromkeys(name for record in records for name in record)
        return pd.DataFrame({name: _column([r.get(name) for r in records]) for name in names})

    def __bool__(self) -> bool:
        """False where `raise_for_status` would raise, so that `assert report` means something."""
        return self.status not in ("fail", "error")

    def __repr__(self) -> str:
        return render(self._all_lines())

    def _repr_html_(self) -> str:
        text = "\n".join("".join(map(_html, line)).rstrip() for line in self._all_lines())
        return f'<pre style="line-height:1.5;white-space:pre;overflow-x:auto">{text}</pre>'

    def _all_lines(self) -> list[Line]:
        remarks = [*(f"Error: {problem}" for problem in self.problems), *self.notes]
        return [*self.lines(), *([remark] for remark in remarks)]


class PrintableRun(PrintableReport, Report):
    def lines(self) -> Iterable[Line]:
        return run_lines(self)

    def records(self) -> list[dict[str, Any]]:
        """Return a row for each result, with a column for each metric."""
        return [
            {
                "id": result.id,
                "tag": result.tag,
                "segment": result.segment,
                "status": result.status.value,
                "findings": "; ".join(map(str, result.findings)) or None,
                "error": result.error,
                **result.metrics,
            }
            for result in self.results
        ]


class PrintableCompare(PrintableReport, CompareReport):
    def lines(self) -> Iterable[Line]:
        return compare_lines(self, verbose=False, only_bad=False)

    def records(self) -> list[dict[str, Any]]:
        return [row.to_dict() | {"status": row.status.value} for row in self.comparisons]


class PrintableClean(PrintableReport, CleanReport):
    def lines(self) -> Iterable[Line]:
        return clean_lines(self, verbose=False, only_bad=False)

    def records(self) -> list[dict[str, Any]]:
        """Return a row for each quality term of each input."""
        return [{"input": c.input, **asdict(term)} for c in self.cleanings for term in c.terms]


class PrintablePrepare(PrintableReport, PrepareReport):
    def lines(self) -> Iterable[Line]:
        return prepare_lines(self, verbose=False, only_bad=False)

    def records(self) -> list[dict[str, Any]]:
        """Return a row for each data set."""
        return [asdict(outcome) | {"status": outcome.status.value} for outcome in self.datasets]


def _column(values: list[Any]) -> Any:
    import pandas as pd

    present = [value for value in values if value is not None]
    whole = [value for value in present if type(value) is int]
    largest = max(map(abs, whole), default=0)
    if whole and len(whole) == len(present) and largest < 2**63:
        return pd.Series(values, dtype="int64" if len(whole) == len(values) else "Int64")
    return pd.Series(values, dtype=object if largest > 2**53 else None)


def _html(part: Span | str) -> str:
    if isinstance(part, str):
        return escape(printable(part))
    styles = [
        f"color:{_COLOURS[part.colour]}" if part.colour in _COLOURS else "",
        "font-weight:bold" * part.bold,
        "opacity:.65" * part.dim,
    ]
    style = ";".join(filter(None, styles))
    return f'<span style="{style}">{_html(part.text)}</span>' if style else _html(part.text)
