"""A call of a function in users' SQL, as the engine must be given it."""

from collections.abc import Callable, Sequence

from dqcli.model.kinds import Kind
from dqcli.prepare.formulas.operators import Operators, TypedSql, common_kind
from dqcli.prepare.formulas.parser import Node, joined

# Functions that give one of their arguments, and those that give the first one's value in some row.
CHOICES = ("coalesce", "ifnull", "nullif", "greatest", "least")
_PICKS = ("min", "max", "lag", "lead", "first_value", "last_value")
_OF_NUMBERS = (
    *("sum", "avg", "mean", "median", "stddev", "stddev_samp", "stddev_pop"),
    *("variance", "var_samp", "var_pop", "abs", "round", "floor", "ceil", "sqrt", "ln", "exp"),
)
_KINDS = {"count": Kind.INTEGER, "length": Kind.INTEGER, "now": Kind.TIMESTAMP}
_TIMES = {"date": Kind.DATE, "timestamp": Kind.TIMESTAMP, "datetime": Kind.TIMESTAMP}
# Their first argument is a unit of time, whatever the columns are named.
_TAKE_UNITS = ("extract", "timestampdiff", "timestampadd")

WindowRewriter = Callable[[str, str], str]
"""From the name of an aggregate that the engine lacks, and its argument, to SQL in its place."""


class Call:
    """`write` gives the term of any of its parts."""

    def __init__(self, node: Node, write: Callable[[Node], TypedSql], operators: Operators) -> None:
        name, brackets, *clauses = node.parts
        self.name, self._spelling, self._builder = name.word, write(name).sql, operators.builder
        arguments = brackets.arguments() if brackets.kind == "brackets" else []
        first = arguments[0] if arguments else []
        is_distinct = len(first) > 1 and first[0].word == "distinct"
        self._distinct = f"{first.pop(0).text} " if is_distinct else ""
        if self.name in _TAKE_UNITS and first and first[0].kind == "reference":
            first[0] = first[0].parts[0]
        self._cast_to = _time_type(first) if self.name == "cast" else None
        if self._cast_to:
            del first[1:]
        self._arguments = self._read([write(joined("run", each)) for each in arguments], operators)
        self._conditions = [write(run).sql for run in map(_condition, clauses) if run]
        self._clauses = {each.kind: write(each).sql for each in clauses if not _condition(each)}
        if brackets.kind == "subquery":
            self._arguments = [TypedSql(write(brackets).sql[1:-1])]

    def is_aggregate(self) -> bool:
        is_scalar = self.name in ("min", "max") and len(self._arguments) > 1
        return self.name in self._builder.aggregates and not (is_scalar or "over" in self._clauses)

    def term(self, only: str | None = None, window: WindowRewriter | None = None) -> TypedSql:
        builder, arguments = self._builder, [each.sql for each in self._arguments]
        if self._cast_to:
            return TypedSql(builder.time_casts[self._cast_to].format(*arguments), self._cast_to)
        condition = " AND ".join(f"({sql})" for sql in [*self._conditions, only] if sql)
        is_lacking = self.name in builder.windowed
        if condition and arguments and (is_lacking or not builder.has_filter):
            value = "1" if arguments[0] == "*" else arguments[0]
            arguments[0], condition = f"CASE WHEN {condition} THEN {value} END", ""
        if window and is_lacking:
            return TypedSql(window(self.name, self._distinct + ", ".join(arguments)), Kind.FLOAT)
        clauses = self._clauses | ({"filter": f"FILTER (WHERE {condition})"} if condition else {})
        order = ("within", "filter", "ignore", "respect", "over")
        ending = "".join(f" {clauses[kind]}" for kind in order if kind in clauses)
        return TypedSql(self._spelled(arguments) + ending, self._kind())

    def _read(self, arguments: list[TypedSql], operators: Operators) -> list[TypedSql]:
        if self.name in _OF_NUMBERS:
            return list(map(operators.number, arguments))
        return operators.to_common_time(arguments) if self.name in CHOICES else arguments

    def _spelled(self, arguments: Sequence[str]) -> str:
        template = self._builder.calls.get(self.name) if arguments else None
        opening, closing = template.split("{}") if template else (f"{self._spelling}(", ")")
        opening = opening.replace("(", f"({self._distinct}", 1)
        rest = "".join(f", {sql}" for sql in arguments[1:])
        return f"{opening}{''.join(arguments[:1])}{closing[:-1]}{rest})"

    def _kind(self) -> Kind:
        if self.name in CHOICES:
            return common_kind(self._arguments)
        if self.name in (*_PICKS, "sum", "abs") and len(self._arguments) == 1:
            return self._arguments[0].kind
        if self.name in _OF_NUMBERS:
            return Kind.FLOAT if common_kind(self._arguments).is_number else Kind.OTHER
        return (_KINDS | _TIMES).get(self.name, Kind.OTHER)


def _time_type(cast: Sequence[Node]) -> Kind | None:
    """What `x AS DATE` or `x AS TIMESTAMP` makes."""
    return _TIMES.get(cast[2].word) if len(cast) == 3 and cast[1].word == "as" else None


def _condition(clause: Node) -> Node | None:
    """The condition of `FILTER (WHERE ...)`."""
    inside = clause.parts[-1].parts[1:-1]
    is_filter = clause.kind == "filter" and len(inside) > 1 and inside[0].word == "where"
    return joined("run", inside[1:]) if is_filter else None
