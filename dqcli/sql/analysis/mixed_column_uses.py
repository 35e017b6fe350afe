"""Finds out whether users' SQL takes each mention of a mixed column as a value or as text."""

import re
from collections.abc import Iterator, Mapping
from enum import IntEnum, auto
from typing import NamedTuple

from sqlglot import exp

from dqcli.model import notation
from dqcli.model.kinds import Kind
from dqcli.model.tables import column_or_none
from dqcli.sql.analysis.parser import Node
from dqcli.sql.analysis.syntax_trees import (
    function_name,
    is_table,
    operands_of,
    output_name,
    reads_from,
    sources_of,
)
from dqcli.sql.columns import Mixed

# Functions and operators by their names without underscores, or sqlglot's for special syntax.
_GIVE_TEXT = {
    *("bracket", "collate", "concat", "concatws", "dpipe", "format", "groupconcat", "hex", "lcase"),
    *("left", "lower", "lpad", "ltrim", "md5", "printf", "quote", "regexpextract", "regexpreplace"),
    *("replace", "reverse", "right", "rpad", "rtrim", "sha1", "sha256", "splitpart", "stringagg"),
    *("stripaccents", "substr", "substring", "translate", "trim", "typeof", "ucase", "upper"),
}
_TAKE_TEXT = _GIVE_TEXT | {
    *("ascii", "charlength", "contains", "endswith", "glob", "hash", "ilike", "instr", "len"),
    *("length", "like", "regexpfullmatch", "regexplike", "regexpmatches", "similarto", "split"),
    *("startswith", "stringsplit", "strlen", "strpos", "strposition", "strptime", "trystrptime"),
    "unicode",
}
_ARITHMETIC = {
    *("abs", "add", "avg", "ceil", "datediff", "div", "extract", "floor", "intdiv", "ln", "mod"),
    *("mul", "neg", "pow", "power", "round", "sign", "sqrt", "stddev", "sub", "sum", "variance"),
}
_WRAPPERS = (
    *(exp.Paren, exp.Tuple, exp.Distinct, exp.Subquery, exp.IgnoreNulls, exp.Window, exp.Filter),
    *(exp.Order, exp.AnyValue, exp.First, exp.FirstValue, exp.Lag, exp.Last, exp.LastValue),
    exp.Lead,
)
_CHOICES = (exp.Coalesce, exp.Nullif, exp.Case, exp.If)
_LISTS = (*_CHOICES, exp.Any, exp.All, exp.Array, exp.Tuple)
_EXTREMES = (exp.Min, exp.Max, exp.Greatest, exp.Least)
_PAIRS = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ)
_EQUALITIES = (*_PAIRS, exp.In, exp.Is)
ORDERINGS = (exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between)


class Use(IntEnum):
    """How SQL takes a mention, in rising precedence."""

    EITHER = auto()
    SORT_KEY = auto()
    TEXT = auto()
    # Beside or inside something whose type only the engine knows.
    LIKELY_VALUE = auto()
    VALUE = auto()


class Context(NamedTuple):
    """Where the SQL runs. It is a condition on the table `alias`, or else a query on T."""

    dialect: str
    alias: str | None
    kinds: Mapping[str, Kind]
    is_rule: bool
    bills_by_scan: bool

    @property
    def is_query(self) -> bool:
        return self.alias is None

    @property
    def is_server(self) -> bool:
        return self.dialect not in ("duckdb", "sqlite")

    def column(self, node: Node) -> str | None:
        """Return the table's column that a node is, also where a subquery has passed it on."""
        if isinstance(node, exp.Column) and (self.is_direct(node) or self._is_passed(node)):
            return column_or_none(node.name, list(self.kinds))
        return None

    def is_direct(self, node: Node) -> bool:
        """Whether a column or `*` reads the tested table itself."""
        sources = sources_of(node)
        if self.alias is not None:
            return not sources and node.table.lower() in ("", self.alias.lower())
        return any(isinstance(each, exp.Table) and each.name.upper() == "T" for each in sources)

    def _is_passed(self, node: Node) -> bool:
        """Whether a column reads a subquery or a CTE."""
        ctes = {cte.alias.lower() for cte in node.root().find_all(exp.CTE)}
        return self.is_query and any(
            isinstance(each, exp.Subquery) or each.name.lower() in ctes for each in sources_of(node)
        )


def marked(tree: Node, *uses: Use) -> Iterator[Node]:
    """Yield the mentions that `Uses` has marked with one of these uses."""
    return (node for node in tree.find_all(exp.Column) if node.meta.get("use") in uses)


