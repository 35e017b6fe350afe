"""`dq history`: filters, sparklines and pruning."""

import pytest

from dqcli.report.history import sparkline

NOW = ["--now", "2026-03-05T12:00:00Z"]


@pytest.fixture(autouse=True)
def four_days(folder):
    folder.tasks(
        A="table: t.csv, column: v, method: amount | execution: [{tag: raw}, {tag: refined}], expect: {max: {below: 4}}",
        B="table: t.csv, column: v, method: complete, by: [v]",
    )
    for day in (2, 1, 3, 4):
        folder.write("t.csv", f"v\n0\n{day}\n")
        folder.dq("run", "--now", f"2026-03-0{day}T06:00:00Z", "--batch", f"d{day}", exit=None)


def batches(folder, *arguments):
    return [result["batch"] for result in folder.json("history", *arguments, *NOW)["results"]]


@pytest.mark.parametrize(
    "filters, days",
    [
        ([], [1, 2, 3, 4]),
        (["--since", "2026-03-02", "--until", "2026-03-03"], [2, 3]),
        (["--since", "2026-03-02T06:00:00Z", "--until", "2026-03-03T06:00:00Z"], [2, 3]),
        (["--until", "2026-03-03T05:59:59Z"], [1, 2]),
        (["--since", "2d"], [4]),
        (["--since", "2027-01-01"], []),
        (["--batch", "d2"], [2]),
        (["--last", "2"], [3, 4]),
    ],
)
def test_filters(folder, filters, days):
    assert batches(folder, "A", "--tag", "raw", *filters) == [f"d{day}" for day in days]


def test_last_counts_runs_and_not_segments(folder):
    assert batches(folder, "B", "--last", "1") == ["d4", "d4"]


@pytest.mark.parametrize("arguments, near", [(["AA"], "'A'"), (["--tag", "rwa"], "'raw'")])
def test_a_name_that_matches_nothing_is_a_mistake(folder, arguments, near):
    assert near in folder.dq("history", *arguments, exit=2).err


def test_a_test_shows_each_metrics_trend_and_each_run(folder):
    lines = [
        " ".join(line.split())
        for line in folder.dq("history", "A", "--tag", "raw").out.splitlines()
    ]
    assert "max ▁▃▆█ 1 4 4" in lines
    assert "2026-03-04 06:00Z d4 FAIL 2 rows max is 4, expected below 4" in lines


def test_many_tests_get_a_line_each(folder):
    lines = [" ".join(line.split()) for line in folder.dq("history").out.splitlines()]
    assert "FAIL A [raw] 2026-03-04 06:00Z ...F max 4 ▁▃▆█" in lines


def test_a_sparkline_keeps_gaps_and_tells_huge_numbers_apart():
    assert sparkline([10**30, None, 10**30 + 1]) == "▁ █"


def test_pruning_keeps_each_tests_newest_result(folder):
    assert folder.json("history", "A", "--prune-before", "2026-03-03", "--dry-run")["pruned"] == 4
    assert len(batches(folder, "A")) == 8
    assert "Deleted 6 results" in folder.dq("history", "A", "--prune-before", "1h", *NOW).out
    assert (batches(folder, "A"), len(batches(folder, "B"))) == (["d4", "d4"], 8)
    kept = "SELECT DISTINCT batch FROM dq_metrics WHERE test_id = 'A'"
    assert folder.query(".dq/metrics.sqlite", kept) == [("d4",)]
