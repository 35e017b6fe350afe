"""Parses a pattern with Python's own parser, and computes with its ranges of characters."""

import re
import string
import sys
import warnings
from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import Any

_parser = import_module("re._parser")

Items = Iterable[tuple[Any, Any]]
Ranges = list[tuple[int, int]]

_CLASSES = {
    "DIGIT": string.digits,
    "SPACE": string.whitespace,
    "WORD": string.ascii_letters + string.digits + "_",
}

OPEN_END: int = _parser.MAXREPEAT
CHARACTERS = ("LITERAL", "NOT_LITERAL", "IN", "ANY")


def parse(pattern: str) -> Any:
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        return _parser.parse(pattern, re.ASCII)


def parts_of(detail: Any) -> Iterator[Items]:
    """Yield the sequences directly inside an item."""
    if isinstance(detail, _parser.SubPattern):
        yield detail
    elif isinstance(detail, tuple | list):
        for each in detail:
            yield from parts_of(each)


def class_of(kind: str, detail: Any, flags: int) -> tuple[Ranges, bool]:
    """Return the ranges that one of the `CHARACTERS` lists, and whether it is negated."""
    if kind == "ANY":
        return ranges_of("" if flags & re.S else "\n"), True
    members = (
        [(str(kind), each) for kind, each in detail] if kind == "IN" else [("LITERAL", detail)]
    )
    ranges = [span for member in members for span in _ranges(*member)]
    if flags & re.I:
        letters = "".join(letter for letter in string.ascii_letters if contains(ranges, letter))
        ranges += ranges_of(letters.swapcase())
    return merged(ranges), kind == "NOT_LITERAL" or members[0][0] == "NEGATE"


def _ranges(kind: str, member: Any) -> Ranges:
    if kind == "CATEGORY":
        ranges = merged(ranges_of(_CLASSES[str(member).rpartition("_")[2]]))
        return complement(ranges) if "NOT" in str(member) else ranges
    return {"LITERAL": [(member, member)], "RANGE": [member]}.get(kind, [])


def ranges_of(characters: str) -> Ranges:
    return [(code, code) for code in map(ord, characters)]


def contains(ranges: Ranges, character: str) -> bool:
    return any(low <= ord(character) <= high for low, high in ranges)


def merged(ranges: Ranges) -> Ranges:
    """Sort ranges, and join those that touch or overlap."""
    joined: Ranges = []
    for low, high in sorted(ranges):
        if joined and low <= joined[-1][1] + 1:
            low, before = joined.pop()
            high = max(high, before)
        joined.append((low, high))
    return joined


def complement(ranges: Ranges) -> Ranges:
    """Return the ranges of all other characters. The given ones must be merged."""
    lows = [0, *(high + 1 for _, high in ranges)]
    highs = [*(low - 1 for low, _ in ranges), sys.maxunicode]
    return [(low, high) for low, high in zip(lows, highs, strict=True) if low <= high]
