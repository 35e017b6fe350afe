"""Events: the state in which a command found one test, or that test's agreements."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import accumulate

from msgspec import Struct
from msgspec.structs import replace

from dqcli.checks.selection import task_of
from dqcli.model.definition_hash import digest
from dqcli.model.display import shortened
from dqcli.model.expectations import Level
from dqcli.model.results import MASK, Result, Segment, Status, segment_key, title_of
from dqcli.model.values import current_time
from dqcli.store.tables import key_of, subject_key

_LONGEST_LINE = 300


class Event(Struct, frozen=True, kw_only=True):
    """The state of one subject, such as a test under a tag, in one batch.

    `findings` are keys from `finding_keys`. `scope` is from `scope_of`, and `results` identifies
    the run. `seen_at` is the time of the command that reports it.
    """

    subject: str
    title: str
    status: Status
    batch: str | None = None
    text: str = ""
    findings: frozenset[str] = frozenset()
    scope: str = ""
    results: str
    measured_at: datetime
    seen_at: datetime
    recovery: str | None = None

    @property
    def level(self) -> Level | None:
        if not self.status.is_bad:
            return None
        return "warning" if self.status is Status.WARN else "error"

    @property
    def line(self) -> str:
        return self.text + self._batch_note

    @property
    def recovery_line(self) -> str:
        state = self.recovery or ("now only warns" if self.level else "passes again")
        return f"{self.title} recovered: it {state}{self._batch_note}."

    @property
    def _batch_note(self) -> str:
        return "" if self.batch is None else f" (batch {self.batch})"


def finding_keys(segment: Segment, metric: str, expectation: object, level: str) -> set[str]:
    """The identity of a finding. An error includes its warning, so that easing is no news."""
    # A masked segment's label is its rank, which moves with the other segments.
    unranked = re.sub(r'"\*{3}\d+"', MASK, segment_key(segment) or "")
    return {key_of(unranked, metric, expectation, each) for each in (level, "warning")}


def numbered(keys: Iterable[str]) -> frozenset[str]:
    """Number the repeats of a finding, so that one more masked segment with it is news."""
    return frozenset(
        f"{key}{n or ''}" for key, count in Counter(keys).items() for n in range(count)
    )


def scope_of(results: Sequence[Result], batch: str | None) -> str:
    """Return `NAMES:VALUES`, digests of the variables that decided what was measured.

    Where the definition is not known, as for a cleaning, the batch counts among the values.
    """
    definitions = [result.definition for result in results]
    is_known = definitions and all(each.scope and each.variable_names for each in definitions)
    names = [each.variable_names for each in definitions]
    values = [each.variable_values for each in definitions], None if is_known else batch
    return f"{digest(names)}:{digest(values)}"


def summary(lines: Sequence[str]) -> str:
    """Join as many of these lines as fit in one short line, and count the rest."""
    ends = accumulate(len(line) + len(" | ") for line in lines)
    shown = max(1, sum(end <= _LONGEST_LINE for end in ends))
    joined = shortened(" | ".join(lines[:shown]), _LONGEST_LINE)
    return joined + (f" (and {len(lines) - shown:,} more)" if len(lines) > shown else "")


def pattern_recoveries(tasks: Collection[str], events: Mapping[str, Event]) -> dict[str, Event]:
    """A pass for each of these tasks whose column pattern gave tests. `events` are by test id.

    With its table missing, such a task alerts under its own id, which no later result has. The
    pass is made from the event of the task's first test, and still has its subject and title.
    """
    passes: dict[str, Event] = {}
    for test, event in events.items():
        task = task_of(test, tasks)
        if task is not None and task not in events and task not in passes:
            passes[task] = replace(event, status=Status.PASS, recovery="finds its columns again")
    return passes


def events_of_results(results: Iterable[Result], open_tests: Collection[str] = ()) -> list[Event]:
    """An event for each test that was not skipped. `open_tests` are tasks with a column pattern."""
    # `dq clean` makes a batch of each new file.
    groups: dict[tuple[str, str | None], dict[str, list[Result]]] = defaultdict(dict)
    for result in results:
        if result.status is not Status.SKIP:
            groups[result.tag, result.batch].setdefault(result.id, []).append(result)
    events: list[Event] = []
    for (tag, _), by_test in groups.items():
        of_tests = {test: _event(segments) for test, segments in by_test.items()}
        events += of_tests.values()
        for task, event in pattern_recoveries(open_tests, of_tests).items():
            events.append(replace(event, subject=subject_key(task, tag), title=title_of(task, tag)))
    return events


def _event(segments: list[Result]) -> Event:
    first = segments[0]
    bad = sorted((r for r in segments if r.status.is_bad), key=lambda r: r.status.rank)
    return Event(
        subject=subject_key(first.id, first.tag),
        title=title_of(first.id, first.tag),
        status=Status.worst(result.status for result in segments),
        batch=first.batch,
        text=summary([_line(result) for result in bad]),
        findings=numbered(key for result in bad for key in _findings(result)),
        scope=scope_of([first], first.batch),
        results=first.run_id,
        measured_at=first.measured_at,
        seen_at=first.measured_at,
    )


def _line(result: Result) -> str:
    """Describe a result. Its error quotes no data, whether or not its table is masked."""
    redacted = result.redacted_error or "It could not be measured. See dq history."
    return str(replace(result, error=result.error and redacted))


def _findings(result: Result) -> Iterator[str]:
    if result.error:
        yield key_of(segment_key(result.segment), "error")
    for finding in result.findings:
        # Only a bound from the task file is the same each time: a band moves with the history.
        bounds = result.bounds.get(finding.metric, ())
        is_fixed = any(b.wording(finding.metric) == finding.expected for b in bounds if not b.basis)
        columns = finding.columns if is_fixed or result.method == "clean" else []
        for column in columns or [""]:
            expectation = (finding.expected if is_fixed else None, column)
            yield from finding_keys(result.segment, finding.metric, expectation, finding.alert)


def problems_event(
    name: str,
    problems: Sequence[str],
    batch: str | None,
    now: datetime,
    variables: tuple[str, str] = ("", ""),
) -> Event:
    """The state of a command or a data set: what kept it from completing, if anything."""
    return Event(
        subject=key_of("problems", name),
        title=name,
        status=Status.FAIL if problems else Status.PASS,
        batch=batch,
        text=summary(problems),
        scope=f"{variables[0]}:{digest((variables[1], batch))}",
        findings=frozenset(key_of(re.sub(r"[\d,.]+", "", text)) for text in problems),
        results=key_of(current_time()),
        measured_at=now,
        seen_at=now,
        recovery="completes again",
    )
