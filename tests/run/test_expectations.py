"""Bounds, levels, and what is implied."""

import pytest

V = "table: t.csv, column: v"
NOW = ["--now", "2026-03-02T12:00:00Z"]


def status(folder, cells, task):
    folder.write("t.csv", ("id,v\n" + "".join(f"1,{cell}\n" for cell in cells)).encode())
    folder.tasks(A=f"{V}, method: {task}")
    return folder.run(*NOW, exit=None)["A"]["status"]


@pytest.mark.parametrize(
    "cells, task, expected",
    [
        ([1, 2], "amount | expect: {sum: 3, min: {at_least: 1, below: 2}}", "pass"),
        ([1, 2], "amount | expect: {min: {above: 1}}", "fail"),
        ([1, 2], "amount | expect: {max: {below: 2}}, alert: warning", "warn"),
        ([1, 2], "amount | expect: {max: {below: 2, alert: error}}, alert: warning", "fail"),
        ([1, 2], "amount | expect: {max: [{at_most: 1, alert: warning}, {at_most: 2}]}", "warn"),
        (["0.1", "0.2"], "amount | expect: {sum: 0.3, mean: 0.15}", "pass"),
        ([2**60 + 1], f"amount | expect: {{max: {{at_most: {2**60}}}}}", "fail"),
        ([""] + [1] * 999, "amount | expect: {pctnull: {at_most: 0.1}}", "pass"),
        (["b"], "text | expect: {min: {at_least: a}, max: b}", "pass"),
        # A metric with no value breaks any bound.
        ([1], "amount | expect: {stddev: {at_most: 5}}", "fail"),
        ([""], "amount | expect: {min: {at_least: 0}}", "fail"),
        # Unless no rows were loaded, and that is allowed.
        ([], "amount", "fail"),
        ([], "amount | alert: warning", "warn"),
        ([], "amount | expect: {count: {at_least: 0}, min: {at_least: 0}}", "pass"),
        ([], "unique | expect: {count: {above: 0, alert: warning}}", "warn"),
        ([], "complete, by: [id]", "fail"),
        # Naming a metric replaces what was implied for it.
        (["x"], "amount", "fail"),
        (["x"], "amount, metrics: [min]", "fail"),
        (["x"], "amount | expect: {invalid: {at_most: 1}}", "pass"),
        (["x"], "amount | expect: {invalid: {alert: warning}}", "warn"),
        (["x"], "amount | expect: {invalid: }", "fail"),
        (["x"], "amount | expect: {invalid: []}", "pass"),
        (["", 1], "complete | expect: {pctnull: {at_most: 50}}", "pass"),
        ([""], "amount", "pass"),
        *(([""], task, "fail") for task in ("unique", "range, range: [0, 1]", "text, pattern: x")),
        ([""], "unique | expect: {nulls: 1}", "pass"),
        (["2026-03-01"], "freshness, max_age: 12h", "pass"),
        (["2026-03-01T23:59:59"], "freshness, max_age: 12h", "fail"),
        (["2026-03-01T10:00:00"], "freshness | expect: {age: {below: 1d}}", "fail"),
        (["2026-03-01T10:00:00"], "freshness | expect: {newest: {at_most: 2026-03-01}}", "pass"),
    ],
)
def test_status(folder, cells, task, expected):
    assert status(folder, cells, task) == expected


def test_metrics_narrows_to_those_named_counted_and_expected(folder):
    status(folder, [1], "amount, metrics: [min] | expect: {mean: 1}")
    assert list(folder.run()["A"]["metrics"]) == ["count", "min", "mean", "invalid"]


def test_a_finding_gives_found_against_expected(folder):
    status(folder, ["", 1, 2, 3], "amount | expect: {pctnull: {at_most: 5}}")
    finding = {"metric": "pctnull", "value": 25.0, "expected": "at most 5", "alert": "error"}
    assert folder.run(exit=1)["A"]["findings"] == [finding]


def test_a_schema_finding_names_the_columns(folder):
    folder.write("t.csv", "zip,city,more\n00501,A,1\n")
    folder.tasks(S="table: t.csv, method: schema, columns: {zip: text, CITY: number, email: any}")
    findings = folder.run(exit=1)["S"]["findings"]
    assert {f["metric"]: f["columns"] for f in findings} == {
        "missing": ["email"],
        "mistyped": ["city"],
    }


def test_exit_codes(folder):
    assert status(folder, [""], "complete | alert: warning") == "warn"
    folder.dq("run", exit=0)
    folder.dq("run", "--strict", exit=1)
    folder.tasks(A=f"{V}, method: complete", B="table: t.csv, column: gone, method: complete")
    assert folder.json("run", exit=3)["status"] == "error"
