"""Patterns are written in Python's syntax, and respelled in the little that all engines share.

Classes and case are spelled out character by character, since engines disagree on what `\\d`, `.`
and `(?i)` take in. Python's own parser reads the pattern, so it means what it does to `re`.
"""

import re
import string
import sys
from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import Any

from msgspec import Struct

from dqcli.model.errors import MeasureError, inexact

_parser = import_module("re._parser")

Ranges = list[tuple[int, int]]

_CLASSES = {
    "DIGIT": string.digits,
    "SPACE": string.whitespace,
    "WORD": string.ascii_letters + string.digits + "_",
}
_WORD = "[0-9A-Z_a-z]"
_LOOKED_FOR_BOUNDARY = f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))"
_MOST_REPEATS = 255


class Syntax(Struct, frozen=True):
    """What an engine's patterns have. The defaults are those of POSIX."""

    start: str = "^"
    end: str = "$"
    group: str = "("
    # Where `\b` is known to be ASCII.
    has_boundary: bool = False
    # Lookahead, lookbehind and backreferences.
    backtracks: bool = False
    has_escapes_in_classes: bool = True


RE2 = Syntax(r"\A", r"\z", "(?:", has_boundary=True)
PERL = Syntax(r"\A", r"\z", "(?:", backtracks=True)


def respell(pattern: str, syntax: Syntax) -> str:
    """A pattern that finds a match only where the given one matches the whole text."""
    tree = _parser.parse(pattern, re.ASCII)
    return f"{syntax.start}{_Speller(syntax, tree.state.flags).sequence(tree)}{syntax.end}"


class _Speller(Struct, frozen=True):
    syntax: Syntax
    flags: int

    def sequence(self, items: Iterable[tuple[Any, Any]]) -> str:
        return "".join(self._item(str(kind), detail) for kind, detail in items)

    def _item(self, kind: str, detail: Any) -> str:
        match kind:
            case "LITERAL" | "NOT_LITERAL":
                return self._one_of([(detail, detail)], negated=kind == "NOT_LITERAL")
            case "ANY":
                line_feed = "[^\n]"
                return f"{self.syntax.group}{line_feed}|\n)" if self.flags & re.S else line_feed
            case "IN":
                members = [(str(kind), member) for kind, member in detail]
                ranges = [span for member in members for span in _ranges(*member)]
                return self._one_of(ranges, negated=members[0][0] == "NEGATE")
            case "BRANCH":
                return f"{self.syntax.group}{'|'.join(map(self.sequence, detail[1]))})"
            case "SUBPATTERN":
                number, added, removed, items = detail
                inside = _Speller(self.syntax, (self.flags | added) & ~removed).sequence(items)
                return f"{'(' if number else self.syntax.group}{inside})"
            # Which of several whole matches is found first makes no difference.
            case "MAX_REPEAT" | "MIN_REPEAT":
                return self._repeated(*detail)
            case "AT":
                return self._position(str(detail))
            case "ASSERT" | "ASSERT_NOT" if self.syntax.backtracks:
                looks = ("<" if detail[0] < 0 else "") + ("=" if kind == "ASSERT" else "!")
                return f"(?{looks}{self.sequence(detail[1])})"
            case "GROUPREF" if self.syntax.backtracks and not self.flags & re.I:
                return f"(?:\\{detail})"
        raise _refusal(_FEATURES.get(kind, "possessive or conditional matching"))

    def _repeated(self, least: int, most: int, items: Any) -> str:
        item = self.sequence(items)
        is_character = len(items) == 1 and str(items[0][0]) in ("LITERAL", "ANY", "IN")
        item = item if is_character else f"{self.syntax.group}{item})"
        is_open = most == _parser.MAXREPEAT
        if is_open and least < 2:
            return item + "*+"[least]
        if not is_character or (least if is_open else most) <= _MOST_REPEATS:
            return f"{item}{{{least},{'' if is_open else most}}}"
        needed = "".join(f"{item}{{{count}}}" for count in _shares(least))
        optional = ["*"] if is_open else [f"{{0,{count}}}" for count in _shares(most - least)]
        return needed + "".join(item + count for count in optional)

    def _position(self, place: str) -> str:
        syntax = self.syntax
        if place.endswith("BOUNDARY") and (syntax.has_boundary or syntax.backtracks):
            if syntax.has_boundary:
                return r"\B" if "NON" in place else r"\b"
            return f"(?!{_LOOKED_FOR_BOUNDARY})" if "NON" in place else _LOOKED_FOR_BOUNDARY
        if place.endswith("BOUNDARY"):
            raise _refusal(r"\b")
        if self.flags & re.M and not place.endswith("STRING"):
            raise _refusal("^ or $ inside a text")
        return syntax.start if "BEGINNING" in place else syntax.end

    def _one_of(self, ranges: Ranges, *, negated: bool) -> str:
        if self.flags & re.I:
            letters = (c for c in string.ascii_letters if _holds(ranges, c))
            ranges = ranges + _ranges_of("".join(letters).swapcase())
        ranges = _merged(ranges)
        if not negated and len(ranges) == 1 and ranges[0][0] == ranges[0][1]:
            return _escaped(ranges[0][0], r"\.^$*+?()[]{}|")
        # Last in a class, a dash is itself on every engine.
        dash = "-" if _holds(ranges, "-") else ""
        ranges = _complement(_merged(_complement(ranges) + _ranges_of("-")))
        members = "".join(
            "-".join(_escaped(end, r"\[]^") for end in dict.fromkeys(span)) for span in ranges
        )
        if "\\" in members and not self.syntax.has_escapes_in_classes:
            raise _refusal(r"\, [, ] or ^ in a class")
        return f"[{'^' if negated else ''}{members}{dash}]"


_FEATURES: Mapping[str, str] = {
    "ASSERT": "lookahead or lookbehind",
    "ASSERT_NOT": "lookahead or lookbehind",
    "GROUPREF": "backreferences",
}


def _refusal(feature: str) -> MeasureError:
    return inexact(f"match {feature}", "Write the pattern without, or use a 'rule'.")


def _escaped(code: int, special: str) -> str:
    return r"\x00" if not code else "\\" * (chr(code) in special) + chr(code)


def _shares(count: int) -> list[int]:
    """A count in parts that no engine finds too large."""
    return [min(_MOST_REPEATS, rest) for rest in range(count, 0, -_MOST_REPEATS)]


def _ranges(kind: str, member: Any) -> Ranges:
    if kind == "CATEGORY":
        ranges = _merged(_ranges_of(_CLASSES[str(member).rpartition("_")[2]]))
        return _complement(ranges) if "NOT" in str(member) else ranges
    return {"LITERAL": [(member, member)], "RANGE": [member]}.get(kind, [])


def _ranges_of(characters: str) -> Ranges:
    return [(code, code) for code in map(ord, characters)]


def _holds(ranges: Ranges, character: str) -> bool:
    return any(low <= ord(character) <= high for low, high in ranges)


def _merged(ranges: Ranges) -> Ranges:
    merged: Ranges = []
    for low, high in sorted(ranges):
        if merged and low <= merged[-1][1] + 1:
            low, before = merged.pop()
            high = max(high, before)
        merged.append((low, high))
    return merged


def _complement(merged: Ranges) -> Ranges:
    lows = [0, *(high + 1 for _, high in merged)]
    highs = [*(low - 1 for low, _ in merged), sys.maxunicode]
    return [(low, high) for low, high in zip(lows, highs, strict=True) if low <= high]
