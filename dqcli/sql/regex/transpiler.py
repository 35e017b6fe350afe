"""Respells a pattern in the little that all engines share.

Classes and case are spelled out character by character, since engines disagree on what `\\d`, `.`
and `(?i)` take in.
"""

import re
from collections.abc import Mapping
from math import inf
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from dqcli.model.errors import MeasureError, inexact_error
from dqcli.sql.regex.backtracking import EXPLOSIVE, is_explosive
from dqcli.sql.regex.parse_tree import (
    CHARACTERS,
    OPEN_END,
    Items,
    Ranges,
    class_of,
    complement,
    holds,
    merged,
    parse,
    ranges_of,
)

_WORD = "[0-9A-Z_a-z]"
_LOOKED_FOR_BOUNDARY = f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))"


class RegexFlavor(Struct, frozen=True):
    """What an engine's patterns have. The defaults are those of POSIX."""

    start: str = "^"
    end: str = "$"
    group: str = "("
    # Where `\b` is known to be ASCII.
    has_boundary: bool = False
    # Lookahead, lookbehind and backreferences.
    backtracks: bool = False
    has_escapes_in_classes: bool = True
    most_repeats: int = 255
    # The greatest product of the counts of repeats within repeats.
    most_nested: float = inf
    # It tries the ways to match one after another, however many they are.
    tries_each_way: bool = False


RE2 = RegexFlavor(r"\A", r"\z", "(?:", has_boundary=True, most_nested=1000)
PERL = RegexFlavor(r"\A", r"\z", "(?:", backtracks=True, most_repeats=65_535, tries_each_way=True)


def transpile(pattern: str, syntax: RegexFlavor) -> str:
    """A pattern that finds a match only where the given one matches the whole text."""
    if syntax.tries_each_way and is_explosive(pattern):
        raise MeasureError(f"This engine could take for ever over the pattern. {EXPLOSIVE}")
    tree = parse(pattern)
    return f"{syntax.start}{_Speller(syntax, tree.state.flags).sequence(tree)}{syntax.end}"


class _Speller(Struct, frozen=True):
    syntax: RegexFlavor
    flags: int
    times: int = 1

    def sequence(self, items: Items) -> str:
        return "".join(self._item(str(kind), detail) for kind, detail in items)

    def _item(self, kind: str, detail: Any) -> str:
        match kind:
            case "ANY":
                line_feed = "[^\n]"
                return f"{self.syntax.group}{line_feed}|\n)" if self.flags & re.S else line_feed
            case "LITERAL" | "NOT_LITERAL" | "IN":
                return self._one_of(*class_of(kind, detail, self.flags))
            case "BRANCH":
                return f"{self.syntax.group}{'|'.join(map(self.sequence, detail[1]))})"
            case "SUBPATTERN":
                number, added, removed, items = detail
                inside = replace(self, flags=(self.flags | added) & ~removed).sequence(items)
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
        is_character = len(items) == 1 and str(items[0][0]) in CHARACTERS
        is_open = most == OPEN_END
        count = max(1, least if is_open else most)
        times = self.times * (min(count, self.syntax.most_repeats) if is_character else count)
        if times > self.syntax.most_nested:
            raise _refusal(f"counts that multiply to over {self.syntax.most_nested:,}")
        item = replace(self, times=times).sequence(items)
        item = item if is_character else f"{self.syntax.group}{item})"
        if is_open and least < 2:
            return item + "*+"[least]
        if not is_character or count <= self.syntax.most_repeats:
            return f"{item}{{{least},{'' if is_open else most}}}"
        needed = "".join(f"{item}{{{share}}}" for share in self._shares(least))
        optional = ["*"] if is_open else [f"{{0,{share}}}" for share in self._shares(most - least)]
        return needed + "".join(item + share for share in optional)

    def _shares(self, count: int) -> list[int]:
        """A count in parts that the engine does not find too large."""
        most = self.syntax.most_repeats
        return [min(most, rest) for rest in range(count, 0, -most)]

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

    def _one_of(self, ranges: Ranges, negated: bool) -> str:
        # Not every engine can name NUL, with which `\D` and its like start.
        if holds(ranges, "\0") and (others := complement(ranges)) and others[-1][1] < 128:
            ranges, negated = others, not negated
        if not negated and len(ranges) == 1 and ranges[0][0] == ranges[0][1]:
            return _escaped(ranges[0][0], r"\.^$*+?()[]{}|")
        # Last in a class, a dash is itself on every engine.
        dash = "-" if holds(ranges, "-") else ""
        ranges = complement(merged(complement(ranges) + ranges_of("-")))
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
    return inexact_error(f"match {feature}", "Write the pattern without, or use a 'rule'.")


def _escaped(code: int, special: str) -> str:
    return r"\x00" if not code else "\\" * (chr(code) in special) + chr(code)
