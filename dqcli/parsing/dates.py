"""Date formats: which texts are dates or times, and what their values are."""

import re
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import NamedTuple

from dqcli.model.values import parse_instant, utc

_LEAP_YEAR = "([0-9]{2}(0[48]|[2468][048]|[13579][26])|(0[48]|[2468][048]|[13579][26])00)"
_MONTH_AND_DAY = (
    "((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
)
REAL_CLOCK = "[T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?"
_ZONE = " ?(Z|UTC|[+-](0[0-9]|1[0-5])(:?[0-5][0-9])?)"
REAL_TIME = f"([0-9]{{4}}-{_MONTH_AND_DAY}|{_LEAP_YEAR}-02-29)({REAL_CLOCK}({_ZONE})?)?"
"""Matches the ISO 8601 dates and times that exist, and so not 30 February."""

FIRST_YEAR = 1000
"""A `strptime` format reads no earlier year, since `%Y` would take 26 for the year 26."""

_is_real_time = re.compile(REAL_TIME).fullmatch
# DuckDB's directives that Python lacks or reads otherwise.
_DIRECTIVES = {"%T": "%H:%M:%S", "%X": "%H:%M:%S", "%x": "%Y-%m-%d", "%c": "%Y-%m-%d %H:%M:%S"}
_DIRECTIVES |= {"%g": "%f", "%h": "%b"}


class DateFormat(NamedTuple):
    """A column's `strptime` formats, the first of them for writing. ISO 8601 is always read too."""

    formats: tuple[str, ...] = ()

    def parse(self, text: str) -> datetime | None:
        """Return the time in UTC, or None if the text is no time."""
        with suppress(ValueError, OverflowError):
            for form in self.formats:
                if moment := strptime(text.strip(), form):
                    return utc(moment)
            if _is_real_time(text := text.strip(" ")):
                return parse_instant(text)
        return None


ISO = DateFormat()


def strptime(text: str, form: str) -> datetime | None:
    """Parse a text by a format as DuckDB does, or return None."""
    if "%z" in form:
        text = re.sub(r"(:\d\d(\.\d+)? ?[+-]\d\d)$", r"\g<1>00", text)
    try:
        moment = datetime.strptime(text, _for_python(form))
    except (ValueError, re.error):
        return None
    return moment if moment.year >= FIRST_YEAR else None


@cache
def _for_python(form: str) -> str:
    return re.sub("%-?(.)", lambda found: _DIRECTIVES.get(f"%{found[1]}", f"%{found[1]}"), form)
