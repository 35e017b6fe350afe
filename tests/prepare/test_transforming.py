import json
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import MinMaxScaler, StandardScaler


def test_derive_chains_and_replaces(db, sales, same):
    step = "derive: {Cost: units * price, half: cost / 2, units: units + 1, more: units * 2}"
    cost, units = sales.units * sales.price, sales.units + 1
    expected = sales.assign(Cost=cost, half=cost / 2, units=units, more=units * 2)
    same(db.prepared(step, t=sales), expected)


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("a / b", 3.5),
        ("a / b / b * 2", 3.5),
        ("a / -b + 1", -2.5),
        ("a / zero", None),
        ("1 / (a / (b + 1))", 3 / 7),
        ("a / 2.5e-1 - 1", 27),
        ("a / .5", 14),
        ("a / CASE WHEN b > 1 THEN b ELSE 1 END", 3.5),
        ("round(a / abs(b + 1), 2)", 2.33),
        ("'a/b: %(x)s \\' || name", "a/b: %(x)s \\é"),
        ("length(name)", 1),
        ('"a" + greatest(a, b)', 14),
    ],
)
def test_sql_means_the_same_on_every_engine(db, same, sql, value):
    table = {"a": [7], "b": [2], "zero": [0], "name": ["é"]}
    same(db.prepared(f"derive: {{x: {json.dumps(sql)}}}", "select: x", t=table), {"x": [value]})


@pytest.mark.parametrize("db", ["duckdb", "postgresql", "mariadb"], indirect=True)
def test_columns_may_be_named_like_keywords(db, same):
    table = {"Month": ["x"], "Date": [date(2026, 3, 1)], "name": ["é"]}
    step = """derive: {m: extract(month from date), d: cast(date as date) > date '2026-01-01',
        u: "CASE WHEN name > 'a' THEN upper(name) END"}"""
    same(db.prepared(step, "select: [m, d, u]", t=table), {"m": [3], "d": [1], "u": ["É"]})


def test_if_then_else(db, sales, same):
    step = """derive: {
        size: [{if: units > 5, then: very big}, {if: units > 0, then: "'some'", else: none}],
        kept: {if: units > 0, then: price, else: 0}}"""
    units = sales.units.fillna(0).astype(float)
    size = np.select([units > 5, units > 0], ["very big", "some"], "none")
    same(db.prepared(step, t=sales), sales.assign(size=size, kept=sales.price.where(units > 0, 0)))
    assert "Did you mean 'price'?" in db.refused("derive: {x: {if: id > 0, then: prize, else: 0}}")


def test_encode_leaves_out_the_first_value(db, sales, same):
    table = sales[~sales.region.isin(["East", "east "])]
    expected = pd.get_dummies(table, columns=["region", "month"], drop_first=True, dtype=int)
    same(db.prepared("encode: [region, month]", t=table), expected)


def test_recode(db, sales, same):
    step = "recode: {column: region, values: {east: E, west: null}}"
    same(db.prepared(step, t=sales), sales.replace({"region": {"east": "E", "west": None}}))
    found = db.prepared("recode: {column: region, values: {east: 1, East: 2.5}, else: 0, as: code}")
    code = sales.region.map({"east": 1, "East": 2.5}).fillna(0).where(sales.region.notna())
    same(found, sales.assign(code=code))
    month = sales.month.astype(object).map({1: "Jan", 2: "2", 10: "10"})
    same(db.prepared("recode: {month: {1: Jan}}"), sales.assign(month=month))
    found = db.prepared("recode: {column: month, values: {1: 0}, else: null}")
    same(found, sales.assign(month=sales.month.astype(object).map({1: 0})))
    assert "not listed" in db.refused("recode: {column: region, values: {east: 1}}")


def test_fill(db, sales, same):
    step = "fill: {units: median, price: mean, region: mode, month: 0.5, 'c*': 0, day: 2026-01-01}"
    fills = {
        "units": sales.units.median(),
        "price": sales.price.mean(),
        "region": min(sales.region.mode()),
        "month": 0.5,
        "customer": 0,
        "day": date(2026, 1, 1),
    }
    same(db.prepared(step, t=sales), sales.astype(object).fillna(fills))
    assert "holds numbers, and 'none' is none" in db.refused("fill: {units: none}")


def test_decimals_and_large_integers_keep_their_digits(db):
    table = {"big": [2**62 + 1, None], "money": [Decimal("0.10"), None]}
    found = db.prepared("fill: {big: 0, money: 0.2}", "clip: {column: big, min: 1}", t=table)
    assert sorted(found.big) == [1, 2**62 + 1]
    assert sorted(Decimal(str(x)) for x in found.money) == [Decimal("0.1"), Decimal("0.2")]


