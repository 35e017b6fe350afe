"""Expectations over time, as a user meets them."""

import json
import sqlite3
from contextlib import closing

import jsonschema
import pytest
import yaml

import dqcli

SIZE = "table: t.csv, method: size"
AMOUNT = "table: t.csv, column: v, method: amount"
CODE = "table: t.csv, column: v, method: code"
WEEK = [100, 104, 98, 101, 95, 40, 30]


def expected(result):
    return [finding["expected"] for finding in result["findings"]]


def test_change_is_from_the_last_good_run(days, folder):
    folder.tasks(A=f"{SIZE} | expect: {{count: {{max_change: 20%}}}}")
    first = days.rows(100)
    assert first["status"] == "warn"
    assert "too little history: 0 of 1" in expected(first)[0]
    assert days.rows(120)["status"] == "pass"
    for _retry in range(5):
        assert expected(days.rows(60, exit=1)) == [
            "at least 96 and at most 144 (-20% to +20% from 120, its last good value)"
        ]
    assert days.rows(96)["status"] == "pass"


@pytest.mark.parametrize(
    ("bound", "passes", "fails"),
    [
        ("max_increase: 10%", [-500, "-0.9"], ["-0.89"]),
        ("max_decrease: 0.1", ["-1.1", 500], ["-1.11"]),
        ("max_change: 1, max_increase: 0", [-2, -1], ["-0.5", -3]),
        ("max_change: 5, at_most: 0", [0], [1, -7]),
    ],
)
def test_sizes_and_sides_of_a_change(days, folder, bound, passes, fails):
    folder.tasks(A=f"{AMOUNT} | expect: {{mean: {{{bound}}}}}")
    days.run([-1])
    for value in [*passes, *fails]:
        days.run([value], "--batch", "replaced", exit=int(value in fails))


def test_a_warning_of_change_is_given_once(days, folder):
    folder.tasks(A=f"{SIZE} | expect: {{count: {{max_change: 5, warmup: note}}}}, alert: warning")
    first, *later = (days.rows(rows) for rows in (10, 20, 20))
    assert (first["status"], "not judged yet" in first["note"]) == ("pass", True)
    assert [result["status"] for result in later] == ["warn", "pass"]


def test_an_empty_table_fails_even_without_history(days, folder):
    folder.tasks(A=f"{SIZE} | expect: {{count: usual}}")
    days.rows(0, exit=1)


def test_failing_for_long_does_not_end_in_a_pass(days, folder, monkeypatch):
    monkeypatch.setattr("dqcli.drift.history._MANY_RUNS", 3)
    folder.tasks(A=f"{SIZE} | expect: {{count: {{max_change: 1}}}}")
    days.rows(10)
    for _ in range(7):
        days.rows(5, exit=1)
    assert days.rows(10, "--batch", "b")["status"] == "pass"
    days.rows(5, "--batch", "b", "--accept")
    assert days.rows(5)["status"] == "pass"


def test_drifting_for_long_does_not_end_in_a_pass(days, folder, monkeypatch):
    monkeypatch.setattr("dqcli.drift.history._MANY_RUNS", 3)
    folder.tasks(A=f"{CODE} | expect: {{drift: 0.1}}")
    days.run("a")
    for _ in range(7):
        days.run("b", exit=1)
    days.run("b", "--accept")
    assert days.run("b")["status"] == "pass"


def test_one_watchs_failure_is_not_held_against_another(days, folder):
    folder.tasks(A=f"{SIZE} | expect: {{count: {{max_change: 1, usual: true}}}}")
    days.rows(10)
    days.rows(5, exit=1)
    assert days.rows(10)["status"] == "warn"


def test_errors_and_other_definitions_are_no_history(days, folder):
    task = "table: t.csv, column: {}, method: amount | expect: {{max: {{max_change: 1}}}}"
    folder.tasks(A=task.format("v"))
    days.run([5])
    for _ in range(4):
        days.run([5], header="w", exit=3)
    days.run([50], exit=1)
    folder.tasks(A=task.format("w"))
    assert "too little history" in expected(days.run([50], header="w"))[0]


