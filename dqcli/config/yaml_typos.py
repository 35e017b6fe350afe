"""Explains the typing and pasting mistakes that YAML rejects or silently misreads."""

import re
from typing import Any

import yaml

from dqcli.model.errors import Position, SpecError

_CURLY = "\u2018\u2019\u201a\u201c\u201d\u201e"
_INVISIBLE = "\u00a0\u2007\u200b\u202f\u3000\ufeff"
_CURLY_REMEDY = "Curly quotes are no quotes to YAML. Type straight ones: ' or \"."
_INVISIBLE_REMEDY = "There is a non-breaking or zero-width space here. Type a plain one."
_STRAY_SPACE = re.compile(f"^-?[{_INVISIBLE}]|:[{_INVISIBLE}]|[{_INVISIBLE}]$")


def in_value(event: Any) -> str | None:
    """Describe a mistake in a value that YAML accepts, or return None.

    For example, YAML reads `! deleted` as a tag and a value, which would invert a condition.
    """
    if event.tag and not event.tag.startswith("tag:yaml.org"):
        return "To YAML a leading ! starts a tag, and dq has none. Put the text in quotes."
    if not isinstance(event, yaml.ScalarEvent) or event.style or event.value.isascii():
        return None
    if event.value[0] in _CURLY:
        return _CURLY_REMEDY
    return _INVISIBLE_REMEDY if _STRAY_SPACE.search(event.value) else None


def syntax_error(error: yaml.MarkedYAMLError, text: str, name: str) -> SpecError:
    """Turn a parser's error into one with a remedy. It omits the line, which may be secret."""
    number = error.problem_mark.line if error.problem_mark else 0
    lines = text.splitlines() or [""]
    is_noticed_late = number >= len(lines) or "simple key" in (error.context or "")
    if is_noticed_late and error.context_mark:
        number = error.context_mark.line
    problem = error.problem or ""
    remedy = _remedy(lines[min(number, len(lines) - 1)], problem, error.context or "")
    return SpecError(f"This is not valid YAML: {problem}. {remedy}", Position(name, number + 1))


def _remedy(line: str, problem: str, context: str) -> str:
    if "escape" in problem or "hexdecimal" in problem:
        return "Put text with backslashes in single quotes."
    if not set(line).isdisjoint(_INVISIBLE):
        return _INVISIBLE_REMEDY
    if not set(line).isdisjoint(_CURLY):
        return _CURLY_REMEDY
    if "${" in line and "flow" in context:
        return "Inside {} or [], put a value with a variable in quotes: '${NAME}'."
    if "\t" in line:
        return "Indent with spaces, not tabs."
    if "alias" in context or "token" in problem:
        return "Put text that starts with a mark such as *, @ or % in quotes."
    return "Check the indentation, brackets and quotes here."
