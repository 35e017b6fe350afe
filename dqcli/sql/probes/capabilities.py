"""Checks that an engine without conformance tests computes each expression correctly.

The first time a dialect's method is needed, it is run on constants whose answers are known. If the
engine fails, the tests that need the method end in `error` rather than in a wrong answer.
"""

import hashlib
from collections.abc import Callable, Iterator
from copy import copy
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec.structs import replace

from dqcli.model.errors import MeasureError, Unreachable, inexact_error
from dqcli.model.kinds import Kind
from dqcli.model.values import text_of
from dqcli.sql.columns import ColumnType
from dqcli.sql.dialects.base import Dialect
from dqcli.sql.elements import Expr, Fetch, flag, float_divide, parameter, raw_sql, sql_string

# Each is an expression, its type and the right answer.
Samples = Iterator[tuple[Expr, ColumnType, Any]]

_INTEGER, _FLOAT, _TEXT = map(ColumnType, (Kind.INTEGER, Kind.FLOAT, Kind.TEXT))
_DATE, _TIMESTAMP = ColumnType(Kind.DATE), ColumnType(Kind.TIMESTAMP)
_MOMENT = datetime(2026, 7, 1, 2, 30, 0, 123_450, UTC)
_WORDS = "Aé😀 "


def _lengths(dialect: Dialect) -> Samples:
    yield dialect.length(parameter(_WORDS)), _INTEGER, len(_WORDS)


def _empty_extremes(dialect: Dialect) -> Samples:
    (one,) = sa.select(raw_sql(1).label("dq_one")).subquery().c
    lowest, _ = dialect.extremes(one)
    yield sa.select(lowest).where(one == raw_sql(0)).scalar_subquery(), _INTEGER, None


def _digests(dialect: Dialect) -> Samples:
    digest = hashlib.md5(f"{_WORDS}|a".encode(), usedforsecurity=False).hexdigest()
    yield dialect.md5(dialect.concat([parameter(_WORDS), parameter("a")], "|")), _TEXT, digest
    yield dialect.md5(sql_string("")), _TEXT, hashlib.md5(usedforsecurity=False).hexdigest()


def _matches(dialect: Dialect) -> Samples:
    cases = {
        r"(a|bc){2}\d*\.?": {
            "abc1.": 1,
            "xabc": 0,
            "abcx": 0,
            "abc\n": 0,
            "x\nabc": 0,
            "Abc": 0,
            "abc\u0661": 0,
        },
        r"[a-z-].[^x]": {"-😀\n": 1, "Bbb": 0, "ébb": 0, "a\nb": 0},
    }
    if dialect.regex_flavor.has_escapes_in_classes:
        cases[r"[\]a]"] = {"]": 1, "\\a]": 0}
    for pattern, texts in cases.items():
        for text, matches in texts.items():
            found = dialect.matches(dialect.by_code_point(parameter(text)), pattern)
            yield flag(found), _INTEGER, matches


def _doubles(dialect: Dialect) -> Samples:
    yield float_divide(dialect.double(raw_sql(1)), dialect.double(raw_sql(3))), _FLOAT, 1 / 3
    yield dialect.double(dialect.constant(0.1 + 0.2, _FLOAT)), _FLOAT, 0.1 + 0.2


def _float_texts(dialect: Dialect) -> Samples:
    for number in (0.1 + 0.2, 1 / 3, -2.0, 12345678.5, 1.5e-05, 1.25e17):
        value = dialect.double(dialect.constant(number, _FLOAT))
        yield dialect.float_text(value), _TEXT, text_of(number)


def _decimals(dialect: Dialect) -> Samples:
    number, type = Decimal("12345678901234567890.25"), ColumnType(Kind.DECIMAL, 22, 2)
    yield dialect.widen_for_sum(dialect.decimal(parameter(str(number)), 22, 2), type), type, number


def _arithmetic(dialect: Dialect, type: ColumnType) -> Samples:
    if type.kind is not Kind.FLOAT:
        scale = type.scale or 0
        number = 1 + Decimal(1).scaleb(-scale)
        narrow = dialect.decimal(parameter(str(number)), scale + 1, scale)
        wide = dialect.widen_for_sum(narrow, type)
        times = dialect.cast(raw_sql(3), sa.BigInteger())
        yield wide * times - wide, ColumnType(Kind.DECIMAL), 2 * number


def _parsed_numbers(dialect: Dialect) -> Samples:
    for text, type, number in (
        ("+007.50", ColumnType(Kind.DECIMAL, 6, 2), Decimal("7.5")),
        ("-.5", ColumnType(Kind.DECIMAL, 3, 1), Decimal("-0.5")),
        ("2.5E-1", _FLOAT, 0.25),
        ("1x", _FLOAT, None),
    ):
        yield dialect.parse_number(dialect.by_code_point(parameter(text)), type), type, number


def _parsed_times(dialect: Dialect) -> Samples:
    for text, type, time in (
        ("2026-07-01", _DATE, date(2026, 7, 1)),
        ("2026-07-01T08:00:00.12345+05:30", _TIMESTAMP, _MOMENT),
        ("2026-07-01 02:30:00.12345", _TIMESTAMP, _MOMENT),
    ):
        yield dialect.parse_time(dialect.by_code_point(parameter(text)), type.kind), type, time


