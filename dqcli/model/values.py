"""Parses and formats numbers, times and durations without losing a digit."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from typing import Any, Self

from dqcli.model import notation

Number = int | Decimal | float

EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)
"""Decimal arithmetic that never rounds a sum, a difference or a product."""

_MAX_EXPONENT = 1000
_UNITS = {"w": 604_800, "d": 86_400, "h": 3_600, "m": 60, "s": 1}


def is_number(value: object) -> bool:
    return isinstance(value, int | Decimal | float) and not isinstance(value, bool)


def exact(number: Decimal) -> int | Decimal:
    """Normalize a decimal: no trailing zeros, and an int if it is whole."""
    return int(number) if number == number.to_integral_value() else number.normalize(EXACT)


def add(first: Number, second: Number, sign: int = 1) -> Number:
    """Compute `first + sign * second`, exactly unless one of them is a float."""
    if isinstance(first, float) or isinstance(second, float):
        return float(first) + sign * float(second)
    return exact(EXACT.fma(Decimal(sign), Decimal(second), Decimal(first)))


def parse_number(text: str) -> int | Decimal:
    text = text.strip()
    with suppress(ArithmeticError):
        if re.fullmatch(notation.NUMBER, text) and abs(Decimal(text).adjusted()) <= _MAX_EXPONENT:
            return exact(Decimal(text))
    raise ValueError(f"'{text}' is not a number. Write it like 1200 or 0.5.")


def parse_time(text: str) -> date:
    """Parse a date, or a time in UTC if the text has a time of day."""
    text = text.strip()
    try:
        if len(text) == len("2026-01-31"):
            return date.fromisoformat(text)
        return utc(datetime.fromisoformat(re.sub(r" ?UTC$| (?=[Z+-])", "", text)))
    except (ValueError, OverflowError):
        raise ValueError(
            f"'{text}' is not a date. Write it like 2026-01-31 or 2026-01-31T08:00:00Z."
        ) from None


def parse_instant(text: str) -> datetime:
    return utc(parse_time(text))


def parse_moment(text: str) -> date | timedelta:
    """Parse a date, a time, or a duration that means so long ago."""
    return Duration.parse(text) if text.strip().endswith(tuple(_UNITS)) else parse_time(text)


def instant_of(moment: date | timedelta, now: datetime) -> datetime:
    return now - moment if isinstance(moment, timedelta) else utc(moment)


def current_time() -> datetime:
    return datetime.now(UTC)


def parse_name(text: str) -> str:
    """Check a tag or batch name. An empty one is most likely an unset shell variable."""
    if not text.strip() or not text.isprintable():
        raise ValueError("It is empty, or has characters that cannot be printed.")
    return text


def utc(time: date) -> datetime:
    """Convert to a time in UTC. A date gives its midnight, and a naive time is taken as UTC."""
    if not isinstance(time, datetime):
        return datetime(time.year, time.month, time.day, tzinfo=UTC)
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def is_day(value: object) -> bool:
    """Whether the value is a date with no time of day."""
    return isinstance(value, date) and not isinstance(value, datetime)


def end_of(time: date) -> datetime:
    """Return the midnight after a date, or a time unchanged."""
    return utc(time) + timedelta(days=1) if is_day(time) and time < date.max else utc(time)


def text_of(value: Any) -> str:
    """Convert a value to text that is the same whichever engine it came from."""
    match value:
        case bool():
            return "true" if value else "false"
        case datetime():
            return utc(value).isoformat().replace("+00:00", "Z")
        case float():
            return repr(value + 0.0).removesuffix(".0")
        case Decimal() if value.is_finite():
            return format(value.normalize(EXACT), "f")
        case bytes() | memoryview():
            return value.hex()
    return str(value)


class Duration(timedelta):
    """A span of time as people type it: 90m, 36h, 2d, 1h30m."""

    @classmethod
    def parse(cls, text: str) -> Self:
        part = r"(\d{1,9}(?:\.\d+)?) *([wdhms]) *"
        if not re.fullmatch(f"(?:{part})+", text.strip()):
            raise ValueError(f"'{text}' is not a span of time. Write it like 90m, 36h or 2d.")
        seconds = sum(float(size) * _UNITS[unit] for size, unit in re.findall(part, text))
        if seconds > 1000 * 365 * _UNITS["d"]:
            raise ValueError(f"'{text}' is too long. Give a span below a thousand years.")
        return cls(seconds=seconds)


def duration_text(seconds: float) -> str:
    """Format a duration in its two largest units, such as `1d 12h`."""
    if abs(seconds) < _UNITS["m"]:
        return f"{seconds:.3g}s"
    rest, parts = round(abs(seconds)), []
    for unit in "dhms":
        size, rest = divmod(rest, _UNITS[unit])
        if size:
            parts.append(f"{size}{unit}")
    return ("-" if seconds < 0 else "") + " ".join(parts[:2])
