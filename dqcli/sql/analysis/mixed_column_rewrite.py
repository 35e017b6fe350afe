"""Rewrites users' SQL to read mixed columns through slots, which `user_sql` fills.

For the column at place N, `dq_value_N` is its number or time, `dq_text_N` its cell, and
`dq_stray_N` whether that is a stray word. `dq_parse_N(x, dq_end)` gives the value of a cell x.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from sqlglot import ErrorLevel, exp
from sqlglot.errors import SqlglotError

from dqcli.sql.analysis.mixed_column_uses import ORDERINGS, Context, Use, Uses, marked, nulled_word
from dqcli.sql.analysis.parser import Node, other_tables, parse, write
from dqcli.sql.analysis.syntax_trees import guards_of, is_null, is_table, operands_of
from dqcli.sql.columns import Mixed

# These give an answer where an operand is NULL, and so would hide a stray word.
_HIDE_NULL = (
    *(exp.Coalesce, exp.Nullif, exp.Greatest, exp.Least, exp.Is, exp.NullSafeEQ, exp.NullSafeNEQ),
    *(exp.Array, exp.Min, exp.Max),
)


class Rewritten(NamedTuple):
    """SQL with slots. `unjudged` is a condition on one row: a stray word keeps it from a verdict.

    A query keeps its columns' names: those in `as_values` must be given to it as values.
    """

    sql: str
    names: Sequence[str]
    mixed: Mapping[str, Mixed]
    as_values: Collection[str]
    unjudged: str | None


def parsed(sql: str, dialect: str) -> Node | None:
    """Return the syntax tree, or None if the SQL could not be written back from it."""
    try:
        if (tree := parse(sql, dialect, keep_calls=True)) is not None:
            write(tree, dialect, unsupported_level=ErrorLevel.RAISE)
    except (SqlglotError, RecursionError):
        return None
    return tree


def meets_stored_floats(tree: Node) -> bool:
    """Whether the SQL may compare with 4-byte floats of its own: a cast's, or another table's."""
    types = tree.find_all(exp.DataType)
    return bool(other_tables(tree)) or any(t.is_type(exp.DataType.Type.FLOAT) for t in types)


class Rewriter:
    """Rewrites one marked tree, once. The columns in `converted` are values wherever they stand."""

    def __init__(self, uses: Uses, context: Context, converted: Collection[str]) -> None:
        self._uses, self._context, self._converted = uses, context, converted

    def rewritten(self, likely: Use) -> Rewritten | None:
        """Return None if the SQL can run as it is. `likely` settles the uses that are a guess."""
        tree, mixed, context = self._uses.tree, self._uses.mixed, self._context
        for node in marked(tree, Use.LIKELY_VALUE):
            node.meta["use"] = likely
        declared = {name for name, m in mixed.items() if m.is_declared and m.has_strays}
        if not (self._uses.not_plain_text() or declared or self._converted):
            return None
        values = {node.meta["name"] for node in marked(tree, Use.VALUE)}
        for node in tree.find_all(exp.Column):
            if (name := context.column(node)) in self._converted:
                node.meta["converted"] = name
        self._convert_constants(tree)
        if context.is_query:
            reads = [self._is_read(node) for node in self._reads_of_values(tree)]
            unjudged = exp.or_(*reads) if reads else None
            values -= self._parse_in_place(tree, values)
            tree = self._query(tree, values | declared)
        else:
            strays, tree = self._any_stray(tree), self._for_one_row(tree)
            unjudged = strays & is_null(tree) if values else None
        condition = None if unjudged is None else self._written(unjudged)
        as_values = sorted({*values, *self._converted})
        return Rewritten(self._written(tree), list(context.kinds), mixed, as_values, condition)

    def _convert_constants(self, tree: Node) -> None:
        """Remove the text beside values: `nullif`'s word, and that of `'5'` and `'5'::money`."""
        for node in list(marked(tree, Use.VALUE)):
            if (word := nulled_word(node.parent)) is not None:
                node.meta["nulled"] = word
                node.parent.replace(node)
            if self._uses.mixed[node.meta["name"]].kind.is_number:
                for other in operands_of(node.parent) if isinstance(node.parent, ORDERINGS) else ():
                    if other.is_string:
                        other.set("is_string", False)
        for cast in list(tree.find_all(exp.Cast)):
            if self._converted and cast.to.is_type(exp.DataType.Type.MONEY):
                cast.set("this", cast.copy())
                cast.set("to", exp.DataType.build("decimal"))

    def _slot(self, what: str, name: str) -> Node:
        return exp.column(f"dq_{what}_{list(self._context.kinds).index(name)}")

    def _parse(self, operand: Node, name: str) -> Node:
        arguments = [operand.copy(), exp.column("dq_end")]
        return exp.Anonymous(this=self._slot("parse", name).name, expressions=arguments)

    def _written(self, tree: Node) -> str:
        """Write the SQL, with the sort keys and comparisons in which each row goes its own way."""
        tree = exp.paren(tree)
        for node in reversed(list(tree.walk())):
            if names := node.meta.get("by_row"):
                as_values = node.copy()
                for operand, name in zip(operands_of(as_values), names, strict=True):
                    operand.replace(self._parse(operand, name))
                if isinstance(node, exp.NullSafeEQ | exp.NullSafeNEQ):
                    plain = exp.EQ if isinstance(node, exp.NullSafeEQ) else exp.NEQ
                    as_values = plain(this=as_values.this, expression=as_values.expression)
                node.replace(exp.Coalesce(this=as_values, expressions=[node.copy()]))
            elif name := node.meta.get("sorts"):
                value, keys = self._parse(node.this, name), node.parent.expressions
                is_word = is_null(value) & exp.not_(is_null(node.this))
                words_last = exp.case().when(is_word, "1").else_("0")
                by_value, at = node.copy(), node.index
                by_value.set("this", value)
                node.parent.set("expressions", [*keys[:at], words_last, by_value, *keys[at:]])
        return write(tree.this, self._context.dialect)

    def _any_stray(self, tree: Node) -> Node:
        strays = dict.fromkeys(map(self._is_stray, marked(tree, Use.VALUE)))
        return exp.or_(*strays or [exp.false()])

    def _is_stray(self, mention: Node) -> Node:
        name, word = mention.meta["name"], mention.meta.get("nulled")
        stray = self._slot("stray", name)
        return stray if word is None else stray & self._slot("text", name).neq(word)

    def _for_one_row(self, condition: Node) -> Node:
        """Return a condition on the slots that is NULL wherever its answer needs a stray word."""
        tree: Node = exp.paren(condition)
        # DuckDB's tuples hide NULL too. Other engines' do not, and may not stand in a CASE.
        tuples = (exp.Tuple,) if self._context.dialect == "duckdb" else ()
        for node in reversed(list(tree.find_all(exp.Case, exp.If, *_HIDE_NULL, *tuples))):
            self._keep_null(node)
        for node in list(tree.find_all(exp.Column)):
            if use := node.meta.get("use"):
                if use is Use.SORT_KEY:
                    node.parent.meta["sorts"] = node.meta["name"]
                node.replace(self._slot("value" if use is Use.VALUE else "text", node.meta["name"]))
            elif name := node.meta.get("converted"):
                node.replace(self._slot("value", name))
        return tree

    def _keep_null(self, node: Node) -> None:
        """Put a branch that gives NULL before whatever would give an answer for a stray word."""
        is_branch = isinstance(node, exp.If) and isinstance(node.parent, exp.Case)
        if is_branch and not node.parent.this:
            if any(marked(node.this, Use.VALUE)):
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
            if any(marked(operand, Use.VALUE))
        ]
        if unknown:
            node.replace(exp.case().when(exp.or_(*unknown), exp.null()).else_(node))

    def _is_unknown(self, operand: Node) -> Node:
        return self._any_stray(operand) & is_null(operand)

    def _reads_of_values(self, tree: Node) -> Iterator[Node]:
        """Yield each mention by which a query takes a value from T, if only through a `*`."""
        is_direct = self._context.is_direct
        stars = [star for star in tree.find_all(exp.Star) if isinstance(star.parent, exp.Select)]
        stars += [node for node in tree.find_all(exp.Column) if node.is_star]
        for node in marked(tree, Use.VALUE):
            for read in [node] if is_direct(node) else filter(is_direct, stars):
                read.meta.update(name=node.meta["name"], nulled=node.meta.get("nulled"))
                yield read

    def _is_read(self, node: Node) -> Node:
        """Whether a row has a stray word there, and no WHERE, FILTER or CASE keeps it out."""
        parts = [self._is_stray(node)]
        for condition, is_inside in guards_of(node):
            columns = list(condition.find_all(exp.Column))
            is_plain = not condition.find(exp.Select, exp.Window, exp.AggFunc)
            if is_plain and all(map(self._context.column, columns)):
                strays, holds = self._any_stray(condition), self._for_one_row(condition)
                for column in holds.find_all(exp.Column):
                    column.set("table", None)
                is_let_in = exp.Coalesce(this=holds, expressions=[strays])
                parts.append(is_null(holds) if is_inside else is_let_in)
        return exp.and_(*parts)

    def _parse_in_place(self, tree: Node, names: Collection[str]) -> set[str]:
        """Parse columns where a query needs their values, and return those that allow it.

        They stay text for its groups, joins and unions. T must give the others as values.
        """
        aliases = {alias.alias.lower() for alias in tree.find_all(exp.Alias)}
        context, done = self._context, set()
        for name in names:
            mixed = self._uses.mixed[name]
            mentions = [node for node in marked(tree, Use.VALUE) if node.meta["name"] == name]
            is_parsed = mixed.kind.is_number or (mixed.kind.is_time and context.dialect != "sqlite")
            is_own = all(context.is_direct(node) and _may_wrap(node) for node in mentions)
            if is_parsed and is_own and not (mixed.is_declared or name.lower() in aliases):
                for node in mentions:
                    node.replace(self._parse(node, name))
                done.add(name)
        return done

    def _query(self, tree: Node, values: Collection[str]) -> Node:
        """Return the query with slots for the text of columns whose names stand for `values`."""
        aliases = {alias.alias.lower() for alias in tree.find_all(exp.Alias)}
        for node in marked(tree, Use.SORT_KEY):
            if node.meta["name"] not in values:
                node.parent.meta["sorts"] = node.meta["name"]
        for node in [node for node in marked(tree, Use.TEXT) if node.meta["name"] in values]:
            name, is_direct = node.meta["name"], self._context.is_direct(node)
            text = self._slot("text", name)
            if isinstance(node.parent, exp.Select):
                text.set("table", node.args.get("table"))
                node.replace(text.as_(node.this))
            elif is_direct or node.name.lower() not in aliases:
                if not is_direct:
                    _pass_on(tree, name, text)
                node.set("this", text.this)
        return tree


def _may_wrap(node: Node) -> bool:
    """Whether a mention is no output, and no part of a key that the engine must recognise again."""
    place = node.find_ancestor(exp.Where, exp.Join, exp.AggFunc, exp.Select)
    is_in_key = isinstance(place, exp.Select) and any(map(place.args.get, ("group", "distinct")))
    return not (is_in_key or isinstance(node.parent, exp.Select | exp.Alias))


def _pass_on(tree: Node, name: str, text: Node) -> None:
    """Have each subquery that gives a column give its text too."""
    for select in filter(is_table, tree.find_all(exp.Select)):
        gives = [each for each in select.expressions if each.meta.get("name") == name]
        if gives and text not in select.expressions:
            select.append("expressions", text.copy())
