"""Tables that are empty, very wide or oddly named."""

from datetime import date

from tests.conformance.cases import Case, Sql, Table, Trap

TYPES = {"x": "int", "real": "double", "word": "text", "day": "date"}
ON_NOTHING = (
    Case("amount"),
    Case("amount", "floats", column="real"),
    Case("amount", "ungrouped", metrics=["min", "sum", "stddev"]),
    Case("amount", "text", column="word"),
    Case("amount", "segments", by=["word"]),
    Case("text", column="word", pattern="a"),
    Case("range", range=[0, 1]),
    Case("range", "dates", column="day", range=[date(2026, 1, 1), None]),
    Case("code", column="word", values=["a"]),
    Case("complete"),
    Case("unique"),
    Case("dependency", key=["word"], column="x"),
    Case("freshness", column="day"),
    Case("rule", holds=Sql("x > 0", lambda row: None)),
    Case("sql", query=Sql("SELECT count(*) FROM T", len)),
    Case("sql", "null", query=Sql("SELECT max(x) FROM T", lambda rows: None)),
)


def nothing(name, rows):
    columns = {column: (type, *[None] * rows) for column, type in TYPES.items()}
    return Trap(Table(name, **columns), *ON_NOTHING)


def named(table, *names):
    cases = [
        case
        for number, name in enumerate(names)
        for case in (
            Case("amount", str(number), column=name),
            Case(
                "complete",
                str(number),
                {"type": "limit", "size": 9, "sort_key": name},
                by=[name],
                column=name,
            ),
        )
    ]
    columns = {name: ("int", number, None, 7) for number, name in enumerate(names)}
    return Trap(Table(table, **columns), *cases)


TRAPS = [
    nothing("empty", 0),
    nothing("all_null", 3),
    named("order", "select", "group", "count", "value", "Mixed Case", "order"),
    named("t", "dq_0", "dq_n", "dq_out_0", "t"),
    named("odd names", "a%b", "%s", ":c", "d?", "it's", "é日", "a.b", "(e)"),
    named("quoted_names", 'say "x"', "back`tick", "back\\slash", "[f]", "{g}"),
]
