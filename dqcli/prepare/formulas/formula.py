"""Users' SQL, rewritten where engines would give it different meanings without a word."""

import re
from collections.abc import Sequence

from dqcli.model.fragments import unquoted
from dqcli.model.kinds import Kind
from dqcli.model.tables import column_or_none
from dqcli.prepare.formulas.functions import CHOICES, Call, WindowRewriter
from dqcli.prepare.formulas.operators import Operators, TypedSql, common_kind
from dqcli.prepare.formulas.parser import Node, joined, parse
from dqcli.prepare.query import casts
from dqcli.prepare.query.cte import Cte, SelectItem
from dqcli.sql.elements import Expr, verbatim

_CONSTANTS = {
    "null": Kind.OTHER,
    "true": Kind.BOOLEAN,
    "false": Kind.BOOLEAN,
    "current_date": Kind.DATE,
    "current_timestamp": Kind.TIMESTAMP,
}
_AFTER_OUTCOMES = ("when", "else", "end")
_LOGIC = frozenset(("and", "or", "not", "is", "like", "ilike"))


class Formula:
    """With `only`, a SQL condition, its aggregates see just the rows for which that holds.

    `aggregates` are the names of those that it calls, and `bare` the columns outside of them.
    """

    def __init__(
        self, sql: str, rows: Cte, *, only: str | None = None, window: WindowRewriter | None = None
    ) -> None:
        self.aggregates: list[str] = []
        self.bare: list[str] = []
        self._rows, self._builder, self._only, self._window = rows, rows.builder, only, window
        self._operators = Operators(rows)
        self._is_in_subquery = False
        tree = parse(sql)
        self._operands = self._read_columns(list(tree.walk()))
        self._term = self._write(tree)
        self.sql = self._term.sql

    def item(self) -> SelectItem:
        """As a column, with its type where the engine could not tell it."""
        term, builder = self._term, self._builder
        if term.column:
            return SelectItem(self.value(), self._operands[term.column].type)
        is_lost = term.kind is Kind.BOOLEAN or (term.kind.is_time and builder.is_loosely_typed)
        return SelectItem(self.value(), builder.type_of(term.kind) if is_lost else None)

    def value(self) -> Expr:
        return verbatim(f"({self.sql})")

    def _read_columns(self, nodes: Sequence[Node]) -> dict[str, SelectItem]:
        rows, words = self._rows, {word for node in nodes for word in node.word.split()}
        columns = (self._column(node.parts[0]) for node in nodes if node.kind == "reference")
        operands = casts.operands(rows, list(dict.fromkeys(filter(None, columns))))
        if not words.isdisjoint({"case", "if", "lag", "lead", *CHOICES}):
            places = (len(node.text.partition(".")[2]) for node in nodes if node.kind == "number")
            scaled = casts.to_common_scale(rows, list(operands.values()), max(places, default=0))
            operands = dict(zip(operands, scaled, strict=True))
        if not self._builder.needs_code_points(words):
            operands |= {c: rows.item(c) for c in operands if rows.kind(c) is Kind.TEXT}
        return operands

    def _column(self, token: Node) -> str | None:
        if self._is_in_subquery or token.word in _CONSTANTS:
            return None
        written = unquoted(token.text) if token.kind == "name" else token.text
        return column_or_none(written, self._rows.names)

    def _write(self, node: Node) -> TypedSql:
        """By the method that is named after the node's kind, or else part by part."""
        if method := getattr(self, f"_write_{node.kind}", None):
            term: TypedSql = method(node)
            return term
        return TypedSql(self._spaced(node.parts) if node.parts else node.text)

    def _spaced(self, nodes: Sequence[Node], terms: Sequence[TypedSql] = ()) -> str:
        pieces = [""]
        for node, term in zip(nodes, terms or map(self._write, nodes), strict=True):
            would_merge = re.fullmatch(r"\w\w", pieces[-1][-1:] + term.sql[:1])
            pieces.append((" " if would_merge else node.gap) + term.sql)
        return "".join(pieces).strip()

    def _write_run(self, node: Node) -> TypedSql:
        if len(node.parts) == 1:
            return self._write(node.parts[0])
        words = {part.word for part in node.parts}
        is_logic = words & _LOGIC and words <= {"", *_LOGIC}
        return TypedSql(self._spaced(node.parts), Kind.BOOLEAN if is_logic else Kind.OTHER)

    def _write_number(self, node: Node) -> TypedSql:
        return TypedSql(node.text, Kind.INTEGER if node.text.isdigit() else Kind.FLOAT)

    def _write_string(self, node: Node) -> TypedSql:
        if not node.text.startswith("'"):
            return TypedSql(node.text)
        return TypedSql(self._builder.string(text := unquoted(node.text)), Kind.TEXT, string=text)

    def _write_name(self, node: Node) -> TypedSql:
        """Else SQLite would read a mistyped "name" as text, and MariaDB any."""
        return TypedSql(self._builder.name(unquoted(node.text)))

    def _write_reference(self, node: Node) -> TypedSql:
        (token,) = node.parts
        if (column := self._column(token)) is None:
            return self._write(token)._replace(kind=_CONSTANTS.get(token.word, Kind.OTHER))
        self.bare.append(column)
        return self._operators.column(column, self._operands[column])

    def _write_typed(self, node: Node) -> TypedSql:
        """Such as `DATE '2026-01-01'`."""
        type, text = node.parts
        if type.word in ("date", "timestamp"):
            return self._operators.time(self._write(text))
        return TypedSql(self._spaced(node.parts))

    def _write_interval(self, node: Node) -> TypedSql:
        return TypedSql(self._spaced(node.parts), is_interval=True)

    def _write_signed(self, node: Node) -> TypedSql:
        *signs, value = node.parts
        term = self._operators.number(self._write(value))
        return TypedSql(" ".join(sign.text for sign in signs) + term.sql, term.kind)

    def _write_arithmetic(self, node: Node) -> TypedSql:
        term = self._write(node.parts[0])
        for operator, operand in zip(node.parts[1::2], node.parts[2::2], strict=True):
            term = self._operators.arithmetic(term, operator.text, self._write(operand))
        return term

    def _write_concatenation(self, node: Node) -> TypedSql:
        """Some engines would join texts before they add numbers."""
        parts = [(part.kind, self._write(part).sql) for part in node.parts[::2]]
        return TypedSql(" || ".join(f"({s})" if kind == "arithmetic" else s for kind, s in parts))

    def _write_comparison(self, node: Node) -> TypedSql:
        *parts, last = node.parts
        is_list = parts[-1].word.endswith("in") and last.kind == "brackets"
        listed = [joined("run", each) for each in last.arguments()] if is_list else [last]
        terms = list(map(self._write, [*parts[::2], *listed]))
        if len(parts) == 2 or (len(parts) == 4 and parts[3].word == "and"):
            terms = self._operators.compared(terms)
        sqls, cut = [term.sql for term in terms], len(parts) // 2
        start = "".join(f"{sql} {mark.text} " for sql, mark in zip(sqls, parts[1::2], strict=False))
        end = f"({', '.join(sqls[cut:])})" if is_list else sqls[cut]
        return TypedSql(start + end, Kind.BOOLEAN)

    def _write_brackets(self, node: Node) -> TypedSql:
        opener, *inside, closer = node.parts
        term = self._write(joined("run", inside))
        sql = f"{opener.text}{term.sql}{closer.text}"
        return term._replace(sql=sql) if opener.text == "(" else TypedSql(sql)

    def _write_subquery(self, node: Node) -> TypedSql:
        """Its names may be another table's, so they are left to the engine."""
        former, self._is_in_subquery = self._is_in_subquery, True
        sql = self._spaced(node.parts)
        self._is_in_subquery = former
        return TypedSql(sql)

    def _write_case(self, node: Node) -> TypedSql:
        parts, terms = node.parts, list(map(self._write, node.parts))
        places = [at + 1 for at, part in enumerate(parts) if part.word in ("then", "else")]
        if not all(at + 1 < len(parts) and parts[at + 1].word in _AFTER_OUTCOMES for at in places):
            return TypedSql(self._spaced(parts, terms))
        outcomes = self._operators.to_common_time([terms[at] for at in places])
        for at, outcome in zip(places, outcomes, strict=True):
            terms[at] = outcome
        return TypedSql(self._spaced(parts, terms), common_kind(outcomes))

    def _write_call(self, node: Node) -> TypedSql:
        before = len(self.bare)
        call = Call(node, self._write, self._operators)
        if self._is_in_subquery or not call.is_aggregate():
            return call.term()
        self.aggregates.append(call.name)
        del self.bare[before:]
        return call.term(self._only, self._window)
