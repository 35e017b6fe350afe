"""Formats values for people: in a terminal, an alert or an exception."""

import re
from decimal import Decimal
from typing import Any

from dqcli.model.values import duration_text, is_number, text_of

# Controls, line separators, and bidirectional and invisible marks that JSON need not escape.
RAW_IN_JSON = "\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff\ufffe\uffff"
_UNPRINTABLE = re.compile(f"[\x00-\x1f{RAW_IN_JSON}\ud800-\udfff]")
_MAX_LENGTH = 40


def printable(text: str) -> str:
    """Escape control characters, so that the text is one line and safe in a terminal."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def shortened(text: str, length: int) -> str:
    """Cut a text that is over this length, and end it with `...`."""
    return text if len(text) <= length else f"{text[: length - 3]}..."


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def show(value: Any, *, in_full: bool = False) -> str:
    """Format a value briefly. `in_full` keeps a float's 15 digits."""
    if value is None:
        return "NULL"
    if isinstance(value, list | tuple):
        return f"({', '.join(map(show, value))})"
    if isinstance(value, float):
        whole_digits = len(f"{abs(value):.0f}")
        return f"{value:,.{15 if in_full else min(15, max(6, whole_digits + 2))}g}"
    if is_number(value):
        return f"{value:,f}" if isinstance(value, Decimal) else f"{value:,}"
    text = shortened(text_of(value), _MAX_LENGTH)
    return printable(text if text and text == text.strip() else f"'{text}'")


def show_metric(metric: str, value: Any, *, in_full: bool = False) -> str:
    """Format a metric's value, with its unit."""
    if isinstance(value, list):
        shown = [f"{show(item)} ({count:,})" for item, count in value[:5]]
        return ", ".join(shown + ["..."] * (len(value) > len(shown))) or "none"
    if metric == "age" and is_number(value):
        return duration_text(value)
    if metric in ("pctnull", "pctskipped") and is_number(value) and not in_full:
        return f"{show(value)}%"
    return show(value, in_full=in_full)


def show_segment(segment: dict[str, Any] | None) -> str:
    """Format a segment as ` region=N`, with the leading space. None gives no text."""
    return "".join(
        f" {printable(name)}={show(None if value is None else text_of(value))}"
        for name, value in (segment or {}).items()
    )
