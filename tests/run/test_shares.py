"""Bounds on the metrics that are measured on request."""

import pytest


@pytest.fixture(autouse=True)
def table(folder):
    folder.write("t.csv", "id,v\n1,5\n2,5\n3,6\n3,-1\n4,\n")


@pytest.mark.parametrize(
    ("definition", "metric", "value", "offenders"),
    [
        ("column: v, method: range, range: [0, 9]", "compliance", 0.75, ["3"]),
        ("column: v, method: complete", "completeness", 0.8, ["4"]),
        ("column: id, method: unique", "uniqueness", 0.6, ["3", "3"]),
        ("method: rule, holds: id > 1", "compliance", 0.8, ["1"]),
    ],
)
def test_a_share_replaces_its_counts_and_keeps_their_rows(
    folder, definition, metric, value, offenders
):
    folder.tasks(A=f"table: t.csv, {definition} | expect: {{{metric}: {{at_least: {value}}}}}")
    folder.dq("run")
    folder.tasks(A=f"table: t.csv, {definition} | expect: {{{metric}: {{above: {value}}}}}")
    folder.dq("run", "--failures", "out", exit=1)
    assert [row["id"] for row in folder.rows("out/A.default.csv")] == offenders


def test_any_percentile_can_be_expected_and_compared(folder):
    folder.tasks(
        "comparisons: [{testId: A, tags: [a, b], expect: {p99.5: equal}}]",
        A="table: t.csv, column: id, method: amount | expect: {p99.5: 3.98}",
    )
    folder.dq("run", "--tag", "a")
    folder.dq("run", "--tag", "b")
    folder.dq("compare", "a", "b")


def test_a_default_may_name_a_metric_that_only_some_methods_have(folder):
    folder.tasks(
        "defaults: {expect: {compliance: {at_least: 0.7}, p99: {at_most: 9}}}",
        A="table: t.csv, column: v, method: range, range: [0, 9]",
        B="table: t.csv, column: id, method: complete",
    )
    folder.dq("run")


@pytest.mark.parametrize(
    ("definition", "says"),
    [
        ("method: amount | expect: {p101: 1}", "no metric 'p101'"),
        ("method: amount, bins: [2, 1]", "each above the one before"),
        ("method: text, length: [3, 1]", "[fewest, most]"),
        ("method: range, range: [1, 1], inclusive: low", "No value lies"),
    ],
)
def test_mistakes(folder, definition, says):
    folder.tasks(A=f"table: t.csv, column: v, {definition}")
    assert says in folder.dq("run", exit=2).err