def test_the_band_knows_weekdays_and_outliers_do_not_move_it(days, folder):
    folder.tasks(A=f"{SIZE} | expect: {{count: usual}}")
    warming = [days.rows(rows + week) for week in (0, 2) for rows in WEEK]
    assert {result["status"] for result in warming} == {"warn"}
    assert "13 of 14" in expected(warming[-1])[0]
    assert {days.rows(rows + 1)["status"] for rows in WEEK} == {"pass"}
    assert "usual for a Monday" in expected(days.rows(40, exit=1))[0]
    for rows in WEEK[1:] + WEEK:
        days.rows(rows // 2, exit=1)
    assert {days.rows(rows + 1)["status"] for rows in WEEK} == {"pass"}

    assert "accepted" in days.rows(2 * WEEK[0] + 2, "--accept")["note"]
    assert {days.rows(2 * rows + 2)["status"] for rows in WEEK[1:]} == {"pass"}
    days.rows(WEEK[0], exit=1)


def test_a_backfill_is_judged_by_its_batches_dates(days, folder):
    folder.tasks(A=f"{SIZE} | expect: {{count: usual}}")
    for day, rows in enumerate(WEEK * 2, 5):
        days.rows(rows, "--batch", f"2026-01-{day:02}", hours=0.001)
    assert days.rows(40, "--batch", "2026-01-24", hours=0.001)["status"] == "pass"
    days.rows(40, "--batch", "2026-01-26", hours=0.001, exit=1)


def test_runs_through_the_day_are_judged_by_their_time_of_day(days, folder):
    folder.tasks(A=f"{SIZE} | expect: {{count: {{usual: {{runs: 12, min_runs: 5}}}}}}")
    for _day in range(6):
        last = [days.rows(rows, hours=8, exit=None)["status"] for rows in (20, 200, 60)]
    assert last == ["pass"] * 3
    days.rows(60, hours=8, exit=1)


def test_each_segment_has_its_history_and_a_lost_one_fails(days, folder):
    folder.tasks(A=f"{SIZE}, by: [v] | expect: {{count: {{max_decrease: 50%}}}}")
    days.results("aabb")
    for _ in range(2):
        found = {r["segment"]["v"]: r for r in days.results("aac", exit=1)}
        assert (found["a"]["status"], found["b"]["metrics"]) == ("pass", {"count": 0})
    days.results("aac", "--accept")
    assert [r["status"] for r in days.results("aac")] == ["pass", "pass"]


def test_a_lost_segment_leaves_a_merge_whole(days, folder):
    folder.tasks(A=f"{AMOUNT}, by: [v] | expect: {{count: {{max_decrease: 50%}}}}")
    days.results("122", "--batch", "a")
    days.results("1", "--batch", "b", exit=1)
    assert [r["metrics"]["sum"] for r in folder.json("history", "--merge")["results"]] == [2, 4]


def test_codes_that_drift_are_named(days, folder):
    folder.tasks(A=f"{CODE}, metrics: [nulls] | expect: {{drift: {{at_most: 0.1}}}}")
    assert days.run("aaaaabbbbb")["status"] == "warn"
    assert days.run("aaaaaabbbb")["metrics"]["drift"] == 0.1
    for _retry in range(2):
        (finding,) = days.run("aaaaaabccc", exit=1)["findings"]
        assert finding["value"] == 0.3
        assert "c went from 0.0% to 30.0%" in finding["columns"]
    stored = "SELECT value FROM dq_metrics WHERE metric = 'drift' ORDER BY measured_at"
    assert folder.query(".dq/metrics.sqlite", stored) == [(None,), (0.1,), (0.3,), (0.3,)]


def test_numbers_that_drift(days, folder):
    folder.tasks(A=f"{AMOUNT} | expect: {{drift: 10%, psi: 0.25, count: {{at_least: 0}}}}")
    days.run(range(1000))
    for _ in range(4):
        assert days.run([])["status"] == "pass"
    steady = days.run(range(0, 1000, 10))
    assert steady["approximate"] == ["drift", "psi"]
    moved = days.run(range(300, 1300), exit=1)
    assert moved["metrics"]["drift"] == pytest.approx(0.3, abs=0.011)
    assert [finding["metric"] for finding in moved["findings"]] == ["drift", "psi"]
    days.run(["", ""], exit=None)
    days.run(["x"], exit=1)


def test_a_changed_schema(days, folder):
    folder.tasks(A="table: t.csv, method: schema")
    assert days.run(["1,x,5"], header="a,b,c")["status"] == "warn"
    assert days.run(["y,1.5,"], header="b,a,c")["status"] == "pass"
    (finding,) = days.run(["x,5,1"], header="a,c,d", exit=1)["findings"]
    assert finding["columns"] == ["b dropped", "d added", "a from number to text"]
    days.run(["x,5,1"], "--accept", header="a,c,d")
    assert days.run(["x,5,1"], header="a,c,d")["status"] == "pass"


@pytest.mark.parametrize("expect", ["mean: {max_change: 1}", "drift: 0.1"])
def test_masked_values_cannot_be_followed(days, folder, expect):
    folder.tasks(A=f"{AMOUNT}, mask: true | expect: {{{expect}}}")
    assert "masked" in days.run([987654], exit=3)["error"]
    assert b"987654" not in (folder.path / ".dq/metrics.sqlite").read_bytes()


def test_no_store_or_a_broken_one_is_no_pass(days, folder):
    folder.tasks(A=f"{CODE} | expect: {{drift: 0.1}}")
    days.run("ab")
    assert dqcli.run("tasks.yaml").status == "warn"
    folder.write(".dq/metrics.sqlite", "This is no database, " * 20)
    assert "history is unknown" in days.run("ab", exit=3)["error"]


def test_the_bounds_are_kept_for_charts(days, folder):
    folder.tasks(A=f"{SIZE} | expect: {{count: {{max_change: 10%}}}}")
    days.rows(50)
    days.rows(51)
    (_, (detail,)) = folder.query(".dq/metrics.sqlite", "SELECT detail FROM dq_outcomes")
    bound = json.loads(detail)["bounds"]["count"][-1]
    assert (bound["at_least"], bound["at_most"]) == (45, 55)


def test_history_is_read_by_index(days, folder, monkeypatch):
    folder.tasks(A=f"{CODE} | expect: {{count: usual, drift: 0.5}}")
    for _ in range(3):
        days.run("ab", hours=1)
    asked, connect = [], sqlite3.connect

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(asked.append)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    days.run("ab", hours=1)
    reads = [sql for sql in asked if sql.startswith("SELECT") and "FROM dq_outcomes" in sql]
    assert len(reads) >= 3
    with closing(connect(".dq/metrics.sqlite")) as store:
        steps = [row[3] for sql in reads for row in store.execute(f"EXPLAIN QUERY PLAN {sql}")]
    assert [step for step in steps if step.startswith("SCAN")] == []


@pytest.mark.parametrize(
    ("definition", "expect", "said"),
    [
        (AMOUNT, "count: {max_chnage: 5%}", "Did you mean 'max_change'"),
        (AMOUNT, "count: {max_decrease: -5%}", "like 20%"),
        (AMOUNT, "count: {usual: {runs: 8}}", "lower 'min_runs'"),
        (AMOUNT, "count: {usual: {deviation: 8}}", "Did you mean 'deviations'"),
        (AMOUNT, "count: {usual: false}", "needs a limit"),
        (AMOUNT, "count: {warmup: note}", "needs a limit"),
        (AMOUNT, "topten: {max_change: 5%}", "is no number"),
        (AMOUNT, "drift: 10", "from 0 to 1"),
        (AMOUNT, "drfit: 0.1", "Did you mean 'drift'"),
        (AMOUNT, "drift: {alert: warning}", "needs a limit"),
        (SIZE, "drift: 0.1", "'code' or 'amount'"),
    ],
)
def test_a_mistake_has_its_line(folder, definition, expect, said):
    folder.tasks(A=f"{definition} | expect: {{{expect}}}")
    message = folder.dq("run", exit=2).err
    assert "tasks.yaml:3" in message
    assert said in message


def test_editors_know_the_spellings(folder):
    expect = "count: [usual, {max_change: 20%}], mean: {usual: {side: low}}, p5: {usual: true}"
    agreed = "comparisons: [{testId: A, tags: [a, b], expect: {drift: {at_most: 0.1}, psi: 0.2}}]"
    folder.tasks(agreed, A=f"{AMOUNT} | expect: {{{expect}, drift: 0.1}}")
    schema = json.loads(folder.dq("schema").out)
    jsonschema.validate(yaml.safe_load(folder.read("tasks.yaml")), schema)
    folder.write("t.csv", "v\n1\n")
    assert folder.run()["A"]["status"] == "warn"
