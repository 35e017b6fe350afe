"""The shape of a SQL expression: its operators, calls and brackets.

Any engine's syntax passes through, as a run of keywords and marks, and no token is lost.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from dqcli.model.errors import MeasureError
from dqcli.model.fragments import tokens

MOST_NESTING = 40

_PIECE = re.compile(
    r"""(?P<number>\.?\d(?:[eE][+-]\d|[\w.])*) | (?P<word>\w+) | (?P<space>\s+)
      | (?P<mark>->>?|<=>|[<>!=]=|<[<>]|>>|=>|::|\|\||//|\*\*|.)""",
    re.VERBOSE | re.DOTALL,
)
_CLOSERS = {"(": ")", "[": "]", "case": "end"}
# From the loosest to the tightest.
_LEVELS = (
    ("comparison", {"=", "==", "<>", "!=", "<", "<=", ">", ">=", "<=>", "in", "between"}),
    ("concatenation", {"||"}),
    ("arithmetic", {"+", "-"}),
    ("arithmetic", {"*", "/", "%"}),
    ("arithmetic", {"^", "**"}),
)
# The keywords that stand where a value could, and those that a value follows.
_LEADING = re.compile(
    "not|distinct|all|select|with|where|when|then|else|and|or|from|in|between|both|leading|trailing"
    "|like|ilike|rlike|regexp|glob"
)
_BEFORE_VALUES = re.compile(f"{_LEADING.pattern}|by|having|on|for|div|mod|xor|to|is")
_UNIT = re.compile(r"(year|quarter|month|week|day|hour|minute|(micro|milli)?second)(s|_\w+)?")


class Node(NamedTuple):
    """A token, with the `gap` before it, or else several `parts`."""

    kind: str
    parts: Sequence["Node"] = ()
    text: str = ""
    gap: str = ""

    @property
    def word(self) -> str:
        return self.text.lower()

    def walk(self) -> Iterator["Node"]:
        """It and all that is in it, apart from subqueries."""
        yield self
        for part in self.parts if self.kind != "subquery" else ():
            yield from part.walk()

    def arguments(self) -> list[list["Node"]]:
        """What stands between the commas of a pair of brackets."""
        runs = groupby(self.parts[1:-1], key=lambda part: part.text == ",")
        return [list(run) for is_comma, run in runs if not is_comma]


_END = Node("end")


def parse(sql: str) -> Node:
    return joined("run", _Parser(sql).run(closer=None))


def joined(kind: str, parts: Sequence[Node]) -> Node:
    return Node(kind, parts, gap=parts[0].gap if parts else "")


def _tokens(sql: str) -> Iterator[Node]:
    gap = ""
    for is_quoted, run in groupby(tokens(sql), key=lambda token: token[0] in ("string", "name")):
        pieces = list(run)
        if not is_quoted:
            found = _PIECE.finditer("".join(" " if k == "comment" else t for k, t in pieces))
            pieces = [(piece.lastgroup or "", piece[0]) for piece in found]
        for kind, text in pieces:
            if kind != "space":
                yield Node(kind, text=text, gap=gap)
            gap = " " if kind == "space" else ""


