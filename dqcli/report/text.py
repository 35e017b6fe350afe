"""Styled lines of terminal text. Control characters in them are escaped, never acted on."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

import click

from dqcli.model.display import printable
from dqcli.model.results import Result, Status


class NoExpectation(StrEnum):
    """The outcome shown in place of a pass for a test that has no expectations."""

    MEASURED = "measured"

    @property
    def rank(self) -> int:
        return Status.PASS.rank

    @property
    def is_bad(self) -> bool:
        return False


Outcome = Status | NoExpectation

_COLOURS: dict[Outcome, str] = {
    Status.ERROR: "magenta",
    Status.FAIL: "red",
    Status.WARN: "yellow",
    Status.PASS: "green",
}
# The words for each outcome, from the most to the least severe.
OUTCOMES: dict[Outcome, str] = {
    Status.ERROR: "not measured",
    Status.FAIL: "failed",
    Status.WARN: "warned",
    Status.PASS: "passed",
    NoExpectation.MEASURED: "measured with nothing expected",
    Status.SKIP: "skipped",
}


def outcome_of(result: Result) -> Outcome:
    return NoExpectation.MEASURED if result.expects_nothing else result.status


class Span(NamedTuple):
    """A piece of text in one style."""

    text: str
    colour: str | None = None
    bold: bool = False
    dim: bool = False


Line = Sequence[Span | str]
# Lines up what follows a badge.
INDENT = " " * 7


def dim(text: str) -> Span:
    return Span(text, dim=True)


def bold(text: str) -> Span:
    return Span(text, bold=True)


def header(*titles: str) -> Line:
    return [*map(dim, titles)]


def coloured(text: str, status: Outcome) -> Span:
    return Span(text, _COLOURS.get(status), bold=status.is_bad, dim=status is Status.SKIP)


def badge(status: Outcome) -> Span:
    return coloured(status.upper().ljust(5), status)


def totals_line(statuses: Iterable[Outcome], *, error: str = OUTCOMES[Status.ERROR]) -> Line:
    """Count the statuses, as in `1 failed, 12 passed`."""
    counts, words = Counter(statuses), OUTCOMES | {Status.ERROR: error}
    line: list[Span | str] = []
    for status in OUTCOMES:
        if counts[status]:
            line += [", ", coloured(f"{counts[status]:,} {words[status]}", status)]
    return line[1:]


def more_line(left_out: int) -> list[Line]:
    return [[dim(f"... and {left_out:,} more; --verbose shows them all.")]] if left_out > 0 else []


def aligned(rows: Sequence[Line], right: Collection[int] = ()) -> list[Line]:
    """Lay out rows as a table, dropping empty columns. Columns in `right` are right-aligned."""
    table = [[_span(cell) for cell in row] for row in rows]
    widths = [max(_width(cell.text) for cell in column) for column in zip(*table, strict=True)]
    lines: list[Line] = []
    for row in table:
        line: list[Span | str] = []
        for at, (cell, width) in enumerate(zip(row, widths, strict=True)):
            if width:
                gap = " " * (width - _width(cell.text))
                line += [gap, cell, "  "] if at in right else [cell, gap, "  "]
        lines.append(line)
    return lines


def render(lines: Iterable[Line], *, colour: bool = False) -> str:
    def styled(span: Span) -> str:
        if not (colour and span.text and (span.colour or span.bold or span.dim)):
            return span.text
        return click.style(span.text, span.colour, bold=span.bold or None, dim=span.dim or None)

    return "\n".join("".join(styled(_span(part)) for part in line).rstrip() for line in lines)


def _span(part: Span | str) -> Span:
    if isinstance(part, str):
        return Span(printable(part))
    return part._replace(text=printable(part.text))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
