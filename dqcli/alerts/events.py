"""What people may need to hear of: the state of one test, or of its agreements."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import accumulate, takewhile
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from dqcli.model.results import Level, Result, Status, titled
from dqcli.store.tables import key_of

_LONGEST_LINE = 300


class Event(Struct, frozen=True):
    """`subject` is what it is about, `content` what was found, and `results` which run found it."""

    subject: str
    title: str
    status: Status
    line: str
    content: str
    results: str
    measured_at: datetime
    recovery: str | None = None

    @property
    def level(self) -> Level | None:
        if not self.status.is_bad:
            return None
        return "warning" if self.status is Status.WARN else "error"


def summary(troubles: Sequence[object], batch: str | None) -> str:
    """As many of a test's troubles as fit in one short line."""
    ends = accumulate(len(str(trouble)) + 3 for trouble in troubles)
    shown = max(1, len(list(takewhile(lambda end: end <= _LONGEST_LINE, ends))))
    line = " | ".join(map(str, troubles[:shown]))
    if len(line) > _LONGEST_LINE:
        line = line[: _LONGEST_LINE - 3] + "..."
    more = f" (and {len(troubles) - shown:,} more)" if len(troubles) > shown else ""
    return f"{line}{more}{'' if batch is None else f' (batch {batch})'}"


def content_key(found: Any, batch: str | None, measured_at: datetime) -> str:
    """Equal findings are one alert within a batch or, without batches, within a UTC day."""
    return key_of(_rounded(found), batch, None if batch else measured_at.date())


def _rounded(found: Any) -> Any:
    """The last digits of a float sum vary from run to run with the order of its threads."""
    if isinstance(found, dict):
        return {name: _rounded(value) for name, value in found.items()}
    if isinstance(found, list | tuple):
        return [_rounded(item) for item in found]
    return f"{found:.9g}" if isinstance(found, float) else found


def expanded(tasks: Iterable[str], events: Mapping[str, Event]) -> Iterator[tuple[str, Event]]:
    """The tasks whose column patterns gave tests, each with one of those tests' events."""
    for task in tasks:
        own = (event for test, event in events.items() if test.startswith(f"{task}."))
        if task not in events and (event := next(own, None)):
            yield task, event


def measured_again(column: Event, subject: str, title: str) -> Event:
    """A pattern whose table is missing alerts under its task's id, which no later result has."""
    recovery = "finds its columns again"
    return replace(column, subject=subject, title=title, status=Status.PASS, recovery=recovery)


def events_of_results(results: Iterable[Result], open_tests: Collection[str] = ()) -> list[Event]:
    """`open_tests` are the tasks that have a column pattern."""
    by_tag: dict[str, dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        if result.status is not Status.SKIP:
            by_tag[result.tag][result.id].append(result)
    events: list[Event] = []
    for tag, by_test in by_tag.items():
        own = {test: _event(segments) for test, segments in by_test.items()}
        events += own.values()
        for task, event in expanded(open_tests, own):
            events.append(measured_again(event, key_of("run", task, tag), titled(task, tag)))
    return events


def _event(segments: list[Result]) -> Event:
    first = segments[0]
    bad = sorted((r for r in segments if r.status.is_bad), key=lambda r: r.status.rank)
    # An age grows from run to run while the data stands still.
    found = [
        (
            r.segment,
            r.status,
            r.error,
            [(f.metric, f.expected) for f in r.findings],
            r.metrics | {"age": 0},
        )
        for r in bad
    ]
    return Event(
        key_of("run", first.id, first.tag),
        titled(first.id, first.tag),
        Status.gravest(result.status for result in segments),
        summary(bad, first.batch),
        content_key(found, first.batch, first.measured_at),
        first.run_id,
        first.measured_at,
    )
