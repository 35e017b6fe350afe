"""Finds out whether users' SQL takes each mention of a mixed column as a value or as text.

The SQL is rewritten to read `dq_value_N`, `dq_text_N` and `dq_stray_N`, where N is the column's
place among the mixed ones: its number or time, its cell as it is, and whether that is a stray word.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from enum import Enum, auto
from typing import NamedTuple

from sqlglot import ErrorLevel, exp
from sqlglot.errors import SqlglotError

from dqcli.model import notation
from dqcli.model.errors import MeasureError
from dqcli.model.tables import column_or_none
from dqcli.sql.columns import Mixed
from dqcli.sql.syntax_trees import (
    Node,
    function_name,
    guards_of,
    is_null,
    is_table,
    operands_of,
    output_name,
    parse,
    reads_from,
    sources_of,
)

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
_WRAPPERS = (
    *(exp.Paren, exp.Tuple, exp.Distinct, exp.Subquery),
    *(exp.IgnoreNulls, exp.Window, exp.Filter),
)
_CHOICES = (exp.Coalesce, exp.Nullif, exp.Case, exp.If)
_PICKS = (exp.AnyValue, exp.First, exp.FirstValue, exp.Lag, exp.Last, exp.LastValue, exp.Lead)
_EXTREMES = (exp.Min, exp.Max, exp.Greatest, exp.Least)
_EQUALITIES = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In, exp.Is)
_ORDERINGS = (exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between)
# These give an answer where an operand is NULL, and so would hide a stray word.
_HIDE_NULL = (
    *(exp.Coalesce, exp.Nullif, exp.Greatest, exp.Least, exp.Is, exp.NullSafeEQ, exp.NullSafeNEQ),
    *(exp.Array, exp.Min, exp.Max),
)


class Use(Enum):
    """In rising precedence. `LIKELY_VALUE` is an argument of a function that is not known here."""

    EITHER = auto()
    TEXT = auto()
    LIKELY_VALUE = auto()
    VALUE = auto()


class Rewritten(NamedTuple):
    """`unjudged` is a condition on one row: a stray word keeps the SQL from judging it.

    A query keeps its columns' names: those in `as_values` must be given to it as values.
    """

    sql: str
    columns: Mapping[str, Mixed]
    as_values: Collection[str] = ()
    unjudged: str | None = None
    is_guess: bool = False


class Uses:
    """`mixed` and `texts` are among the `names`. It is a condition on `alias`, or a query on T."""

    def __init__(
        self,
        sql: str,
        dialect: str,
        mixed: Mapping[str, Mixed],
        texts: Collection[str],
        names: Collection[str],
        alias: str | None,
    ) -> None:
        self._sql, self._dialect, self._texts, self._alias = sql, dialect, texts, alias
        self._mixed, self._names = dict(mixed), list(names)
        try:
            self._tree = parse(sql, dialect)
            self._tree.sql(dialect, unsupported_level=ErrorLevel.RAISE)
        except SqlglotError:
            raise MeasureError(
                f"This SQL cannot be parsed, so it is unclear whether '{next(iter(mixed))}' is "
                "text in it. Check its syntax, or write it in a more usual way."
            ) from None
        self._adopt_compared_texts()

    def rewritten(self, *, guesses_text: bool = False) -> Rewritten:
        """With `guesses_text`, unknown functions get text and not values."""
        tree, is_guess = self._tree.copy(), False
        for node in tree.find_all(exp.Column):
            if (name := self._name(node)) in self._mixed:
                use = self._use(node, self._mixed[name])
                if use is Use.LIKELY_VALUE:
                    is_guess, use = True, Use.TEXT if guesses_text else Use.VALUE
                node.meta.update(name=name, use=use)
        values = {node.meta["name"] for node in _marked(tree, Use.VALUE)}
        if not values and not any(mixed.is_declared for mixed in self._mixed.values()):
            return Rewritten(self._sql, {}, is_guess=is_guess)
        for node in _marked(tree, Use.VALUE):
            self._unquote_numbers_beside(node)
        if self._alias is None:
            reads = [self._is_read(node) for node in self._reads_of_values(tree)]
            unjudged = exp.or_(*reads) if reads else None
            tree = self._query(tree, values)
        else:
            strays, tree = self._any_stray(tree), self._for_one_row(tree)
            unjudged = strays & is_null(tree) if values else None
        condition = None if unjudged is None else unjudged.sql(self._dialect)
        return Rewritten(tree.sql(self._dialect), self._mixed, values, condition, is_guess)

    def _name(self, node: Node) -> str | None:
        """The table's column that this is, also where a subquery has passed it on."""
        if not isinstance(node, exp.Column) or not (self._is_direct(node) or self._is_passed(node)):
            return None
        return column_or_none(node.name, self._names)

    def _is_direct(self, node: Node) -> bool:
        sources = sources_of(node)
        if self._alias is not None:
            return not sources and node.table.lower() in ("", self._alias.lower())
        return any(isinstance(each, exp.Table) and each.name.upper() == "T" for each in sources)

    def _is_passed(self, node: Node) -> bool:
        ctes = {cte.alias.lower() for cte in node.root().find_all(exp.CTE)}
        return self._alias is None and any(
            isinstance(each, exp.Subquery) or each.name.lower() in ctes for each in sources_of(node)
        )

    def _adopt_compared_texts(self) -> None:
        """A column that is ordered against mostly numbers is one of numbers, however few it has."""
        for ordering in self._tree.find_all(*_ORDERINGS):
            names = [self._name(side.unnest()) or "" for side in ordering.iter_expressions()]
            if known := next((self._mixed[name] for name in names if name in self._mixed), None):
                for name in (name for name in names if name in self._texts):
                    self._mixed.setdefault(name, Mixed(known.kind))

    def _use(self, node: Node, mixed: Mixed) -> Use:
        parent, place = node.parent, node.arg_key
        if parent is None or isinstance(parent, exp.Ordered):
            return Use.VALUE
        if isinstance(parent, exp.Alias | exp.Select):
            return self._use_of_output(parent if isinstance(parent, exp.Alias) else node, mixed)
        if isinstance(parent, exp.Group) or place == "partition_by":
            return Use.EITHER
        if isinstance(parent, _WRAPPERS + _PICKS):
            return self._use(parent, mixed)
        if isinstance(parent, exp.Count) or isinstance(parent.args.get("expression"), exp.Null):
            return Use.VALUE if mixed.is_declared else Use.TEXT
        if isinstance(parent, exp.Cast):
            types = (
                exp.DataType.TEMPORAL_TYPES if mixed.kind.is_time else exp.DataType.NUMERIC_TYPES
            )
            is_value = parent.to.is_type(*types) and not isinstance(parent, exp.TryCast)
            return Use.VALUE if is_value else Use.TEXT
        if function_name(parent) in _TAKE_TEXT:
            return Use.TEXT
        if isinstance(parent, _EQUALITIES + _ORDERINGS + _CHOICES + _EXTREMES):
            return self._use_among(node, mixed)
        is_arithmetic = isinstance(parent, exp.Binary | exp.Unary | exp.Sum | exp.Avg)
        return Use.VALUE if is_arithmetic else Use.LIKELY_VALUE

    def _use_among(self, node: Node, mixed: Mixed) -> Use:
        """Where it is compared with other operands, or one of them is chosen."""
        parent = node.parent
        is_switch = isinstance(parent, exp.Case) and node.arg_key == "this"
        is_equality = is_switch or isinstance(parent, _EQUALITIES)
        others = [each.this for each in parent.args["ifs"]] if is_switch else operands_of(parent)
        others = [other.unnest() for other in others if other is not node]
        if parent.args.get("query") or any(self._is_text(o, mixed, is_equality) for o in others):
            return Use.TEXT
        if is_equality and isinstance(node, exp.Column):
            return Use.TEXT if self._are_codes(node, others, mixed) else Use.VALUE
        if is_equality or isinstance(parent, _ORDERINGS) or any(o.is_number for o in others):
            return Use.VALUE
        if isinstance(parent, exp.If) and isinstance(parent.parent, exp.Case):
            parent = parent.parent
        use = self._use(parent, mixed)
        return Use.VALUE if use is Use.EITHER and isinstance(parent, _EXTREMES) else use

    def _are_codes(self, node: Node, others: list[Node], mixed: Mixed) -> bool:
        """Whether columns are matched as they are spelled: keys, or text with no stray word."""
        both = [mixed, *(self._mixed.get(self._name(other) or "") for other in others)]
        if not all(each and not each.is_declared for each in both):
            return False
        is_join = isinstance(node.find_ancestor(exp.Join, exp.Select), exp.Join)
        known = list(filter(None, both))
        return is_join or any(m.is_padded for m in known) or not any(m.has_strays for m in known)

    def _is_text(self, other: Node, mixed: Mixed, is_equality: bool) -> bool:
        """Whether the operand beside a mixed column makes that text."""
        if mixed.kind.is_time and self._dialect == "sqlite" and not is_equality:
            # Its times are text anyhow.
            return bool(other.is_string and not other.name[:1].isdigit())
        if other.is_string and mixed.kind.is_time:
            return not re.fullmatch(notation.TIME, other.name)
        if other.is_string:
            is_code = (is_equality and not mixed.is_declared) or mixed.is_padded
            return is_code or not re.fullmatch(notation.NUMBER, other.name)
        if isinstance(other, (*_CHOICES, exp.Any, exp.All, exp.Array, exp.Tuple)):
            return any(self._is_text(o.unnest(), mixed, is_equality) for o in operands_of(other))
        if isinstance(other, exp.Cast):
            return other.to.is_type(*exp.DataType.TEXT_TYPES)
        if name := self._name(other):
            return name in self._texts and name not in self._mixed
        return function_name(other) in (*_GIVE_TEXT, "strftime")

    def _use_of_output(self, output: Node, mixed: Mixed) -> Use:
        """A subquery's column is used as the queries around it use it."""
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
        if output.alias and not column_or_none(output.alias, self._names):
            own = output.parent.find_all(exp.Column)
            readers += [node for node in own if node.name.lower() == output.alias.lower()]
        uses = [self._use(node, mixed) for node in readers if node.parent is not output]
        return max(uses, key=lambda use: use.value, default=Use.EITHER)

    def _unquote_numbers_beside(self, node: Node) -> None:
        """SQLite would compare a number with `'5'` as it does with any text."""
        if self._mixed[node.meta["name"]].kind.is_number and isinstance(node.parent, _ORDERINGS):
            for other in operands_of(node.parent):
                if other.is_string:
                    other.set("is_string", False)

    def _slot(self, what: str, node: Node) -> Node:
        return exp.column(f"dq_{what}_{list(self._mixed).index(node.meta['name'])}")

    def _any_stray(self, tree: Node) -> Node:
        named = {node.meta["name"]: node for node in _marked(tree, Use.VALUE)}
        return exp.or_(*[self._slot("stray", node) for node in named.values()] or [exp.false()])

    def _for_one_row(self, condition: Node) -> Node:
        """A condition on the slots, which is NULL wherever its answer hangs on a stray word."""
        tree = exp.paren(condition)
        # DuckDB's tuples hide NULL too. SQLite's do not, and may not stand in a CASE.
        tuples = () if self._dialect == "sqlite" else (exp.Tuple,)
        for node in reversed(list(tree.find_all(exp.Case, exp.If, *_HIDE_NULL, *tuples))):
            self._keep_null(node)
        for node in list(_marked(tree, *Use)):
            node.replace(self._slot("value" if node.meta["use"] is Use.VALUE else "text", node))
        return tree

    def _keep_null(self, node: Node) -> None:
        """Put a branch that gives NULL before whatever would give an answer for a stray word."""
        is_branch = isinstance(node, exp.If) and isinstance(node.parent, exp.Case)
        if is_branch and not node.parent.this:
            if any(_marked(node.this, Use.VALUE)):
                branch = exp.If(this=self._is_unknown(node.this), true=exp.null())
                branches = node.parent.args["ifs"]
                node.parent.set("ifs", [*branches[: node.index], branch, *branches[node.index :]])
            return
        if is_branch or (isinstance(node, exp.Min | exp.Max) and not node.expressions):
            return
        is_choice = isinstance(node, exp.Case | exp.If)
        operands = list(filter(None, [node.this] if is_choice else node.iter_expressions()))
        unknown = [
            exp.and_(
                *map(is_null, operands[:at] if isinstance(node, exp.Coalesce) else ()),
                self._is_unknown(operand),
            )
            for at, operand in enumerate(operands)
            if any(_marked(operand, Use.VALUE))
        ]
        if unknown:
            node.replace(exp.case().when(exp.or_(*unknown), exp.null()).else_(node))

    def _is_unknown(self, operand: Node) -> Node:
        return self._any_stray(operand) & is_null(operand)

    def _reads_of_values(self, tree: Node) -> Iterator[Node]:
        """Each mention by which a query takes a value from T, if only through a `*`."""
        stars = [star for star in tree.find_all(exp.Star) if isinstance(star.parent, exp.Select)]
        stars += [node for node in tree.find_all(exp.Column) if node.is_star]
        for node in _marked(tree, Use.VALUE):
            for read in [node] if self._is_direct(node) else filter(self._is_direct, stars):
                read.meta["name"] = node.meta["name"]
                yield read

    def _is_read(self, node: Node) -> Node:
        """Whether a row has a stray word there, and no WHERE, FILTER or CASE keeps it out."""
        parts = [self._slot("stray", node)]
        for condition, is_inside in guards_of(node):
            columns = list(condition.find_all(exp.Column))
            is_plain = not condition.find(exp.Select, exp.Window, exp.AggFunc)
            if is_plain and all(map(self._name, columns)):
                strays, holds = self._any_stray(condition), self._for_one_row(condition)
                for column in holds.find_all(exp.Column):
                    column.set("table", None)
                is_let_in = exp.Coalesce(this=holds, expressions=[strays])
                parts.append(is_null(holds) if is_inside else is_let_in)
        return exp.and_(*parts)

    def _query(self, tree: Node, values: Collection[str]) -> Node:
        """Where a column's name stands for its values, its text goes by its slot."""
        aliases = {alias.alias.lower() for alias in tree.find_all(exp.Alias)}
        for node in list(_marked(tree, Use.TEXT)):
            name, text = node.meta["name"], self._slot("text", node)
            if name not in values and not self._mixed[name].is_declared:
                continue
            if isinstance(node.parent, exp.Select):
                text.set("table", node.args.get("table"))
                node.replace(text.as_(node.this))
            elif self._is_direct(node) or node.name.lower() not in aliases:
                if not self._is_direct(node):
                    _pass_on(tree, name, text)
                node.set("this", text.this)
        return tree


def _pass_on(tree: Node, name: str, text: Node) -> None:
    """Have each subquery that gives a column's values give its text too."""
    for select in filter(is_table, tree.find_all(exp.Select)):
        gives = [each for each in select.expressions if each.meta.get("use") is Use.VALUE]
        if any(each.meta["name"] == name for each in gives) and text not in select.expressions:
            select.append("expressions", text.copy())


def _marked(tree: Node, *uses: Use) -> Iterator[Node]:
    return (node for node in tree.find_all(exp.Column) if node.meta.get("use") in uses)
