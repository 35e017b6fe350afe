"""SQL that engines would read in different ways, and the parser that finds it."""

import random
from datetime import date, datetime

import pandas as pd
import pytest

from dqcli.model.errors import MeasureError
from dqcli.prepare.formulas.parser import MOST_NESTING, parse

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


def test_the_parser_loses_no_token():
    pieces = "( ) [ ] case when then end x \"y\" 'z' 1 .5 1e-3 , . :: + - * / ^ || < = in not"
    pieces += " between and interval day select over filter where by collate date as distinct"
    dice, parsed = random.Random(0), 0

    def text(node):
        return node.text + "".join(map(text, node.parts))

    for _ in range(3000):
        sql = " ".join(dice.choices(pieces.split(), k=dice.randint(1, 12)))
        try:
            tree = parse(sql)
        except MeasureError as error:
            assert "without its" in str(error)
        else:
            assert text(tree).replace(" ", "") == sql.replace(" ", "")
            parsed += 1
    assert parsed > 1000
