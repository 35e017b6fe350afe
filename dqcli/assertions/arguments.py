"""Converts the arguments of constraints to the options of methods. Bad ones raise ValueError."""

import re
from collections.abc import Iterable
from datetime import date, timedelta
from decimal import Decimal
from typing import Any, TypeVar, get_args

from dqcli.assertions.judges import code_of
from dqcli.io.sources.frames.frame import name_of
from dqcli.methods.range import End, Inclusive, Range
from dqcli.model import notation
from dqcli.model.errors import suggestion
from dqcli.model.values import Duration, is_day, parse_number, parse_time, text_of, utc
from dqcli.sql.lexer import validate_fragment

T = TypeVar("T")

_FLAGS = {re.IGNORECASE: "i", re.DOTALL: "s", re.MULTILINE: "m", re.VERBOSE: "x"}


def names_of(columns: Any) -> tuple[str, ...]:
    """Return the names of one label or several. A MultiIndex label has to be inside a list."""
    is_several = isinstance(columns, Iterable) and not isinstance(columns, str)
    return tuple(map(name_of, columns if is_several else [columns]))


def key(columns: Any) -> tuple[str, ...]:
    if not (names := names_of(columns)):
        raise ValueError("Name at least one column.")
    return names


def sql(text: str) -> str:
    if not isinstance(text, str):
        raise ValueError('Write it as SQL text, such as "fare > 0 AND km < 100".')
    return validate_fragment(text)


def codes(values: Iterable[Any]) -> tuple[str, ...]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise ValueError(
            f"List the allowed values, as in [{values!r}]. For a range, use is_between."
        )
    listed = values.to_pylist() if hasattr(values, "to_pylist") else values
    return tuple(dict.fromkeys(code_of(value) for value in listed if value is not None))


def pattern(given: str | re.Pattern[str]) -> str:
    if isinstance(given, str):
        return given
    flags = "".join(letter for flag, letter in _FLAGS.items() if given.flags & flag)
    return f"(?{flags}){given.pattern}" if flags else given.pattern


def percentile(quantile: float) -> str:
    """Return the name of a quantile's metric, such as `p50`, to six decimals of the quantile."""
    if not 0 <= quantile <= 1:
        raise ValueError(f"A quantile is from 0 to 1, and {quantile} is not.")
    return f"p{text_of(round(Decimal(str(quantile)) * 100, 4))}"


def duration(span: timedelta | str) -> Duration:
    if isinstance(span, timedelta):
        return Duration(seconds=span.total_seconds())
    return Duration.parse(str(span))


def range_of(column: str, low: Any, high: Any, inclusive: Inclusive) -> Range:
    ends = _end(low, open_at="-inf"), _end(high, open_at="inf")
    return Range(column=column, range=ends, inclusive=one_of(inclusive, Inclusive))


def _end(value: Any, open_at: str) -> End:
    if value is None or str(value) == open_at:
        return None
    if isinstance(value, date):
        return value if is_day(value) else utc(value)
    text = str(value)
    return parse_time(text) if re.match(notation.DATE, text) else Decimal(parse_number(text))


def one_of(word: T, choices: Any) -> T:
    if word not in get_args(choices):
        raise ValueError(f"There is no {word!r}.{suggestion(str(word), get_args(choices))}")
    return word
