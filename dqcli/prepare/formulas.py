"""Users' SQL, rewritten where engines would give it different meanings without a word."""

import re
from collections.abc import Iterator

from dqcli.model import notation
from dqcli.model.errors import MeasureError
from dqcli.model.fragments import tokens, unquoted
from dqcli.model.kinds import Kind
from dqcli.model.tables import column_or_none
from dqcli.model.values import parse_time
from dqcli.prepare import readings
from dqcli.prepare.rows import Item, Rows
from dqcli.sql.elements import Expr, verbatim

_OPENERS = {"(": ")", "[": "]", "case": "end"}
# The words after which a value can stand.
_BEFORE_VALUES = re.compile(
    "and|or|not|case|when|then|else|by|distinct|all|from|like|ilike|in|between|select|where|having"
    "|on|for|interval|both|leading|trailing|div|mod|xor|regexp|rlike|glob|to|is"
)
_NEVER_COLUMNS = frozenset(["case", "when", "distinct", "not", "null", "true", "false", "select"])
# Functions whose first argument is a unit of time, whatever the columns are named.
_TAKE_UNITS = ("extract", "timestampdiff", "timestampadd")
_CHOICES = frozenset(("case", "coalesce", "ifnull", "if", "greatest", "least", "lag", "lead"))
_AFTER_CALLS = ("filter", "over", "within", "group", "precision")


