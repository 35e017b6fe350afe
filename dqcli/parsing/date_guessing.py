"""Guesses the `strptime` format of single dates, for repairing those in a stray format."""

import re
from datetime import datetime
from itertools import product

from dqcli.parsing.dates import strptime

_ORDERS = ("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y")
_DAYS = (
    *(order.replace("-", mark) for order in _ORDERS for mark in "-/."),
    *("%Y%m%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y"),
    *("%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
)
_HOURS = ("", " %H:%M", " %H:%M:%S", "T%H:%M", "T%H:%M:%S", "T%H:%M:%SZ", " %I:%M %p")
ISO_FORMS = tuple(f"%Y-%m-%d{hour}" for hour in _HOURS)

_DATE_LIKE = re.compile(
    r"\d{8}|\d\d?[A-Za-z]{3}\d{4}|\w{1,9}[-/. ]\w{1,9}[-/., ]+\d{1,4}([ T]\d.{3,12})?"
)
_ORNAMENT = re.compile(
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +|(?<=\d)(st|nd|rd|th)\b|(?<=\bsep)t\b", re.IGNORECASE
)
_NO_MARK = re.compile(r"[^-/.:,]")
_LOST_A_DIGIT = re.compile(r"\d{4}-(\d-\d\d|\d\d-\d)")


def bare_date(text: str) -> str | None:
    """Strip a weekday and ordinal suffixes. Return None if the text does not look like a date."""
    bare = _ORNAMENT.sub("", text.strip())
    return bare if _DATE_LIKE.fullmatch(bare) else None


def parse(text: str, form: str) -> datetime | None:
    """Parse a date by a format, but reject one that has lost a digit, such as 2026-1-05."""
    is_short = form.startswith("%Y%m%d") and not re.match(r"\d{8}", text)
    return None if is_short or _LOST_A_DIGIT.fullmatch(text) else strptime(text, form)


def forms_like(texts: list[str]) -> list[str]:
    """Return the formats with the texts' punctuation, in both orders of day and month."""
    marks = {_NO_MARK.sub("", text) for text in texts}
    forms = (day + hour for day, hour in product(_DAYS, _HOURS))
    return [form for form in forms if _NO_MARK.sub("", form) in marks]


def forms_of(texts: list[str], stated: tuple[str, ...]) -> list[str]:
    """Return the formats that most of the texts are written in, preferring those `stated`."""
    own = {form for form in stated if texts and parse(texts[0], form)}
    fits = {
        form: sum(bool(m := parse(text, form)) and f"{m:{form}}" == text for text in texts)
        for form in sorted(own) or forms_like(texts)
    }
    best = max(fits.values(), default=0)
    return [form for form, count in fits.items() if count == best and 2 * count > len(texts)]
