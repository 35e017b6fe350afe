"""Translates a Python pattern to an engine's flavor of regular expressions.

Classes and case are written out character by character, since engines disagree on what `\\d`, `.`
and `(?i)` match.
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
    contains,
    merged,
    parse,
    ranges_of,
)

_WORD = "[0-9A-Z_a-z]"
_EMULATED_BOUNDARY = f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))"


class RegexFlavor(Struct, frozen=True):
    """The features of an engine's regular expressions. The defaults are those of POSIX."""

    start: str = "^"
    end: str = "$"
    group: str = "("
    # Whether it has a `\b` that is known to be ASCII.
    has_boundary: bool = False
    # Whether it has lookahead, lookbehind and backreferences.
    has_lookaround: bool = False
    has_escapes_in_classes: bool = True
    most_repeats: int = 255
    # The greatest product of the counts of repeats within repeats.
    most_nested: float = inf
    # Whether it tries every path in turn, so that some patterns take exponential time.
    may_backtrack_forever: bool = False


RE2 = RegexFlavor(r"\A", r"\z", "(?:", has_boundary=True, most_nested=1000)
PERL = RegexFlavor(
    r"\A", r"\z", "(?:", has_lookaround=True, most_repeats=65_535, may_backtrack_forever=True
)


def transpile(pattern: str, flavor: RegexFlavor) -> str:
    """Translate a pattern to one whose search succeeds only if the whole text matches."""
    if flavor.may_backtrack_forever and is_explosive(pattern):
        raise MeasureError(f"This engine could take for ever over the pattern. {EXPLOSIVE}")
    tree = parse(pattern)
    return f"{flavor.start}{_Generator(flavor, tree.state.flags).sequence(tree)}{flavor.end}"


class _Generator(Struct, frozen=True):
    """Writes a parse tree in a flavor. `times` is the product of the enclosing repeats."""

    flavor: RegexFlavor
    flags: int
    times: int = 1

    def sequence(self, items: Items) -> str:
        return "".join(self._item(str(kind), detail) for kind, detail in items)

    def _item(self, kind: str, detail: Any) -> str:
        match kind:
            case "ANY":
                return f"{self.flavor.group}[^\n]|\n)" if self.flags & re.S else "[^\n]"
            case "LITERAL" | "NOT_LITERAL" | "IN":
                return self._one_of(*class_of(kind, detail, self.flags))
            case "BRANCH":
                return f"{self.flavor.group}{'|'.join(map(self.sequence, detail[1]))})"
            case "SUBPATTERN":
                number, added, removed, items = detail
                inside = replace(self, flags=(self.flags | added) & ~removed).sequence(items)
                return f"{'(' if number else self.flavor.group}{inside})"
            # Which of several whole matches is found first makes no difference.
            case "MAX_REPEAT" | "MIN_REPEAT":
                return self._repeated(*detail)
            case "AT":
                return self._anchor(str(detail))
            case "ASSERT" | "ASSERT_NOT" if self.flavor.has_lookaround:
                looks = ("<" if detail[0] < 0 else "") + ("=" if kind == "ASSERT" else "!")
                return f"(?{looks}{self.sequence(detail[1])})"
            case "GROUPREF" if self.flavor.has_lookaround and not self.flags & re.I:
                return f"(?:\\{detail})"
        raise _unsupported(_FEATURES.get(kind, "possessive or conditional matching"))

    def _repeated(self, least: int, most: int, items: Any) -> str:
        is_character = len(items) == 1 and str(items[0][0]) in CHARACTERS
        is_open = most == OPEN_END
        count = max(1, least if is_open else most)
        times = self.times * (min(count, self.flavor.most_repeats) if is_character else count)
        if times > self.flavor.most_nested:
            raise _unsupported(f"counts that multiply to over {self.flavor.most_nested:,}")
        item = replace(self, times=times).sequence(items)
        item = item if is_character else f"{self.flavor.group}{item})"
        if is_open and least < 2:
            return item + ("+" if least else "*")
        if not is_character or count <= self.flavor.most_repeats:
            return f"{item}{{{least},{'' if is_open else most}}}"
        needed = "".join(f"{item}{{{part}}}" for part in self._split_count(least))
        if is_open:
            return f"{needed}{item}*"
        return needed + "".join(f"{item}{{0,{part}}}" for part in self._split_count(most - least))

    def _split_count(self, count: int) -> list[int]:
        """Split a repeat count into parts within the engine's limit."""
        most = self.flavor.most_repeats
        return [min(most, rest) for rest in range(count, 0, -most)]

    def _anchor(self, anchor: str) -> str:
        flavor = self.flavor
        if anchor.endswith("BOUNDARY"):
            if flavor.has_boundary:
                return r"\B" if "NON" in anchor else r"\b"
            if flavor.has_lookaround:
                return f"(?!{_EMULATED_BOUNDARY})" if "NON" in anchor else _EMULATED_BOUNDARY
            raise _unsupported(r"\b")
        if self.flags & re.M and not anchor.endswith("STRING"):
            raise _unsupported("^ or $ inside a text")
        return flavor.start if "BEGINNING" in anchor else flavor.end

    def _one_of(self, ranges: Ranges, negated: bool) -> str:
        # Not every engine can name NUL, with which `\D` and its like start.
        if contains(ranges, "\0") and (others := complement(ranges)) and others[-1][1] < 128:
            ranges, negated = others, not negated
        if not negated and len(ranges) == 1 and ranges[0][0] == ranges[0][1]:
            return _escaped(ranges[0][0], r"\.^$*+?()[]{}|")
        # Last in a class, a dash is itself on every engine.
        dash = "-" if contains(ranges, "-") else ""
        ranges = complement(merged(complement(ranges) + ranges_of("-")))
        members = "".join(
            "-".join(_escaped(end, r"\[]^") for end in dict.fromkeys(span)) for span in ranges
        )
        if "\\" in members and not self.flavor.has_escapes_in_classes:
            raise _unsupported(r"\, [, ] or ^ in a class")
        return f"[{'^' if negated else ''}{members}{dash}]"


_FEATURES: Mapping[str, str] = {
    "ASSERT": "lookahead or lookbehind",
    "ASSERT_NOT": "lookahead or lookbehind",
    "GROUPREF": "backreferences",
}


def _unsupported(feature: str) -> MeasureError:
    return inexact_error(f"match {feature}", "Write the pattern without, or use a 'rule'.")


def _escaped(code: int, special: str) -> str:
    return r"\x00" if not code else "\\" * (chr(code) in special) + chr(code)
