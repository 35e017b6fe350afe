"""Lines of styled text. Whatever a span holds is shown as text, never acted on."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

import click

from dqcli.model.display import printable
from dqcli.model.results import Result, Status


class Unjudged(StrEnum):
    """What people are shown in place of a pass, where nothing was expected."""

    MEASURED = "measured"

    @property
    def rank(self) -> int:
        return Status.PASS.rank

    @property
    def is_bad(self) -> bool:
        return False


Outcome = Status | Unjudged

_COLOURS: dict[Outcome, str] = {
    Status.ERROR: "magenta",
    Status.FAIL: "red",
    Status.WARN: "yellow",
    Status.PASS: "green",
}
# From the gravest to the mildest.
OUTCOMES: dict[Outcome, str] = {
    Status.ERROR: "not measured",
    Status.FAIL: "failed",
    Status.WARN: "warned",
    Status.PASS: "passed",
    Unjudged.MEASURED: "measured with nothing expected",
    Status.SKIP: "skipped",
}


def outcome_of(result: Result) -> Outcome:
    return Unjudged.MEASURED if result.expects_nothing else result.status


class Span(NamedTuple):
    text: str
    colour: str | None = None
    bold: bool = False
    dim: bool = False


Line = Sequence[Span | str]


def dim(text: str) -> Span:
    return Span(text, dim=True)


def bold(text: str) -> Span:
    return Span(text, bold=True)


def coloured(text: str, status: Outcome) -> Span:
    return Span(text, _COLOURS.get(status), bold=status.is_bad, dim=status is Status.SKIP)


def badge(status: Outcome) -> Span:
    return coloured(status.upper().ljust(5), status)


def tally_line(
    statuses: Iterable[Outcome], *, error: str = OUTCOMES[Status.ERROR]
) -> list[Span | str]:
    """Such as `1 failed, 12 passed`."""
    counts, words = Counter(statuses), OUTCOMES | {Status.ERROR: error}
    spans = [coloured(f"{counts[s]:,} {words[s]}", s) for s in OUTCOMES if counts[s]]
    return [part for span in spans for part in (", ", span)][1:]


def more_line(left_out: int) -> list[Line]:
    return [[dim(f"... and {left_out:,} more; --verbose shows them all.")]] if left_out > 0 else []


def aligned(rows: Sequence[Line], right: Collection[int] = ()) -> list[Line]:
    """Rows of cells as columns, without the columns that are empty. `right` are set flush right."""
    table = [[_span(cell) for cell in row] for row in rows]
    widths = [max(_width(cell.text) for cell in column) for column in zip(*table, strict=True)]
    lines: list[Line] = []
    for row in table:
        line: list[Span | str] = []
        for at, (cell, width) in enumerate(zip(row, widths, strict=True)):
            gap = " " * (width - _width(cell.text))
            line += [] if not width else [gap, cell, "  "] if at in right else [cell, gap, "  "]
        lines.append(line)
    return lines


def render(lines: Iterable[Line], *, colour: bool = False) -> str:
    def written(span: Span) -> str:
        if not (colour and span.text and any(span[1:])):
            return span.text
        return click.style(span.text, span.colour, bold=span.bold or None, dim=span.dim or None)

    return "\n".join("".join(written(_span(part)) for part in line).rstrip() for line in lines)


def _span(part: Span | str) -> Span:
    return (
        Span(printable(part)) if isinstance(part, str) else part._replace(text=printable(part.text))
    )


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
