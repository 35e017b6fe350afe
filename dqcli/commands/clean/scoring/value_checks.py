"""Evaluates a method's own tallies on single texts, so that cleaning accepts what `dq run` does."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, cast

from dqcli.aggregates.tallies import Orphans, Tally
from dqcli.arrays.base import COMPARISONS, Array, Comparison
from dqcli.commands.clean.scoring.term_specs import Criterion
from dqcli.commands.clean.table import TextColumn, TextTable
from dqcli.methods.base import NOT_ALL_NULL, ZERO, Method, Subject
from dqcli.model.errors import MeasureError
from dqcli.model.values import utc
from dqcli.sql.columns import Column, ReadAs, TableSchema
from dqcli.sql.regex.matching import matcher

Test = Callable[[Any], object]


def violation_metrics(method: Method) -> list[str]:
    """Return the metrics that count a method's violating rows: those that it expects to be 0."""
    return [metric for metric, bound in method.implied().items() if bound == ZERO]


def violation_tallies(criterion: Criterion, table: TextTable) -> list[Tally]:
    """Return the tallies behind those metrics. Raise if one does not judge each row by itself."""
    method, parent = criterion.method, criterion.parent
    subject = Subject(_shape(table), None if parent is None else _shape(parent))
    aggregates, tallies = method.aggregates(subject), []
    for metric, bound in method.implied().items():
        for role in () if metric in NOT_ALL_NULL else method.default_metrics()[metric].needs:
            tally = aggregates[role]
            if bound != ZERO or not isinstance(tally, Tally) or tally.needs_groups:
                problem = f"'{method.name}' cannot be a quality term, as it judges no single row."
                raise MeasureError(f"{problem} Use it in a task file on the cleaned table.")
            tallies.append(tally)
    return tallies


def acceptance_test(tallies: Sequence[Tally], column: TextColumn, parent: TextTable | None) -> Test:
    """Return a test that a text offends no tally. Each must have an array form, or be `Orphans`."""
    tests: dict[ReadAs, list[Test]] = defaultdict(list)
    for tally in tallies:
        (field,) = tally.fields
        if isinstance(tally, Orphans) and parent is not None:
            its, reading = parent[tally.parent_fields[0].column], tally.parent_fields[0].reading
            known = map(its.format.reader(reading), its.vocabulary.texts[1:])
            offenders = _Filter(field.reading).unlisted([v for v in known if v is not None])
        else:
            offenders = tally.array_offenders(_Filter(field.reading))
        tests[field.reading].append(cast(_Filter, offenders).test)
    readers = [(column.format.reader(reading), own) for reading, own in tests.items()]

    def accepts(text: str) -> bool:
        for read, own in readers:
            value = read(text)
            for offends in own:
                if offends(value):
                    return False
        return True

    return accepts


class _Filter(Array):
    """An array without values, which records as `test` the filter that a tally applies to it."""

    def __init__(self, reading: ReadAs, test: Test = bool, *, of_length: bool = False) -> None:
        self._reading, self.test, self._of_length = reading, test, of_length

    def lengths(self) -> Array:
        return _Filter(self._reading, of_length=True)

    def beyond(self, comparison: Comparison, limit: Any) -> Array:
        compare = COMPARISONS[comparison]
        if limit is None:
            return self._where(lambda _: False)
        if self._of_length:
            return self._where(lambda text: compare(len(text), limit))
        limit = utc(limit) if self._reading is ReadAs.TIME else limit
        return self._where(lambda value: value is not None and compare(value, limit))

    def unlisted(self, allowed: Sequence[str]) -> Array:
        listed = set(allowed)
        return self._where(lambda text: text not in listed)

    def mismatching(self, pattern: str) -> Array:
        matches = matcher(pattern)
        return self._where(lambda text: not matches(text))

    def unreadable(self) -> Array:
        return self._where(lambda value: value is None)

    def _where(self, test: Test) -> Array:
        return _Filter(self._reading, test)


def _shape(table: TextTable) -> Any:
    return TableSchema(Column(column.name, column.format.stored) for column in table)
