import hashlib
from datetime import date, datetime

import pandas as pd
import pytest


def test_a_window_includes_its_start_and_not_its_end(db, sales, same):
    found = db.prepared("window: {column: day, from: 2026-02-01, until: 2026-03-01}", t=sales)
    days = pd.to_datetime(sales.day)
    same(found, sales[(days >= "2026-02-01") & (days < "2026-03-01")])


@pytest.mark.parametrize(
    ("column", "bounds", "ids"),
    [
        ("seen", "from: 2026-01-02, until: 2026-01-03", [2, 3]),
        ("seen", "from: '2026-01-02T01:00:00+01:00', until: '2026-01-02T08:30:00'", [2]),
        ("day", "from: '2026-01-01T08:00:00', until: '2026-01-03T08:00:00'", [2, 3]),
        ("day", "last: 2d, until: 2026-01-04", [2, 3]),
    ],
)
def test_a_window_compares_dates_and_times_as_instants(db, column, bounds, ids):
    times = ["2026-01-01 23:59:59.5", "2026-01-02", "2026-01-02 08:30", "2026-01-03"]
    table = {
        "id": [1, 2, 3, 4],
        "seen": list(map(datetime.fromisoformat, times)),
        "day": [date(2026, 1, day) for day in (1, 2, 3, 4)],
    }
    assert sorted(db.prepared(f"window: {{column: {column}, {bounds}}}", t=table).id) == ids


def test_a_window_reads_text_as_times_and_refuses_what_is_none(db):
    step = "window: {column: seen, from: 2026-01-02}"
    times = ["2026-01-02T00:30:00+01:00", "2026-01-01 23:30:00-01:00", None]
    assert list(db.prepared(step, t={"id": [1, 2, 3], "seen": times}).id) == [2]
    assert "such as 03/04/2026" in db.refused(step, t={"seen": ["2026-01-02", "03/04/2026"]})


def test_times_kept_as_text_are_compared_as_times(lite):
    lite.execute(
        "CREATE TABLE t (id INTEGER, seen DATETIME)",
        "INSERT INTO t VALUES (1, '2026-01-02T08:00:00'), (2, '2026-01-02 08:00:00.000'), "
        "(3, '2026-01-02T10:00:00+02:00'), (4, '2026-01-02 09:00:00')",
    )
    assert sorted(lite.prepared("where: \"seen <= '2026-01-02T08:00'\"").id) == [1, 2, 3]
    assert sorted(lite.prepared("summarize: {by: seen, columns: {n: count(*)}}").n) == [1, 3]


def test_an_index_serves_a_window(lite, sales):
    lite.load(t=sales)
    lite.execute("CREATE INDEX by_day ON t (day)")
    lite.steps("window: {column: day, from: 2026-02-01, until: 2026-02-03}")
    (sql,) = lite.folder.json("prepare", "--dry-run")["sql"]
    plan = lite.folder.query("data.sqlite", f"EXPLAIN QUERY PLAN {sql}")
    assert "USING INDEX by_day" in str(plan)


def test_where_compares_text_by_code_point(db, sales, same):
    same(db.prepared("where: \"region = 'east'\"", t=sales), sales[sales.region == "east"])
    found = db.prepared("where: [\"region < 'a'\", units / 2 > 1]")
    same(found, sales[(sales.region.fillna("z") < "a") & (sales.units.fillna(0) / 2 > 1)])


def test_select_rename_and_drop(db, sales, same):
    found = db.prepared("select: [PRICE, {Who: customer}, '*i*']", t=sales)
    expected = sales.rename(columns={"customer": "Who"})
    same(found, expected[["price", "Who", "id", "region", "units"]])
    same(db.prepared("select: {n: id}"), {"n": sales.id})
    same(db.prepared("rename: {Who: customer}", "drop: [day]"), expected.drop(columns="day"))


def test_a_sample_takes_the_keys_whose_hash_is_low(db, sales, same):
    def is_taken(key):
        return int(hashlib.md5(str(key).encode()).hexdigest()[:12], 16) < 0.3 * 16**12

    same(db.prepared("sample: {size: 0.3, key: id}", t=sales), sales[sales.id.map(is_taken)])


@pytest.mark.parametrize("db", ["duckdb", "postgresql"], indirect=True)
def test_nan_is_null(db, same):
    db.execute("CREATE TABLE t (x FLOAT8)", "INSERT INTO t VALUES ('NaN'), (1), (3)")
    same(db.prepared("where: x > 0"), {"x": [1, 3]})
    same(db.prepared("fill: {x: mean}"), {"x": [1, 2, 3]})


def test_text_among_numbers_is_null_with_a_warning(lite, same):
    lite.execute("CREATE TABLE t (x REAL)", "INSERT INTO t VALUES (''), ('TBD'), (1), (3)")
    same(lite.prepared("summarize: {columns: {m: avg(x), top: max(x)}}"), {"m": [2], "top": [3]})
    assert lite.outcome["warnings"] == ["'x' has text in 2 rows, which counts as NULL"]
