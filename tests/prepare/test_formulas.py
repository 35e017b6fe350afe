"""SQL that engines would read in different ways, and the parser that finds it."""

import random
from datetime import date, datetime

import pandas as pd
import pytest

from dqcli.commands.prepare.formulas.parser import MOST_NESTING

TABLE = pd.DataFrame(
    {
        "id": [1, 2, 3],
        "f": [2.5, -0.5, None],
        "digits": ["20", "100", "3"],
        "words": ["1", "NA", "3"],
        "day": [date(2025, 12, 31), date(2026, 1, 2), None],
        "seen": [datetime(2025, 12, 31), datetime(2026, 1, 2, 13), datetime(2026, 1, 3)],
        "ok": [True, False, None],
    }
)
DERIVED = {
    "DATE '2026-03-01' - day": [60, 58, None],
    "day - '2025-12-30'": [1, 3, None],
    "day + id * 2": [date(2026, 1, 2), date(2026, 1, 6), None],
    "cast(seen AS date) - 1": [date(2025, 12, 30), date(2026, 1, 1), date(2026, 1, 2)],
    "seen > day": [False, True, None],
    "seen <= '2025-12-31'": [True, False, False],
    "seen NOT BETWEEN '2026-01-01' AND '2026-01-03'": [True, False, False],
    "seen IN ('2026-01-02T14:00+01:00', day)": [True, True, None],
    "coalesce(day, seen)": [datetime(2025, 12, 31), datetime(2026, 1, 2), datetime(2026, 1, 3)],
    "digits > 10": [True, True, False],
    "digits + ok": [21, 100, None],
    "ok = 'true'": [True, False, None],
    "id % (id - 1)": [None, 0, 1],
    "-id / -2 ^ 2": [-0.25, -0.5, -0.75],
    "id / 1e-1 / .5": [20, 40, 60],
    "id + 1 || 'x'": ["2x", "3x", "4x"],
    "round(f)": [3, -1, None],
    "floor(f)": [2, -1, None],
    "f / sum(f) OVER ()": [1.25, -0.25, None],
    "id IN (SELECT max(id) FROM t)": [False, False, True],
}
SUMMARIZED = {
    "max(day) - min(day)": 2,
    "sum(digits)": 123,
    "avg(ok)": 0.5,
    "sum(id > 1)": 2,
    "count(*) FILTER (WHERE f > 0)": 1,
    "median(id) FILTER (WHERE id > 1)": 2.5,
}


def listed(formulas):
    return ", ".join(f'c{number}: "{sql}"' for number, sql in enumerate(formulas))


def test_formulas_mean_the_same_everywhere(db, same):
    found = db.prepared(f"derive: {{{listed(DERIVED)}}}", "select: [id, 'c*']", t=TABLE)
    same(found, {"id": TABLE.id} | {f"c{n}": cells for n, cells in enumerate(DERIVED.values())})
    found = db.prepared(f"summarize: {{columns: {{{listed(SUMMARIZED)}}}}}")
    same(found, {f"c{number}": [cell] for number, cell in enumerate(SUMMARIZED.values())})


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ("derive: {x: f / sum(f)}", "Add OVER ()"),
        ("derive: {x: words * 2}", "such as NA"),
        ("derive: {x: seen - day}", "julianday"),
        ("where: day > 2026-01-01", "in 'quotes'"),
        ("where: day < '05/01/2026'", "is not a date"),
        ("summarize: {columns: {x: avg(day)}}", "is a date"),
        ("summarize: {by: ok, columns: {x: sum(f) OVER ()}}", "outside an aggregate"),
        ("summarize: {by: ok, columns: {x: 'max(id, f)'}}", "outside an aggregate"),
        ("where: id + * 2", "syntax error at the end of: id + *"),
        ("where: case when ok then 1", "'case' without its 'end'"),
        ("rename: {a: id, b: id}", "renamed twice"),
        ("rename: {id: number}", "{number: id}"),
    ],
)
def test_what_sqlite_would_answer_wrongly_is_refused(lite, step, said):
    assert said in lite.refused(step, t=TABLE)


def test_outcomes_that_look_like_sums_stay_text(lite):
    bands = "[{if: id = 1, then: 0}, {if: id = 2, then: 1-5}, {else: 6+}]"
    found = lite.prepared(f"derive: {{band: {bands}, sum: {{if: ok, then: 1 - 5}}}}", t=TABLE)
    assert list(found.band) == ["0", "1-5", "6+"]
    assert list(found["sum"]) == [-4, None, None]