def _time_constants(dialect: Dialect, type: ColumnType) -> Samples:
    if type.kind is Kind.TIMESTAMP:
        before = dialect.constant(_MOMENT - timedelta(microseconds=1), type)
        yield flag(before < dialect.constant(_MOMENT, type)), _INTEGER, 1
    if type.kind is Kind.DATE:
        day = dialect.cast(sql_string("2026-07-01"), dialect.syntax.date_type)
        midnight = dialect.constant(datetime(2026, 7, 1), type)
        yield flag((day == midnight) & (day < dialect.constant(_MOMENT, type))), _INTEGER, 1


def _timestamp_texts(dialect: Dialect) -> Samples:
    time = dialect.cast(dialect.constant(_MOMENT, _TIMESTAMP), dialect.syntax.timestamp_type)
    yield dialect.timestamp_text(time), _TEXT, "2026-07-01 02:30:00.12345"


def _date_texts(dialect: Dialect) -> Samples:
    day = dialect.cast(dialect.constant(_MOMENT.date(), _DATE), dialect.syntax.date_type)
    yield dialect.date_text(day), _TEXT, "2026-07-01"


def _zones(dialect: Dialect) -> Samples:
    for month in (1, 7):
        time = _MOMENT.replace(month=month)
        zoned = dialect.cast(sql_string(time.isoformat(" ")), dialect.syntax.zoned_type)
        yield dialect.zoned_to_utc(zoned), _TIMESTAMP, time


class _Probe(NamedTuple):
    """The samples that test one method. `what` completes the error's 'cannot ...'."""

    what: str
    samples: Callable[..., Samples]
    # Whether its samples depend on the column's type, which is the method's last argument.
    is_by_type: bool = False


# By the name of the dialect's method that each tests.
PROBES = {
    "length": _Probe("count characters", _lengths),
    "extremes": _Probe("find the extremes of no values", _empty_extremes),
    "md5": _Probe("hash a sample's key", _digests),
    "matches": _Probe("match patterns", _matches),
    "double": _Probe("compute with floats", _doubles),
    "float_text": _Probe("write a float as text", _float_texts),
    "decimal": _Probe("compute with long numbers", _decimals),
    "widen_for_sum": _Probe("add decimals of this scale", _arithmetic, is_by_type=True),
    "parse_number": _Probe("read text as a number", _parsed_numbers),
    "parse_time": _Probe("read text as a time", _parsed_times),
    "constant": _Probe("compare times", _time_constants, is_by_type=True),
    "timestamp_text": _Probe("write a time as text", _timestamp_texts),
    "date_text": _Probe("write a date as text", _date_texts),
    "zoned_to_utc": _Probe("convert a time to UTC", _zones),
}


def with_probes(dialect: Dialect, fetch: Fetch) -> Dialect:
    """Return the dialect with methods that raise MeasureError if the engine gets them wrong."""
    return dialect if dialect.is_conformance_tested else _Prober(dialect, fetch).guarded


class _Prober:
    """Makes `guarded`, a copy of a dialect that probes each method at its first call."""

    def __init__(self, dialect: Dialect, fetch: Fetch) -> None:
        self._fetch = fetch
        self._unguarded, self.guarded = copy(dialect), copy(dialect)
        self._verdicts: dict[tuple[Any, ...], bool] = {}
        for method in PROBES:
            setattr(self.guarded, method, partial(self._call, method))

    def _call(self, method: str, *arguments: Any) -> Any:
        # Building it probes the methods that it calls.
        built = getattr(type(self.guarded), method)(self.guarded, *arguments)
        probe = PROBES[method]
        key = (probe, arguments[-1:] if probe.is_by_type else ())
        if key not in self._verdicts:
            self._verdicts[key] = self._passes(*key)
            if method == "matches" and not self._verdicts[key]:
                self._verdicts[key] = self._find_regex_flavor()
                return self._call(method, *arguments)
        if not self._verdicts[key]:
            raise inexact_error(probe.what, "Leave out the metrics that need it, or use a 'rule'.")
        return built

    def _find_regex_flavor(self) -> bool:
        """Try other flavors: `^` and `$` may stop at a line feed, and a class may lack escapes."""
        given = self._unguarded.regex_flavor
        strict = replace(given, start=r"\A", end=r"\z")
        literal = (replace(each, has_escapes_in_classes=False) for each in (given, strict))
        for flavor in (strict, *literal):
            self._unguarded.regex_flavor = self.guarded.regex_flavor = flavor
            if self._passes(PROBES["matches"], ()):
                return True
        return False

    def _passes(self, probe: _Probe, about: tuple[ColumnType, ...]) -> bool:
        try:
            if not (samples := list(probe.samples(self._unguarded, *about))):
                return True
            expressions, types, answers = zip(*samples, strict=True)
            (row,) = self._fetch(
                sa.select(*(e.label(f"dq_{n}") for n, e in enumerate(expressions)))
            )
            return tuple(map(self._unguarded.from_driver, row, types)) == answers
        except Unreachable:
            raise
        except (MeasureError, ValueError):
            return False