class _Parser:
    def __init__(self, sql: str) -> None:
        self._pending = list(_tokens(sql))[::-1]
        self._depth = 0

    def run(self, closer: str | None) -> list[Node]:
        """Values, and the keywords and marks between them."""
        parts: list[Node] = []
        is_value_due = True
        while self._pending and self._peek().word != closer:
            is_keyword = self._peek().kind in ("word", "name") and not is_value_due
            if is_keyword or not self._starts_value():
                parts.append(token := self._take())
                is_value_due = bool(_BEFORE_VALUES.fullmatch(token.word)) or (
                    token.kind == "mark" and token.text != "."
                )
            else:
                parts.append(self._operation(0))
                is_value_due = False
        return parts

    def _peek(self, ahead: int = 0) -> Node:
        return self._pending[-1 - ahead] if ahead < len(self._pending) else _END

    def _take(self) -> Node:
        return self._pending.pop()

    def _starts_value(self, ahead: int = 0) -> bool:
        token = self._peek(ahead)
        if token.kind == "word":
            return not _LEADING.fullmatch(token.word) and self._peek(ahead + 1).word != "by"
        return token.kind not in ("mark", "end") or token.text in ("(", "[", "+", "-", "*")

    def _operation(self, level: int) -> Node:
        """Operands and operators in turn. A long sum is one node, and so costs no depth."""
        if level == len(_LEVELS):
            return self._signed()
        kind, operators = _LEVELS[level]
        parts = [self._operation(level + 1)]
        while True:
            size = 2 if self._peek().word == "not" else 1
            is_open = len(parts) > 2 and parts[-2].word.endswith("between")
            wanted = {"and"} if is_open else operators
            if self._peek(size - 1).word not in wanted or not self._starts_value(size):
                return joined(kind, parts) if len(parts) > 1 else parts[0]
            gap, words = self._peek().gap, [self._take().text for _ in range(size)]
            parts += [Node("mark", text=" ".join(words), gap=gap), self._operation(level + 1)]

    def _signed(self) -> Node:
        signs = []
        while self._peek().text in ("+", "-") and self._starts_value(1):
            signs.append(self._take())
        parts = [self._atom()]
        while suffix := self._suffix():
            parts += suffix
        value = joined("path", parts) if len(parts) > 1 else parts[0]
        return joined("signed", [*signs, value]) if signs else value

    def _suffix(self) -> list[Node]:
        """An index, a field, a cast or a collation."""
        if self._peek().text == "[":
            return [self._enclosed()]
        is_named = self._peek(1).kind not in ("mark", "end") or self._peek(1).text == "*"
        if self._peek().word not in (".", "::", "->", "->>", "collate") or not is_named:
            return []
        parts = [self._take(), self._take()]
        if self._peek().word == "precision":
            parts.append(self._take())
        return [*parts, self._enclosed()] if self._peek().text == "(" else parts

    def _atom(self) -> Node:
        token, after = self._peek(), self._peek(1)
        if token.word in _CLOSERS:
            return self._enclosed()
        if token.kind not in ("word", "name") or after.text == ".":
            return self._take()
        if token.word == "interval" and (after.kind in ("string", "number") or self._has_unit()):
            return self._interval()
        if after.text == "(":
            return self._call()
        if token.kind == "word" and after.kind == "string":
            return joined("typed", [self._take(), self._take()])
        return joined("reference", [self._take()])

    def _has_unit(self) -> bool:
        """Whether `interval` starts one, as in `interval n day`, rather than names a column."""
        is_signed = self._peek(1).text == "-"
        return self._peek(1).text == "(" or bool(_UNIT.fullmatch(self._peek(2 + is_signed).word))

    def _interval(self) -> Node:
        parts = [self._take()]
        self._descend()
        if self._starts_value():
            parts.append(self._signed())
        self._depth -= 1
        return joined("interval", parts + self._taken_if(_UNIT.fullmatch(self._peek().word)))

    def _call(self) -> Node:
        """Its name, its arguments, and a node for each clause such as FILTER or OVER."""
        parts = [self._take(), self._enclosed()]
        while (word := self._peek().word) in ("within", "filter", "over", "ignore", "respect"):
            clause = [self._take(), *self._taken_if(self._peek().kind == "word")]
            if self._peek().text == "(":
                clause.append(self._enclosed())
            parts.append(joined(word, clause))
        return joined("call", parts)

    def _taken_if(self, wanted: object) -> list[Node]:
        return [self._take()] if wanted else []

    def _enclosed(self) -> Node:
        opener = self._take()
        closer = _CLOSERS[opener.word]
        kind = "case" if opener.word == "case" else "brackets"
        kind = "subquery" if self._peek().word in ("select", "with") else kind
        self._descend()
        inside = self.run(closer)
        self._depth -= 1
        if not self._pending:
            raise MeasureError(f"This SQL has a '{opener.word}' without its '{closer}'.")
        return joined(kind, [opener, *inside, self._take()])

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > MOST_NESTING:
            raise MeasureError(
                f"This SQL is nested over {MOST_NESTING} deep. Derive its parts as columns first."
            )