@pytest.mark.parametrize("db", ["duckdb"], indirect=True)
def test_a_computed_nan_is_null(db):
    found = db.prepared("derive: {x: sqrt(f)}", "fill: {x: 0}", t={"f": [-1.0, 4.0]})
    assert list(found.x) == [0, 2]


@pytest.mark.parametrize("db", ["duckdb"], indirect=True)
def test_nesting_has_a_limit_and_length_has_none(db):
    deep = "abs(1 = 0 + 1 * -" * MOST_NESTING + "x" + ")" * MOST_NESTING
    long = " + ".join(["x / 2"] * 400)
    found = db.prepared(f"derive: {{deep: {deep}, long: {long}}}", t={"x": [1]})
    assert found.to_numpy().tolist() == [[1, 0, 200]]
    for opening, closing in (("(", ")"), ("case when ", " end"), ("interval 1 + interval (", ")")):
        assert "nested over" in db.refused(f"where: {opening * 5000}x{closing * 5000}")


def test_random_arithmetic_agrees_with_python(db):
    dice = random.Random(0)

    def formula(depth):
        parts = [dice.choice(["a", "b", "3", "b ^ 2"])]
        for _ in range(dice.randint(1, 3)):
            operator = dice.choice("+-*/")
            is_nested = depth and operator != "/" and dice.random() < 0.4
            parts += [operator, f"({formula(depth - 1)})" if is_nested else dice.choice("ab3")]
        return " ".join(parts)

    formulas = [formula(2) for _ in range(60)] + ["a + b % 3 * 2", "a * b % 4 - b % a"]
    found = db.prepared(f"derive: {{{listed(formulas)}}}", "select: 'c*'", t={"a": [7], "b": [5]})
    expected = [eval(sql.replace("^", "**"), {"a": 7, "b": 5}) for sql in formulas]
    assert list(map(float, found.iloc[0])) == pytest.approx(expected)


def test_columns_may_be_named_like_keywords(db, same):
    names = ["values", "end", "order", "interval", "date", "rows", "key", "left"]
    total = " + ".join(names)
    formulas = [total, "CASE WHEN end > 1 THEN end ELSE order END", "interval - 1"]
    formulas.append("sum(rows) OVER (ROWS BETWEEN 1 PRECEDING AND CURRENT ROW)")
    found = db.prepared(
        f"derive: {{{listed(formulas)}}}", "select: 'c*'", t={name: [2] for name in names}
    )
    same(found, {"c0": [16], "c1": [2], "c2": [1], "c3": [2]})


OWN_SQL = {
    "sqlite": {
        "strftime('%Y-%m', day)": "2026-01",
        "s GLOB 'a*'": 1,
        "CAST('9007199254740993' AS NUMERIC)": 2**53 + 1,
    },
    "duckdb": {
        "list_sum([x * 2 for x in [id, 1]])": 6,
        "last_value(id IGNORE NULLS) OVER (ORDER BY id)": 2,
        "s[1:2]": "a\\",
    },
    "postgresql": {
        "to_char(day + INTERVAL '1 month', 'FMMonth')": "February",
        "id = ANY(ARRAY[1, 2]) AND 'infinity'::date > day": True,
        "s ~ '^a.b'": True,
    },
    "mariadb": {
        "date_format(day + INTERVAL -1 DAY, '%e %M')": "1 January",
        "s REGEXP '^a.\\\\w'": 1,
        "CAST(7 DIV id AS INTEGER)": 3,
    },
}


def test_the_engines_own_sql_keeps_its_meaning(db):
    formulas = OWN_SQL.get(db.engine, OWN_SQL["mariadb"]) | {"s = 'a' || '\\\\b'": True}
    table = {"id": [2], "s": ["a\\b"], "day": [date(2026, 1, 2)]}
    found = db.prepared(f"derive: {{{listed(formulas)}}}", "select: 'c*'", t=table)
    assert list(found.iloc[0]) == list(formulas.values())


def test_text_is_ordered_by_code_point(db):
    formulas = ["s < 'a'", "s <= 'a'", "s >= 'a'"]
    found = db.prepared(f"derive: {{{listed(formulas)}}}", "select: 'c*'", t={"s": ["B"]})
    assert list(found.iloc[0]) == [True, True, False]


def test_a_random_value_is_drawn_once(db):
    draw = "rand()" if db.engine in ("mariadb", "mysql") else "random()"
    steps = [f"derive: {{r: {draw} / 1}}", "derive: {same: r = r}", "where: same"]
    assert len(db.prepared(*steps, t={"id": range(20)})) == 20
