"""Validates users' patterns, which are in Python's syntax, and matches them in Python."""

import re
import warnings
from collections.abc import Callable
from functools import lru_cache
from math import inf

from dqcli.model.errors import MeasureError
from dqcli.sql.regex.backtracking import EXPLOSIVE, cheap_length, is_explosive
from dqcli.sql.regex.parse_tree import OPEN_END, Items, parse, parts_of
from dqcli.sql.regex.transpiler import RE2, transpile

_MOST_CHARACTERS = 10_000
_MOST_LEVELS = 20
# Lower than for servers, since `re` has no limit of its own and cannot be cancelled.
_MOST_PATHS_IN_PYTHON = 10**6


@lru_cache(256)
def check_pattern(pattern: str) -> None:
    """Raise ValueError if some engine would misread the pattern, or none could afford it."""
    if re.search(r"\[:[a-z]+:\]", pattern):
        raise ValueError(
            "Engines disagree on classes such as [:alpha:]. Write [A-Za-z] or the like."
        )
    if "\b" in pattern:
        raise ValueError("In double quotes, \\b is a backspace. Put the pattern in single quotes.")
    try:
        if len(pattern) > _MOST_CHARACTERS or _size(parse(pattern), 0) > _MOST_CHARACTERS:
            raise ValueError(
                f"With its repeats written out, the pattern has over {_MOST_CHARACTERS:,} "
                "characters. Use + with 'length', or list the values in a 'code' test."
            )
        _compiled(pattern)
    except (re.error, OverflowError) as error:
        raise ValueError(f"The pattern is no regular expression: {error}.") from None
    except RecursionError:
        raise ValueError(f"The pattern is nested over {_MOST_LEVELS} levels deep.") from None
    if _for_re2(pattern) is None and is_explosive(pattern, _MOST_PATHS_IN_PYTHON):
        raise ValueError(f"The pattern could take for ever. {EXPLOSIVE}")


@lru_cache(256)
def matcher(pattern: str) -> Callable[[str], object]:
    """Make a full-match function. It uses `re`, and RE2 for texts long enough to stall that."""
    backtracking, longest = _compiled(pattern).fullmatch, cheap_length(pattern)
    if longest == inf or (whole := _for_re2(pattern)) is None:
        return backtracking
    return lambda text: backtracking(text) if len(text) <= longest else _re2_finds(whole, text)


def _compiled(pattern: str) -> re.Pattern[str]:
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        return re.compile(pattern, re.ASCII)


def _size(items: Items, depth: int) -> int:
    """Count the pattern's characters with its repeats written out."""
    if depth > _MOST_LEVELS:
        raise RecursionError
    size = 0
    for kind, detail in items:
        least, most = detail[:2] if str(kind).endswith("REPEAT") else (1, 1)
        inside = sum(_size(part, depth + 1) for part in parts_of(detail))
        size += max(1, inside) * max(1, least if most == OPEN_END else most)
    return size


def _for_re2(pattern: str) -> str | None:
    try:
        return transpile(pattern, RE2)
    except MeasureError:
        return None


def _re2_finds(pattern: str, text: str) -> object:
    import pyarrow.compute as pc

    return pc.match_substring_regex(text, pattern).as_py()
