"""The support tables of docs/engines.md. `python -m tests.conformance.support` rewrites them."""

import re
from pathlib import Path

from tests.conformance.engines import ENGINES
from tests.conformance.engines.paper import PAPER
from tests.conformance.gaps import GAPS, cases_in, gaps_of
from tests.conformance.traps import TRAPS

PAGE = Path(__file__).parents[2] / "docs" / "engines.md"
GENERATED = re.compile(r"(?<=<!-- support -->\n).*(?=<!-- /support -->)", re.DOTALL)


def tables():
    lines = ["| Engine | Checked | Cases exact | Refused | Data it cannot hold |"]
    lines.append("| --- | --- | ---: | ---: | ---: |")
    lines += [_row(name, kind) for name, kind in ENGINES.items()]
    lines += [
        f"| {paper.title} | on paper | | | |"
        for name, paper in PAPER.items()
        if name not in ENGINES
    ]
    lines += ["", "| Refused, with an `error` that says so | Where |", "| --- | --- |"]
    for gap in GAPS:
        titles = [ENGINES[name].title for name in gap.engines]
        lines.append(f"| {gap.what} | {', '.join(titles)} |")
    return "\n".join(lines) + "\n"


def _row(name, kind):
    stored = [trap for trap in TRAPS.values() if kind.can_store(trap)]
    run, every = (sum(len(trap.cases) for trap in some) for some in (stored, TRAPS.values()))
    refused = sum(len(cases_in(gap, trap)) for trap in stored for gap in gaps_of(name, trap))
    return f"| {kind.title} | {kind.checked} | {run - refused} | {refused} | {every - run} |"


def page():
    return GENERATED.sub(lambda _: tables(), PAGE.read_text(encoding="utf-8"))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
