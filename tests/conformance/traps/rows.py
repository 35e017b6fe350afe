"""Methods that look at several columns or tables, with loads and segments."""

from datetime import date
from decimal import Decimal as D

from tests.conformance.cases import Case, Parent, Sql, Table, Trap
from tests.conformance.oracle import as_number


def known(condition, *columns):
    """A condition that is NULL where one of the columns is."""
    return lambda row: None if any(row[name] is None for name in columns) else condition(row)


SALES = Table(
    "sales",
    region=("text", *"NNNSSSEEW", None, None, "N"),
    x=("int", 5, 7, 7, None, 1, 40, 3, 2, 9, 11, None, -4),
    price=("decimal(12,4)", *(D(n) / 4 for n in range(11))),
    share=("double", *(n / 8 for n in range(12))),
    paid=("bool", *[True, False, None] * 4),
    day=("date", *(date(2026, 3, 1 + n % 5) for n in range(11))),
    note=("text", "50% :off", "a?b", *"abcabcabc"),
)
BIG = Sql("x > 4", known(lambda row: row["x"] > 4, "x"))
EITHER = Sql("region = 'N' OR region = 'S'", lambda row: row["region"] in ("N", "S"))
MARKS = Sql("note <> '50% :off' AND note <> 'a?b'", known(lambda r: len(r["note"]) == 1, "note"))
TOTAL = Sql("SELECT sum(x) FROM T", lambda rows: sum(row["x"] or 0 for row in rows))
REGIONS = Parent(Table("regions", x=("text", "N", "S", "S", None)))
EVERY_METHOD = {
    "amount": {},
    "text": {"column": "note", "pattern": "[ab]"},
    "range": {"range": [2, 9]},
    "code": {"column": "note", "values": ["a"]},
    "complete": {},
    "unique": {},
    "reference": {"column": "region", "references": REGIONS},
    "dependency": {"key": ["day"], "column": "note"},
    "freshness": {"column": "day"},
    "rule": {"holds": BIG},
    "sql": {
        "query": Sql("SELECT count(x) FROM T", lambda rows: sum(r["x"] is not None for r in rows))
    },
}


def every_method(name, load=None, **keys):
    cases = [Case(method, load=load, **own, **keys) for method, own in EVERY_METHOD.items()]
    return Trap(SALES, *cases, name=name)


def limit(size, sort_key, sort_dir="asc", **more):
    return {"type": "limit", "size": size, "sort_key": sort_key, "sort_dir": sort_dir, **more}


def sample(size, **more):
    return {"type": "sample", "size": size, **more}


TRAPS = [
    every_method("full_load"),
    every_method("segments", by=["region"]),
    every_method("limit_load", limit(7, "share", "desc", condition=EITHER)),
    every_method("sample_load", sample(0.6, key=["region", "x"])),
    Trap(
        SALES,
        Case("amount", "two_segments", by=["paid", "day"]),
        Case("amount", "own_segments", by=["x"]),
        Case("unique", "own_segments", key=["day", "paid"], by=["day"]),
        Case("sql", "typed_segments", query=EVERY_METHOD["sql"]["query"], by=["paid", "day"]),
        Case("amount", "condition", {"condition": EITHER}),
        Case("amount", "marks", {"condition": MARKS}),
        Case("amount", "nulls_last", limit(10, "x")),
        Case("amount", "nulls_last_falling", limit(3, "x", "desc")),
        Case("amount", "limit_not_reached", limit(100, "x")),
        Case("amount", "whole_row", sample(0.5), column="n"),
        Case("amount", "sampled_condition", sample(0.5, key=["n"], condition=EITHER)),
        Case("rule", "marks", holds=MARKS),
        Case(
            "rule",
            "either",
            holds=Sql(EITHER.text, known(lambda r: r["region"] in "NS", "region")),
            load={"condition": BIG},
        ),
        Case("sql", "total", query=TOTAL),
        Case("sql", "nothing", query=Sql("SELECT x FROM T WHERE x > 100", lambda rows: None)),
        name="loads_and_sql",
    ),
    Trap(
        Table(
            "keys",
            x=("text", *"pppqqr", None, None, None, None, "a|b", "a", "P"),
            y=("text", *"uuv", None, None, "u", "u", "u", None, None, "c", "b|c", "u"),
        ),
        Case("unique"),
        Case("unique", "pair", key=["x", "y"]),
        Case("unique", "none", key=["n", "x"]),
        Case("dependency", key=["x"], column="y"),
        Case(
            "reference",
            key=["x", "y"],
            references=Parent(Table("pairs", x=("text", *"pqa"), y=("text", *"uvc")), ("x", "y")),
        ),
    ),
    Trap(
        Table(
            "dependencies",
            zip=("int", 1, 1, 1, 2, 2, 3, 3, 3, 3, None, None, 4, 4, 4),
            part=("int", 1, 1, 2, 1, 1, 1, 1, None, None, 1, 1, 1, 1, 1),
            x=("text", *"aabcdeeff", "g", "h", None, None, "i"),
        ),
        Case("dependency", key=["zip"], column="x"),
        Case("dependency", "pair", key=["zip", "part"], column="x"),
        Case("dependency", "numbers", key=["x"], column="part"),
    ),
    Trap(
        Table("orphans", x=("int", 0, 1, 2, 2, 3, None, 2**53 + 1)),
        Case("reference", references=Parent(Table("ids", x=("int", 1, 1, None, 3, 2**53)))),
        Case("reference", "zero", references=Parent(Table("zero", x=("int", 0)))),
        Case("reference", "empty", references=Parent(Table("no_ids", x=("int",)))),
        Case(
            "reference",
            "decimal",
            references=Parent(Table("tenths", x=("decimal(12,4)", D(1), D("2.5")))),
        ),
        Case(
            "reference",
            "text",
            references=Parent(Table("typed_ids", x=("text", "1", "3", "x")), read=as_number),
        ),
    ),
]