class Formula:
    """`columns` are the columns that it names, by their places among its tokens."""

    def __init__(self, sql: str, rows: Rows) -> None:
        self.rows = rows
        self.kinds: list[str] = []
        self.texts: list[str] = []
        self._gaps = [""]
        for kind, text in tokens(sql):
            if kind == "space":
                self._gaps[-1] = " "
            else:
                self.kinds.append(kind)
                self.texts.append(text)
                self._gaps.append("")
        self.words = [text.lower() for text in self.texts]
        self.closers = self._pair_up()
        self.columns = {at: found for at in range(len(self.texts)) if (found := self._column(at))}
        self._rewrite()

    def item(self) -> Item:
        """As a column. One that only picks another's value has that one's type."""
        is_pick = len(self.texts) == 1 or (len(self.texts) == 4 and self.word(0) in ("min", "max"))
        picked = [self._operands[column].type for column in self.columns.values() if is_pick]
        return Item(self.value(), picked[0] if picked else None)

    def value(self) -> Expr:
        return verbatim(self.sql() if len(self.texts) == 1 else f"({self.sql()})")

    def sql(self, start: int = 0, end: int | None = None) -> str:
        pairs = zip(self._gaps[start:end], self.texts[start:end], strict=False)
        return "".join(gap + text for gap, text in pairs).strip()

    def word(self, at: int) -> str:
        return self.words[at] if 0 <= at < len(self.words) else ""

    def calls(self) -> Iterator[tuple[str, int, int]]:
        """Each function's name, its place, and that of its closing parenthesis."""
        for at, kind in enumerate(self.kinds):
            if kind == "word" and self.word(at + 1) == "(":
                yield self.words[at], at, self.closers[at + 1]

    def replace(self, first: int, last: int, sql: str) -> None:
        self.texts[first : last + 1] = [sql] + [""] * (last - first)

    def _pair_up(self) -> dict[int, int]:
        closers: dict[int, int] = {}
        open: list[int] = []
        for at, word in enumerate(self.words):
            if word in _OPENERS:
                open.append(at)
            elif open and word == _OPENERS[self.words[open[-1]]]:
                closers[open.pop()] = at
        if open:
            opener = self.words[open[-1]]
            raise MeasureError(f"This SQL has a '{opener}' without its '{_OPENERS[opener]}'.")
        return closers

    def _column(self, at: int) -> str | None:
        kind, before, after = self.kinds[at], self.word(at - 1), self.word(at + 1)
        if before in (".", ":", "as", "collate") or after in (".", "("):
            return None
        if kind == "name":
            return column_or_none(unquoted(self.texts[at]), self.rows.names)
        is_operand = not before or _BEFORE_VALUES.fullmatch(before) or self.kinds[at - 1] == "mark"
        is_unit = before == "(" and self.word(at - 2) in _TAKE_UNITS
        is_other = self.words[at] in _NEVER_COLUMNS or self.words[at][0].isdigit()
        if kind != "word" or not is_operand or is_unit or is_other or before == ")":
            return None
        return None if after.startswith("'") else column_or_none(self.texts[at], self.rows.names)

    def _rewrite(self) -> None:
        self._write_columns()
        for at, kind in enumerate(self.kinds):
            if kind == "string" and self.texts[at].startswith("'"):
                self.texts[at] = self._string(unquoted(self.texts[at]))
            elif kind == "name" and at not in self.columns:
                # Else SQLite would read a mistyped "name" as text, and MariaDB any.
                self.texts[at] = self.rows.builder.name(unquoted(self.texts[at]))
        # From the right, so that what is wrapped first lies inside what is wrapped later.
        calls = {at: (name, end) for name, at, end in self.calls()}
        for at in reversed(range(len(self.words))):
            if at in calls:
                self._respell(at, *calls[at])
            elif self.words[at] == "/" and "/" not in (self.word(at - 1), self.word(at + 1)):
                self._divide_exactly(at + 1)

    def _write_columns(self) -> None:
        rows = self.rows
        self._operands = readings.operands(rows, list(dict.fromkeys(self.columns.values())))
        if not _CHOICES.isdisjoint(self.words):
            typed = max(map(len, re.findall(r"\.(\d+)", self.sql())), default=0)
            scaled = readings.on_one_scale(rows, list(self._operands.values()), typed)
            self._operands = dict(zip(self._operands, scaled, strict=True))
        is_exact = rows.builder.needs_code_points(self.words)
        for at, column in self.columns.items():
            is_kept = rows.kind(column) is Kind.TEXT and not is_exact
            value = rows.cell(column) if is_kept else self._operands[column].value
            is_name = rows.shop.sql(value) == rows.shop.quote(column)
            self.texts[at] = rows.shop.sql(value) if is_name else f"({rows.shop.sql(value)})"

    def _string(self, text: str) -> str:
        """Where times are kept as text, one that is typed in must be spelled as they are."""
        builder = self.rows.builder
        has_text_times = any(self.rows.column(c).type.declared for c in self.columns.values())
        if has_text_times and ":" in text and re.fullmatch(notation.TIME, text):
            try:
                return builder.time(parse_time(text))
            except ValueError as complaint:
                raise MeasureError(str(complaint)) from None
        return builder.string(text)

    def _respell(self, at: int, name: str, end: int) -> None:
        if name not in self.rows.builder.calls or end == at + 2:
            return
        opening, closing = self.rows.builder.calls[name].split("{}")
        if self.word(at + 2) == "distinct":
            opening, self.texts[at + 2] = opening.replace("(", "(DISTINCT ", 1), ""
        last = at + 2
        while self.word((last := self.closers.get(last, last)) + 1) not in (",", ")"):
            last += 1
        self.replace(at, at + 1, opening)
        self.texts[last + 1] = closing.removesuffix(")") + self.texts[last + 1]

    def _divide_exactly(self, first: int) -> None:
        """7 / 2 is 3.5, and a division by zero is NULL."""
        last = self._end_of_operand(first)
        if last < len(self.texts):
            self.texts[first] = f"nullif(CAST({self.texts[first]}"
            self.texts[last] += f" AS {self.rows.builder.type_names[Kind.FLOAT]}), 0)"

    def _end_of_operand(self, at: int) -> int:
        while self.word(at) in ("+", "-", "."):
            at += 1
        while True:
            at = self.closers.get(at, at)
            after = self.word(at + 1)
            is_exponent = after in ("+", "-") and re.fullmatch(r"\d+e", self.word(at))
            is_dotted = after == "." and not self._gaps[at + 2] and self.word(at + 2)[:1].isalnum()
            if after == "^" or is_exponent or is_dotted:
                return self._end_of_operand(at + 2)
            if after not in ("(", "[", ".", ":", *_AFTER_CALLS):
                return at
            at += 3 if after == ":" else 1


def formula(sql: str, rows: Rows) -> Expr:
    return Formula(sql, rows).value()
