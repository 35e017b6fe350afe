"""Translates a user's SQL expression, rewriting the parts on which engines silently disagree."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence

from sqlglot import ErrorLevel, exp
from sqlglot.errors import UnsupportedError

from dqcli.commands.prepare.formulas.functions import CHOICES, WindowRewriter, translate_call
from dqcli.commands.prepare.formulas.operators import Operators, TypedSql, common_kind
from dqcli.commands.prepare.formulas.parser import PIPES_AS_DISTANCE, parse, too_deep
from dqcli.commands.prepare.query import casts
from dqcli.commands.prepare.query.cte import Cte, SelectItem
from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.model.tables import column_or_none
from dqcli.sql.analysis.parser import sqlglot_dialect
from dqcli.sql.elements import Expr, raw_sql

_OPERATORS: dict[type, str] = {
    exp.Add: "+",
    exp.Sub: "-",
    exp.Mul: "*",
    exp.Div: "/",
    exp.Mod: "%",
    exp.Pow: "^",
    exp.BitwiseXor: "^",
    exp.DPipe: "||",
}
_BOOLEANS = (exp.Predicate, exp.Connector, exp.Escape, exp.Boolean)
_CONSTANTS: dict[type, Kind] = {exp.CurrentDate: Kind.DATE, exp.CurrentTimestamp: Kind.TIMESTAMP}
_TIMES = {"DATE": Kind.DATE, "TIMESTAMP": Kind.TIMESTAMP, "DATETIME": Kind.TIMESTAMP}
# Their first argument is a unit of time, even if a column has that name.
_TAKE_UNITS = ("timestampdiff", "timestampadd")
_VOLATILE = re.compile(r"rand(om)?|nextval|\w*uuid\w*")


class Formula:
    """A SQL expression over the columns of a CTE, translated for its engine.

    With `only`, a SQL condition, its aggregates see just the rows for which that holds.
    `aggregates` lists those that it calls, and `bare` the columns that it uses outside of them.
    """

    def __init__(
        self, sql: str, rows: Cte, *, only: str | None = None, window: WindowRewriter | None = None
    ) -> None:
        self.aggregates: list[str] = []
        self.bare: list[str] = []
        self.is_volatile = False
        self._rows, self._generator, self._only, self._window = rows, rows.generator, only, window
        self._source, self._operators = f"({sql}", Operators(rows)
        self._dialect = sqlglot_dialect(rows.ctes.session.engine.dialect.name)
        try:
            tree, words = parse(sql, self._dialect, rows.names)
            self._operands = self._read_columns(tree, set(words))
            self._term = self._translate(tree.this if isinstance(tree, exp.Paren) else tree)
        except RecursionError:
            raise too_deep() from None
        except UnsupportedError as error:
            raise MeasureError(f"This SQL cannot be used in a step: {error}") from None
        self.sql = self._term.sql

    def item(self) -> SelectItem:
        """The formula as a select item, with its type where the engine could not tell it."""
        term = self._term
        if term.column:
            return SelectItem(self.value(), self._operands[term.column].type)
        is_time_as_text = term.kind.is_time and self._rows.dialect.is_loosely_typed
        is_untold = term.kind is Kind.BOOLEAN or is_time_as_text
        type = self._generator.type_of(term.kind) if is_untold else None
        return SelectItem(self.value(), type, is_volatile=self.is_volatile)

    def value(self) -> Expr:
        return raw_sql(f"({self.sql})")

    def _symbol(self, node: exp.Expr) -> str | None:
        """The node's arithmetic or concatenation operator, if it is one."""
        if isinstance(node, exp.Distance) and self._dialect in PIPES_AS_DISTANCE:
            return "||"
        return _OPERATORS.get(type(node))

    def _read_columns(self, tree: exp.Expr, words: set[str]) -> dict[str, SelectItem]:
        """Find the expression that stands for each column in the formula."""
        rows, columns = self._rows, map(self._column, tree.find_all(exp.Column, bfs=False))
        operands = casts.operands(rows, list(dict.fromkeys(filter(None, columns))))
        # Where a formula chooses between decimals, they need one scale, and so do its literals.
        if not words.isdisjoint({"case", "if", "lag", "lead", *CHOICES}):
            places = (len(word.partition(".")[2]) for word in words)
            scaled = casts.to_common_scale(rows, list(operands.values()), max(places))
            operands = dict(zip(operands, scaled, strict=True))
        if not self._generator.needs_code_points(words):
            operands |= {c: rows.item(c) for c in operands if rows.kind(c) is Kind.TEXT}
        return operands

    def _column(self, node: exp.Column) -> str | None:
        """The column that a name means. In a subquery it may be another table's, so none."""
        is_own = not node.table and not node.find_ancestor(exp.Query)
        return column_or_none(node.name, self._rows.names) if is_own else None

    def _translate(self, node: exp.Expr) -> TypedSql:
        if term := self._rewrite(node):
            return term
        is_boolean = isinstance(node, _BOOLEANS) and not isinstance(node, exp.Any | exp.All)
        kind = Kind.BOOLEAN if is_boolean else _CONSTANTS.get(type(node), Kind.OTHER)
        return TypedSql(self._generate(node), kind, is_interval=isinstance(node, exp.Interval))

    def _generate(self, node: exp.Expr) -> str:
        """Have sqlglot write a node, once those of its parts that need it are rewritten."""

        def rewritten(part: exp.Expr) -> exp.Expr:
            is_amount = part.is_number or (part.is_string and isinstance(part.parent, exp.Interval))
            term = None if part is node or is_amount else self._rewrite(part)
            return exp.var(term.sql) if term else part

        return node.transform(rewritten, copy=False).sql(
            self._dialect, comments=False, unsupported_level=ErrorLevel.RAISE
        )

    def _rewrite(self, node: exp.Expr) -> TypedSql | None:
        """Translate a node whose meaning dq defines. Return None for any other."""
        operators = self._operators
        match node:
            case exp.Column() if column := self._column(node):
                self.bare.append(column)
                return operators.column(column, self._operands[column])
            case exp.Identifier() if node.quoted:
                return TypedSql(self._generator.name(node.name))
            case exp.Literal() if node.is_string:
                return TypedSql(self._generator.string(node.name), Kind.TEXT, string=node.name)
            case exp.Literal():
                return TypedSql(node.name, Kind.INTEGER if node.name.isdigit() else Kind.FLOAT)
            case exp.Paren():
                term = self._translate(node.this)
                return term._replace(sql=f"({term.sql})")
            case exp.Neg():
                term = operators.number(self._translate(node.this))
                return TypedSql(f"- {term.sql}", term.kind)
            case exp.Not():
                return TypedSql(f"(NOT {self._translate(node.this).sql})", Kind.BOOLEAN)
            case exp.IgnoreNulls() | exp.RespectNulls():
                term, how = self._translate(node.this), node.key.removesuffix("nulls").upper()
                return TypedSql(f"{term.sql} {how} NULLS", term.kind)
            case exp.WithinGroup():
                call, order = self._translate(node.this), self._generate(node.expression)
                return TypedSql(f"{call.sql} WITHIN GROUP ({order})", call.kind)
            case exp.RegexpLike() if self._dialect == "mysql":  # MariaDB's form.
                text, pattern = self._translate(node.this), self._translate(node.expression)
                return TypedSql(f"{text.sql} REGEXP {pattern.sql}", Kind.BOOLEAN)
            case _ if self._symbol(node):
                return operators.chain(*self._flatten(node))
            case exp.LT() | exp.LTE() | exp.GT() | exp.GTE() | exp.Between():
                self._translate_in_place(node.iter_expressions(), operators.compared_by_order)
                return TypedSql(self._generate(node), Kind.BOOLEAN)
            case exp.EQ() | exp.NEQ() | exp.NullSafeEQ() | exp.In():
                self._translate_in_place(node.iter_expressions(), operators.compared)
                return TypedSql(self._generate(node), Kind.BOOLEAN)
            case exp.Case():
                results = [*(when.args["true"] for when in node.args["ifs"]), node.args["default"]]
                terms = self._translate_in_place(filter(None, results), operators.to_common_time)
                return TypedSql(self._generate(node), common_kind(terms))
            case exp.Window() if isinstance(node.this, exp.Anonymous | exp.Filter):
                (term,) = self._translate_in_place([node.this], list)
                return TypedSql(self._generate(node), term.kind)
            case exp.Cast() if type(node) is exp.Cast:
                return self._cast(node)
            case exp.Filter() if isinstance(node.this, exp.Anonymous):
                return self._call(node.this, node.expression.this)
            case exp.Anonymous():
                return self._call(node, None)
            case exp.GroupConcat() if _is_outer_aggregate(node):
                before, sql = len(self.bare), self._generate(node)
                self._note_aggregate("group_concat", before)
                return TypedSql(sql)
        return None

    def _translate_in_place(
        self, nodes: Iterable[exp.Expr], unify: Callable[[Sequence[TypedSql]], list[TypedSql]]
    ) -> list[TypedSql]:
        """Translate sibling nodes, convert them to one type, and put the SQL in their places."""
        nodes = list(nodes)
        terms = unify(list(map(self._translate, nodes)))
        for node, term in zip(nodes, terms, strict=True):
            node.replace(exp.var(term.sql))
        return terms

    def _flatten(self, root: exp.Expr) -> tuple[list[TypedSql], list[str]]:
        """List a run of operands and operators as written, without recursion."""
        pending: list[exp.Expr | str] = [root]
        terms, symbols = [], []
        while pending:
            if isinstance(node := pending.pop(), str):
                symbols.append(node)
            elif symbol := self._symbol(node):
                pending += [node.expression, symbol, node.this]
            else:
                terms.append(self._translate(node))
        return terms, symbols

    def _cast(self, node: exp.Cast) -> TypedSql | None:
        """Translate a cast to a date or time, or a literal such as `DATE '2026-01-01'`."""
        name = "" if node.to.expressions else getattr(node.to.this, "name", "")
        if name == "DECIMAL" and self._rows.dialect.is_loosely_typed:
            # sqlglot would write REAL.
            return TypedSql(f"CAST({self._translate(node.this).sql} AS NUMERIC)")
        if not (kind := _TIMES.get(name)):
            return None
        before, term = self._source[: node.this.meta.get("start", 0)], self._translate(node.this)
        # sqlglot parses a typed literal as a cast, so only the source tells them apart.
        if term.string is not None and before.rstrip().upper().endswith(name):
            return self._operators.time(term)
        return TypedSql(self._generator.time_casts[kind].format(term.sql), kind)

    def _call(self, node: exp.Anonymous, filter_by: exp.Expr | None) -> TypedSql:
        is_quoted = isinstance(node.this, exp.Identifier) and node.this.quoted
        name = self._generator.name(node.name) if is_quoted else node.name.lower().strip()
        arguments, distinct, before = list(node.expressions), "", len(self.bare)
        if arguments and isinstance(arguments[0], exp.Distinct):
            arguments[:1], distinct = arguments[0].expressions, "DISTINCT "
        if arguments and name in _TAKE_UNITS:
            arguments[0] = exp.var(arguments[0].name)
        terms = list(map(self._translate, arguments))
        conditions = [self._translate(filter_by).sql] if filter_by else []
        is_scalar = name in ("min", "max") and len(terms) > 1
        window = None
        if name in self._generator.aggregates and not is_scalar and _is_outer_aggregate(node):
            self._note_aggregate(name, before)
            conditions, window = [*conditions, *filter(None, [self._only])], self._window
        self.is_volatile |= bool(_VOLATILE.fullmatch(name))
        condition = " AND ".join(f"({sql})" for sql in conditions)
        return translate_call(
            name, terms, self._operators, distinct=distinct, condition=condition, window=window
        )

    def _note_aggregate(self, name: str, bare_before: int) -> None:
        """Record an aggregate. The columns that were met in its arguments are not bare."""
        self.aggregates.append(name)
        del self.bare[bare_before:]


def _is_outer_aggregate(call: exp.Expr) -> bool:
    """Whether a call aggregates the step's own rows: it has no OVER, and is in no subquery."""
    while isinstance(call.parent, exp.Filter | exp.WithinGroup) and call.arg_key == "this":
        call = call.parent
    has_over = isinstance(call.parent, exp.Window) and call.arg_key == "this"
    return not has_over and not call.find_ancestor(exp.Query)
