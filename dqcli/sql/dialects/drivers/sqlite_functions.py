"""Python functions that are registered in SQLite, for the SQL functions that it lacks."""

import hashlib
import math
import re
import sqlite3
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any
from zlib import adler32, crc32

from dqcli.model.states import HASH_BITS
from dqcli.model.values import EXACT, text_of, utc
from dqcli.parsing.dates import ISO
from dqcli.parsing.numbers import PLAIN
from dqcli.sql.regex.matching import matcher

INT64 = range(-(2**63), 2**63)

_SPARE_BITS, _KEPT_BITS = 64 - HASH_BITS, 2**HASH_BITS - 1
_USUAL_TIME = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T ](?:[01]\d|2[0-3]):\d\d:\d\d(?:\.\d+)?Z?)?", re.ASCII
)


def sortable_time(time: Any) -> str:
    """Format a time in UTC as text that sorts chronologically."""
    return utc(time).replace(tzinfo=None).isoformat(" ")


# Dates repeat, and a query may mention one cell several times.
@lru_cache(4096)
def _time(text: str) -> str | None:
    try:
        if _USUAL_TIME.fullmatch(text):
            return datetime.fromisoformat(text.removesuffix("Z")).isoformat(" ")
    except ValueError:
        return None
    return sortable_time(time) if (time := ISO.parse(text)) else None


def _exact_number(text: str) -> int | float | None:
    """Parse a number. Raise OverflowError if neither an integer nor a float has all its digits."""
    if not PLAIN.plain(text):
        return None
    number = Decimal(text)
    if INT64.start <= number < INT64.stop and number == number.to_integral_value():
        return int(number)
    if Decimal(repr(float(number))) != number:
        # Of all exceptions, only this one reaches the caller as its own message.
        raise OverflowError
    return float(number)


def _hash(text: bytes | None) -> int | None:
    return None if text is None else hash((crc32(text), adler32(text))) >> _SPARE_BITS & _KEPT_BITS


def _hash_float(number: float | None) -> int | None:
    """Hash through a tuple of numbers, which Python mixes well and alike in every process."""
    return None if number is None else hash((number, number * math.pi)) >> _SPARE_BITS & _KEPT_BITS


class _DecimalSum:
    """An aggregate: the exact sum of `number * weight`, as text."""

    def __init__(self) -> None:
        self.total = Decimal(0)

    def step(self, number: float | None, weight: int) -> None:
        if number is not None:
            self.total = EXACT.fma(Decimal(repr(number)), weight, self.total)

    def finalize(self) -> str:
        return str(self.total)


def register(connection: sqlite3.Connection) -> None:
    unary: dict[str, Any] = {
        "dq_exact_number": _exact_number,
        "dq_float": PLAIN.parse,
        "dq_text": text_of,
        "dq_time": _time,
        "md5": lambda text: hashlib.md5(text.encode(), usedforsecurity=False).hexdigest(),
        "ln": lambda number: math.log(number) if number > 0 else None,
    }
    for name, function in unary.items():
        connection.create_function(
            name,
            1,
            lambda value, f=function: None if value is None else f(value),
            deterministic=True,
        )
    # Called for each distinct value of a column, these do without the wrapper.
    connection.create_function("dq_hash", 1, _hash, deterministic=True)
    connection.create_function("dq_hash_float", 1, _hash_float, deterministic=True)
    connection.create_function(
        "dq_matches",
        2,
        lambda text, pattern: None if text is None else bool(matcher(pattern)(text)),
        deterministic=True,
    )
    connection.create_aggregate("dq_decimal_sum", 2, _DecimalSum)  # type: ignore[arg-type]