class Uses:
    """Marks a copy of a syntax tree.

    Each mention of a mixed column gets its `name` and `use`. A comparison that each row settles
    for itself, as values if all its cells are, gets the names of its operands as `by_row`.
    """

    def __init__(self, tree: Node, context: Context, mixed: Mapping[str, Mixed]) -> None:
        self.tree: Node = tree.copy() if context.is_query else exp.paren(tree)
        self.mixed, self._context = dict(mixed), context
        for between in list(self.tree.find_all(exp.Between)):
            cell, low, high = (between.args[key] for key in ("this", "low", "high"))
            if all((its := self._mixed_of(o)) and its.kind is Kind.TEXT for o in (cell, low, high)):
                # A row may have a number for only one of the bounds.
                between.replace(exp.paren((cell >= low) & (cell <= high)))
        named = [(context.column(node), node) for node in self.tree.find_all(exp.Column)]
        mentions = [(name, node) for name, node in named if name and name in mixed]
        for name, node in mentions:
            if self.mixed[name].kind is Kind.TEXT and (kind := self._kind_needed(node)):
                self.mixed[name] = Mixed(kind)
        for name, node in mentions:
            node.meta.update(name=name, use=self._use(node, self.mixed[name]))

    def not_plain_text(self) -> set[str]:
        """Return the columns whose content bears on how the SQL must be read."""
        mentions = marked(self.tree, Use.SORT_KEY, Use.LIKELY_VALUE, Use.VALUE)
        by_row = (name for node in self.tree.walk() for name in node.meta.get("by_row", ()))
        return {*(node.meta["name"] for node in mentions), *by_row}

    def left_as_text(self) -> set[str]:
        """Return the columns whose values the SQL needs where an engine would use their text."""
        mentions = marked(self.tree, Use.SORT_KEY, Use.LIKELY_VALUE, Use.VALUE)
        return {node.meta["name"] for node in mentions if not self._is_converted(node)}

    def _is_converted(self, node: Node) -> bool:
        """Whether a cast, arithmetic or a value beside it makes an engine convert it or fail."""
        parent = node.parent
        if isinstance(parent, (exp.Add, *_EQUALITIES, *ORDERINGS, *_CHOICES, *_EXTREMES)):
            others = [_bare(other) for other in operands_of(parent) if other is not node]
            if any(self._is_value(other) and not other.is_string for other in others):
                return True
        if isinstance(parent, (exp.Paren, exp.Distinct, *_CHOICES)):
            return self._is_converted(parent)
        # SQL Server's `+` joins two texts.
        converts = _ARITHMETIC - {"add"}
        return isinstance(parent, exp.Cast) or function_name(parent or node) in converts

    def _mixed_of(self, operand: Node) -> Mixed | None:
        return self.mixed.get(self._context.column(_bare(operand)) or "")

    def _kind_needed(self, node: Node) -> Kind | None:
        """Return the kind that the SQL needs of a column of mostly words, if it is not text."""
        mixed = self._mixed_of(node)
        if not mixed or mixed.is_declared:
            return None
        if function_name(node.parent or node) in _ARITHMETIC and mixed.has_strays:
            return Kind.DECIMAL
        for other in map(_bare, operands_of(node.parent) if _is_ordered(node) else ()):
            name = self._context.column(other) or ""
            kind = self.mixed[name].kind if name in self.mixed else self._context.kinds.get(name)
            constant = other.name if other.is_string and mixed.has_strays else ""
            if other.is_number or (kind and kind.is_number) or _is_number(constant):
                return Kind.DECIMAL
            if (kind and kind.is_time) or re.fullmatch(notation.TIME, constant):
                return Kind.TIMESTAMP
        return None

    def _use(self, node: Node, mixed: Mixed) -> Use:
        parent = node.parent
        if isinstance(parent, exp.Alias | exp.Select):
            return self._use_of_output(parent if isinstance(parent, exp.Alias) else node, mixed)
        if isinstance(parent, exp.Group) or node.arg_key == "partition_by":
            return Use.EITHER
        if isinstance(parent, _WRAPPERS):
            return self._use(parent, mixed)
        if mixed.kind is Kind.TEXT:
            return self._use_of_words(node)
        if parent is None:
            return Use.VALUE
        if isinstance(parent, exp.Ordered):
            return Use.VALUE if mixed.is_declared else self._use_in_order(node, parent.parent)
        if nulled_word(parent) is not None:
            return Use.VALUE if self._use(parent, mixed) is Use.VALUE else Use.TEXT
        if isinstance(parent, exp.Count) or isinstance(parent.args.get("expression"), exp.Null):
            return Use.VALUE if mixed.is_declared else Use.TEXT
        if isinstance(parent, exp.Cast):
            types = exp.DataType
            own = types.TEMPORAL_TYPES if mixed.kind.is_time else types.NUMERIC_TYPES
            # Where a look at the column is billed, the engine's own cast refuses a word for free.
            is_lenient = isinstance(parent, exp.TryCast) or self._context.bills_by_scan
            return Use.VALUE if parent.to.is_type(*own) and not is_lenient else Use.TEXT
        if function_name(parent) in _TAKE_TEXT:
            return Use.TEXT
        if isinstance(parent, _EQUALITIES + ORDERINGS + _CHOICES + _EXTREMES):
            return self._use_among(node, mixed)
        return Use.VALUE if function_name(parent) in _ARITHMETIC else self._use_in_unknown()

    def _use_in_order(self, node: Node, order: Node) -> Use:
        """Return SORT_KEY where the ORDER BY may have more keys, to sort words after values."""
        owner, is_column = order.parent, self._context.column(node)
        if isinstance(order.this, exp.Distinct):
            return Use.TEXT
        if isinstance(owner, exp.Window):
            is_fixed = "RANGE" in (owner.args.get("spec") or owner).text("kind").upper()
        else:
            is_fixed = bool(owner.args.get("distinct"))
            is_fixed |= isinstance(owner, exp.SetOperation | exp.WithinGroup)
        if is_column and not is_fixed:
            return Use.SORT_KEY
        distinct_on = (each.args.get("on") for each in owner.find_all(exp.Distinct))
        picks_rows = owner.args.get("limit") or owner.args.get("offset") or any(distinct_on)
        return Use.EITHER if isinstance(owner, exp.Query) and not picks_rows else Use.VALUE

    def _use_in_unknown(self) -> Use:
        """Return the use in an unknown function. No trial can tell on a server."""
        return Use.TEXT if self._context.is_server else Use.LIKELY_VALUE

    def _use_of_words(self, node: Node) -> Use:
        """Return the use of a column of mostly words. Its values are all but its placeholders."""
        operands = operands_of(node.parent) if _is_ordered(node) else []
        all_mixed = [m for m in map(self._mixed_of, operands) if m and not m.is_declared]
        if len(all_mixed) == len(operands) and any(m.has_strays or m.is_sampled for m in all_mixed):
            self._settle_by_row(node.parent)
            return Use.VALUE if any(m.has_strays for m in all_mixed) else Use.TEXT
        return Use.TEXT

    def _settle_by_row(self, comparison: Node) -> None:
        comparison.meta["by_row"] = [
            self._context.column(_bare(o)) for o in operands_of(comparison)
        ]

    def _use_among(self, node: Node, mixed: Mixed) -> Use:
        """Return the use where it is compared with other operands, or one of them is chosen."""
        parent = node.parent
        is_switch = isinstance(parent, exp.Case) and node.arg_key == "this"
        is_equality = is_switch or isinstance(parent, _EQUALITIES)
        others = [each.this for each in parent.args["ifs"]] if is_switch else operands_of(parent)
        others = [_bare(other) for other in others if other is not node]
        if self._context.dialect == "duckdb" and any(map(self._is_number_column, others)):
            # It refuses to mix them with text.
            return Use.VALUE
        if parent.args.get("query") or any(self._is_text(o, mixed, is_equality) for o in others):
            return Use.TEXT
        if is_equality:
            return self._use_in_equality(node, others)
        if isinstance(parent, ORDERINGS):
            is_known = all(self._mixed_of(other) or self._is_value(other) for other in others)
            return Use.VALUE if is_known else Use.LIKELY_VALUE
        if any(other.is_number for other in others):
            return Use.VALUE
        if isinstance(parent, exp.If) and isinstance(parent.parent, exp.Case):
            parent = parent.parent
        use = self._use(parent, mixed)
        return Use.VALUE if use is Use.EITHER and isinstance(parent, _EXTREMES) else use

    def _use_in_equality(self, node: Node, others: list[Node]) -> Use:
        """Return the use in an equality: text, unless the other side is a number or a time."""
        sides = [_bare(node), *others]
        if any(map(self._is_value, sides)):
            return Use.VALUE
        if not all(isinstance(side, (exp.Column, exp.Null, *_LISTS)) for side in sides):
            return self._use_in_unknown()
        pair = list(filter(None, map(self._mixed_of, sides)))
        are_times = [mixed.kind.is_time for mixed in pair if not mixed.is_padded]
        # Keys and codes are matched as they are spelled, which also keeps joins quick.
        is_join = isinstance(node.find_ancestor(exp.Join, exp.Select), exp.Join)
        is_key = is_join or len({side.text("table") for side in sides} - {""}) > 1
        if (
            isinstance(node.parent, _PAIRS)
            and are_times in ([False, False], [True, True])
            and any(m.has_strays for m in pair)
            and not (is_key or self._context.is_server)
        ):
            self._settle_by_row(node.parent)
        return Use.TEXT

    def _is_number_column(self, operand: Node) -> bool:
        name = self._context.column(operand)
        return name is not None and name not in self.mixed and self._context.kinds[name].is_number

    def _is_value(self, operand: Node) -> bool:
        """Whether it is plainly a number or a time, and no column that may hold a word."""
        if mixed := self._mixed_of(operand):
            return mixed.is_declared
        if isinstance(operand, _LISTS + _WRAPPERS):
            return any(self._is_value(_bare(each)) for each in operands_of(operand))
        if isinstance(operand, _EXTREMES):
            return any(self._mixed_of(o) or self._is_value(o) for o in operands_of(operand))
        is_plain = isinstance(operand, exp.Literal | exp.Cast | exp.Count | exp.CurrentDate)
        return (
            is_plain or function_name(operand) in _ARITHMETIC or bool(self._context.column(operand))
        )

    def _is_text(self, other: Node, mixed: Mixed, is_equality: bool) -> bool:
        """Whether the operand beside a mixed column makes that text."""
        context = self._context
        if mixed.kind.is_time and context.dialect == "sqlite" and not is_equality:
            # Its times are text anyhow.
            return bool(other.is_string and not other.name[:1].isdigit())
        if other.is_string and mixed.kind.is_time:
            # ISO dates compare rightly as text, and then an index or a partition can serve.
            is_clean = mixed.is_sampled and not (mixed.has_strays or context.is_rule)
            is_kept = is_clean or context.bills_by_scan or (is_equality and context.is_server)
            return is_kept or not re.fullmatch(notation.TIME, other.name)
        if other.is_string:
            is_code = (is_equality and not mixed.is_declared) or mixed.is_padded
            return is_code or not _is_number(other.name)
        if isinstance(other, _LISTS + _EXTREMES):
            return any(self._is_text(_bare(o), mixed, is_equality) for o in operands_of(other))
        if isinstance(other, exp.Cast):
            return other.to.is_type(*exp.DataType.TEXT_TYPES)
        if its := self._mixed_of(other):
            return its.kind is Kind.TEXT
        return function_name(other) in (*_GIVE_TEXT, "strftime")

    def _use_of_output(self, output: Node, mixed: Mixed) -> Use:
        """Return the use of a subquery's column, which is that of the queries around it."""
        select = output.parent
        while isinstance(select.parent, exp.SetOperation):
            select = select.parent
        if not is_table(select):
            return self._use(select, mixed)
        name = output_name(output, select)
        readers = [
            node
            for node in select.root().find_all(exp.Column)
            if node.name.lower() == name and reads_from(node, select)
        ]
        if output.alias and not column_or_none(output.alias, list(self._context.kinds)):
            own = output.parent.find_all(exp.Column)
            readers += [node for node in own if node.name.lower() == output.alias.lower()]
        uses = (self._use(node, mixed) for node in readers if node.parent is not output)
        return max((use for use in uses if use is not Use.SORT_KEY), default=Use.EITHER)


def nulled_word(node: Node) -> str | None:
    """Return the word if the node is `nullif(column, 'word')`, which makes it no stray."""
    is_on_column = isinstance(node, exp.Nullif) and isinstance(node.this, exp.Column)
    is_word = is_on_column and node.expression.is_string and not node.expression.name[:1].isdigit()
    return node.expression.name if is_word else None


def _bare(operand: Node) -> Node:
    """Return an operand without parentheses or `nullif`, or the output of a scalar subquery."""
    operand = operand.unnest()
    if nulled_word(operand) is not None:
        return operand.this
    is_scalar = isinstance(operand, exp.Select) and len(operand.selects) == 1
    return _bare(operand.selects[0].unalias()) if is_scalar else operand


def _is_ordered(node: Node) -> bool:
    return isinstance(node.parent, ORDERINGS)


def _is_number(text: str) -> bool:
    return re.fullmatch(notation.NUMBER, text) is not None
