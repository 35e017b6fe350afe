from datetime import date, datetime

import pandas as pd

REGIONS = pd.DataFrame({"region": ["east", "west", "north", None, None], "boss": list("abcde")})


def test_a_join_keeps_every_row_and_counts_the_unmatched(db, sales, same):
    found = db.prepared("join: {table: regions, key: region}", t=sales, regions=REGIONS)
    expected = sales.merge(REGIONS.dropna(), how="left")
    same(found, expected)
    (join,) = db.outcome["joins"]
    assert (join["unmatched"], join["unmatched_keys"]) == (expected.boss.isna().sum(), 4)
    assert join["unused"] == 3


def test_an_inner_join_on_several_keys_of_other_names(db, sales, same):
    other = pd.DataFrame({"who": [1, 2, 2], "m": [1, 1, 10], "price": [0.5, 1.5, 2.5], "x": 0})
    step = "join: {table: o, on: {customer: who, month: m}, how: inner, columns: price, prefix: o_}"
    right = other.set_axis(["customer", "month", "o_price", "x"], axis=1).drop(columns="x")
    same(db.prepared(step, t=sales, o=other), sales.merge(right))


def test_fan_out_is_refused_unless_asked_for(db, same):
    tables = {"t": {"k": [1, 2]}, "o": {"k": [1, 1, 3, 3], "v": [5, 6, 7, 8]}}
    said = db.refused("join: {table: o, key: k}", exit=1, **tables)
    assert "several for 1 value of k, such as 2 for 1" in said
    assert "result" not in db.tables()
    found = db.prepared("join: {table: o, key: k, fan_out: true}")
    same(found, {"k": [1, 1, 2], "v": [5, 6, None]})


def test_clashing_names_are_an_error_with_a_remedy(db):
    tables = {"t": {"k": [1], "v": [1]}, "o": {"k": [1], "V": [2]}}
    said = db.refused("join: {table: o, key: k}", **tables)
    assert "Both tables have 'V'" in said
    assert "'prefix'" in said


def test_keys_of_different_types_meet(db, same):
    tables = {"t": {"k": [1, 2]}, "o": {"k": ["01", "3"], "v": [5, 6]}}
    same(db.prepared("join: {table: o, key: k}", **tables), {"k": [1, 2], "v": [5, None]})
    tables = {"t": {"k": [date(2026, 1, 1)]}, "o": {"k": [datetime(2026, 1, 1)], "v": [5]}}
    assert list(db.prepared("join: {table: o, key: k}", **tables).v) == [5]


def test_merge_keeps_the_rows_of_both(db, sales, same):
    found = db.prepared("merge: {table: regions, key: region}", t=sales, regions=REGIONS)
    matched = sales.merge(REGIONS.dropna(), how="outer")
    same(found, pd.concat([matched, REGIONS[REGIONS.region.isna()]]))


def test_union_matches_columns_by_name(db, sales, same):
    second = pd.DataFrame({"price": [1], "note": ["x"], "id": [900]})
    third = pd.DataFrame({"units": [0.5], "extra": [3]})
    found = db.prepared("union: [b, c]", t=sales, b=second, c=third)
    same(found, pd.concat([sales.astype(object), second, third]))


def test_a_universe_has_each_key_once(db, sales, same):
    found = db.prepared("universe: {key: region, tables: [regions]}", t=sales, regions=REGIONS)
    same(found, {"region": sorted({*sales.region.dropna(), *REGIONS.region.dropna()})})
