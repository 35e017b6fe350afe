"""Number formats: which texts are numbers, and what their values are.

SQL and Python both match `NumberFormat.pattern`, so every command reads a cell alike.
"""

import math
import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from dqcli.model.notation import NUMBER

_SPACES = " \u00a0\u202f"
_APOSTROPHES = "'\u2019"
GROUPERS = _SPACES + _APOSTROPHES
"""The thousands separators that cannot be a decimal mark."""
_GROUPED = f"[0-9]{{1,3}}([.,{GROUPERS}][0-9]{{2,3}})*[.,{GROUPERS}][0-9]{{3}}"
NUMBER_LIKE = f" *[+-]?([0-9]*|{_GROUPED})([.,][0-9]*)?([eE][+-]?[0-9]+)? *"
"""Matches a number in any format, and little else."""
JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?")
"""Matches a JSON number, and so not a code such as 007."""
SPREADSHEET_DIGITS = 15


class NumberFormat(NamedTuple):
    """A column's decimal mark and thousands separator. The default is the plain format."""

    decimal: str = "."
    thousands: str | None = None

    @property
    def separators(self) -> str:
        """The thousands separator, with the other spaces or apostrophes that may stand for it."""
        mark = self.thousands or ""
        return next((kin for kin in (_SPACES, _APOSTROPHES) if mark and mark in kin), mark)

    def pattern(self, *, exact: bool = False) -> str:
        """Return a regular expression for a number. If `exact`, only `thousands` may group it."""
        ungrouped = NUMBER.replace("[.]", f"[{self.decimal}]")
        if not self.thousands:
            return ungrouped
        mark = f"[{self.thousands if exact else self.separators}]"
        # Groups of three, or India's groups of two before the last.
        whole = f"([1-9][0-9]{{0,2}}({mark}[0-9]{{3}})*|[1-9][0-9]?({mark}[0-9]{{2}})+){mark}"
        return f"{ungrouped}|[+-]?{whole}[0-9]{{3}}([{self.decimal}][0-9]*)?"

    def plain(self, text: str) -> str | None:
        """Return the number in the plain format with all its digits, or None if it is no number."""
        if not _matcher(self)(text := text.strip(" ")):
            return None
        if self != PLAIN:
            for mark in self.separators:
                text = text.replace(mark, "")
            text = text.replace(self.decimal, ".")
        return text if math.isfinite(float(text)) else None

    def parse(self, text: str) -> float | None:
        return float(digits) if (digits := self.plain(text)) else None

    def write(self, digits: str) -> str:
        """Convert a number from the plain format to this one, without grouping."""
        return digits.replace(".", self.decimal)


PLAIN = NumberFormat()
_FORMATS = [NumberFormat(point, mark) for mark in ",.' " for point in ".," if point != mark]


def plain_from_any(text: str) -> str | None:
    """Return a number of unknown format in the plain one. `1,234` and `1.234` are both 1234."""
    grouped = (each for each in _FORMATS if any(mark in text for mark in each.separators))
    readings = (each.plain(text) for each in (*grouped, PLAIN, NumberFormat(",")))
    return next(filter(None, readings), None)


def is_spreadsheet_number(text: str) -> bool:
    """Tell whether a spreadsheet can hold a text as a number, with all its digits."""
    is_short = sum(map(str.isdigit, text)) <= SPREADSHEET_DIGITS
    return bool(is_short and JSON_NUMBER.fullmatch(text)) and math.isfinite(float(text))


@cache
def _matcher(format: NumberFormat) -> Callable[[str], object]:
    return re.compile(format.pattern()).fullmatch
