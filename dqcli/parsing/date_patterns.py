"""The date formats that are recognised in a column, and regular expressions for them."""

import re
from typing import NamedTuple

from dqcli.model.notation import TIME

_FIELDS = {
    "%Y": "[0-9]{4}",
    "%y": "[0-9]{2}",
    "%b": "[A-Za-z]{3}",
    "%B": "[A-Za-z]{3,9}",
    "%f": "[0-9]{1,6}",
    "%p": "[AaPp][Mm]",
    "%z": "[+-][0-9]{2}(:?[0-9]{2})?",
    ".": "[.]",
}
CLOCK_FORMATS = (
    *("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"),
    *(" %H:%M:%S%z", " %H:%M:%S %z", "T%H:%M:%S", ", %H:%M", ", %H:%M:%S", ", %I:%M:%S %p"),
)
_ANY_CLOCK = "(,?[ T][0-9]{1,2}:.*)?"


class DateStyle(NamedTuple):
    """One way to write a date, as `strptime` formats that count as the same."""

    formats: tuple[str, ...]
    swapped: str | None = None
    """The format that has day and month the other way round."""
    is_default: bool = False
    """Whether `formats` holds when no value decides against `swapped`."""


DATE_STYLES = (
    *(DateStyle((f"%Y{mark}%m{mark}%d",)) for mark in "-/."),
    *(
        DateStyle((f"%d{mark}%m{mark}{year}",), f"%m{mark}%d{mark}{year}", is_default=mark == ".")
        for year in ("%Y", "%y")
        for mark in "/-."
    ),
    *(
        DateStyle((form, form.replace("%B", "%b")))
        for form in ("%d %B %Y", "%d-%B-%Y", "%d/%B/%Y", "%B %d, %Y", "%B %d %Y", "%d-%B-%y")
    ),
)


def format_pattern(form: str) -> str:
    """Return a regular expression for the texts of a `strptime` format."""
    # 1.2.10 is likelier a version than a date.
    digits = "[0-9]{2}" if re.match("%d[-.]%m.%y", form) else "[0-9]{1,2}"
    return re.sub(r"%.|[.]", lambda field: _FIELDS.get(field[0], digits), form)


def style_pattern(style: DateStyle) -> str:
    """Return a regular expression for a date in a style, with any time of day."""
    return f" *{format_pattern(style.formats[0])}{_ANY_CLOCK} *"


TIME_LIKE = "|".join(map(style_pattern, DATE_STYLES))
"""Matches a date in any style that is recognised."""
ANY_TIME = f"{TIME}|{TIME_LIKE}"
"""Matches those, and ISO 8601 with a zone."""
