"""Freshness beside values that are in the future, or are no times."""

from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest

import dqcli

NOW = ("--now", "2026-03-01T12:00:00Z")


def fresh(folder, cells, keys=", max_age: 36h", exit=0):
    folder.write("t.csv", "id,at\n" + "".join(f"1,{cell}\n" for cell in cells))
    folder.tasks(A=f"table: t.csv, column: at, method: freshness{keys}")
    return folder.run(*NOW, "--failures", "out", exit=exit)["A"]


def test_a_row_from_the_future_is_counted_and_gives_no_age(folder):
    stale = fresh(folder, ["2026-02-01 12:00", "2205-01-02 10:00"], exit=1)
    assert (stale["age"], stale["future"]) == (28 * 86_400, 1)
    assert fresh(folder, ["2026-03-01 11:00", "9999-12-31 00:00"])["age"] == 3600


def test_a_bound_on_future_rows_shows_them(folder):
    found = fresh(folder, ["2026-03-01", "2205-01-02"], " | expect: {future: 0}", exit=1)
    assert found["examples"] == {"future": ["2205-01-02"]}
    assert folder.rows("out/A.default.csv") == [{"id": "1", "at": "2205-01-02"}]


@pytest.mark.parametrize("keys", ["", ", max_age: 36h", ", metrics: [nulls]"])
@pytest.mark.parametrize("cells", [["soon"], [""], ["2205-01-02"], ["2026-03-01", "soon"]])
def test_no_usable_value_or_an_unreadable_one_fails(folder, cells, keys):
    assert fresh(folder, cells, keys, exit=1)["invalid"] == cells.count("soon")


def test_a_frame():
    now, assertion = datetime.now(UTC), dqcli.Assertion().is_fresh("at", "1d")
    for hours, status in (([-48, 48], "fail"), ([-1, 48], "pass"), ([48], "fail")):
        frame = pd.DataFrame({"at": [now + timedelta(hours=each) for each in hours]})
        assert assertion.evaluate(frame).status == status


def test_merged_history(folder):
    folder.tasks(A="table: t.csv, column: at, method: freshness")
    for batch, cells in enumerate(["2026-02-01 12:00\n2205-01-02", "2026-02-02 12:00\nsoon"]):
        folder.write("t.csv", f"at\n{cells}\n")
        folder.run(*NOW, "--batch", batch, exit=None)
    (merged,) = folder.json("history", "--merge", exit=None)["results"]
    assert [merged["metrics"][name] for name in ("age", "future", "invalid")] == [27 * 86_400, 1, 1]