@pytest.mark.parametrize(
    ("keys", "oracle"),
    [
        ("method: zscore", lambda x: (x - x.mean()) / x.std()),
        ("method: z-score, ddof: 0", StandardScaler().fit_transform),
        ("method: minmax", MinMaxScaler().fit_transform),
        ("method: minmax, range: [-1, 1]", MinMaxScaler((-1, 1)).fit_transform),
        ("method: log", lambda x: np.log(x.where(x > 0))),
        ("method: log1p", lambda x: np.log1p(x.where(x > -1))),
    ],
)
def test_rescale(db, sales, same, keys, oracle):
    found = db.prepared(f"rescale: {{columns: [units, price], {keys}}}", t=sales)
    sales[["units", "price"]] = oracle(sales[["units", "price"]].astype(float))
    same(found, sales)
    assert bool(db.outcome["warnings"]) == ("log" in keys)


def test_a_zscore_is_stable_near_a_billion_and_zero_for_a_constant(db, same):
    found = db.prepared("rescale: [x, c]", t={"x": [1e9 + 1, 1e9 + 2, 1e9 + 3], "c": 0.1})
    same(found, {"x": [-1, 0, 1], "c": 0})


def test_clip(db, sales, same):
    found = db.prepared("clip: {column: units, range: [0, 4.5]}", t=sales)
    same(found, sales.assign(units=sales.units.astype(float).clip(0, 4.5)))
    found = db.prepared("clip: {column: price, percentiles: [5, null], as: '*_cut'}")
    same(found, sales.assign(price_cut=sales.price.clip(sales.price.quantile(0.05))))


LEARNING = """
- name: train
  from: t
  steps: &steps [fill: {x: mean}, clip: {column: x, percentiles: [0, 100]}, rescale: x, encode: c]
  output: trained
"""
TRAINING, LATER = {"x": [1, 2, 3], "c": ["a", "b", "c"]}, {"x": [None, 9], "c": ["c", "new"]}
SCORED = {"x": [0, 1], "c_b": [0, 0], "c_c": [1, 0]}


def test_what_is_learned_is_saved_and_applied_to_a_later_batch(db, same):
    db.load(t=TRAINING)
    db.write(LEARNING)
    db.folder.dq("prepare", "--save", "learned.json")
    db.load(t=LATER)
    said = db.folder.dq("prepare", "--apply", "learned.json").out
    same(db.read("trained"), SCORED)
    assert "'c' has a value without a column in 1 row" in said
    db.write(LEARNING.replace("rescale: x", "rescale: {column: x, method: minmax}"))
    assert "nothing on" in db.folder.dq("prepare", "--apply", "learned.json", exit=3).out


def test_a_data_set_can_use_what_another_learned(db, same):
    db.load(t=TRAINING, later=LATER)
    db.write(LEARNING + "- {name: score, from: later, like: train, steps: *steps, output: scored}")
    db.folder.dq("prepare", "--select", "score")
    same(db.read("scored"), SCORED)


def test_random_values_are_drawn_once(db):
    draw = "rand()" if db.engine in ("mariadb", "mysql") else "random()"
    found = db.prepared(
        f"derive: {{r: {draw}, again: r}}",
        "rescale: {column: r, method: minmax, as: share}",
        t={"k": range(9)},
    )
    assert list(found.r) == list(found.again)
    assert (found.share.min(), found.share.max()) == (0, 1)


def test_decimals_of_different_scales_are_not_rounded(db, same):
    db.folder.write("t.csv", "k,x,rate\n1,1.5,0.25\n2,,0.5\n3,9.5,0.5\n")
    db.folder.write("more.csv", "k,x\n4,0.0625\n")
    derived = "derive: {a: 'coalesce(x, 0.125)', b: {if: k = 1, then: x * rate, else: x}}"
    steps = [derived, "fill: {x: 0.75}", "clip: {column: x, max: 2.125}", "union: more.csv"]
    expected = {
        "x": [1.5, 0.75, 2.125, 0.0625],
        "a": [1.5, 0.125, 9.5, None],
        "b": [0.375, None, 9.5, None],
    }
    same(db.prepared(*steps, "select: [x, a, b]", start="t.csv"), expected)
    db.load(t={"k": [1, 2], "x": [Decimal("1.50"), None]})
    found = db.prepared("summarize: {by: k, columns: {x: sum(x)}}", "fill: {x: 0.125}")
    same(found, {"k": [1, 2], "x": [1.5, 0.125]})
