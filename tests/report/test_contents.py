"""What goes into a page, and what stays out."""

import re
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dqcli.model.expectations import Bound
from dqcli.report.html.charts import ChartPoint, chart

NUMBERS = st.one_of(
    st.floats(allow_nan=False, allow_infinity=False),
    st.integers(-(10**40), 10**40),
    st.decimals(allow_nan=False, allow_infinity=False, places=20),
)


def names_on(page):
    return re.findall(r'class="name"><span><b>(.*?)</b>', page)


@pytest.fixture
def report(folder):
    def written(*options):
        folder.dq("report", "--html", "page.html", *options)
        return folder.read("page.html")

    return written


def test_a_mask_covers_what_was_recorded_before_it(folder, report):
    folder.write("t.csv", "name,pay\nZelda,73519\nZelda,86243\n")
    for day, mask in enumerate(["false", "false", "true"], 1):
        folder.tasks(
            f"defaults: {{definition: {{table: t.csv, mask: {mask}}}}}",
            A="column: name, method: code, values: [x]",
            B="column: pay, method: amount, by: [name] | expect: {max: {at_most: 5}}",
            C="column: pay, method: amount | expect: {max: {at_most: 5}}",
        )
        folder.dq("run", "--now", f"2026-01-0{day}", "--html", "run.html", exit=1)
        is_shown = mask == "false"
        for page in (folder.read("run.html"), report()):
            assert [word in page for word in ("Zelda", "73,519", "86,243")] == [is_shown] * 3


def test_a_test_that_left_its_file_no_longer_fails_the_page(folder, report):
    folder.write("t.csv", "v\n1\n1\n")
    kept = "table: t.csv, column: '*', method: complete"
    folder.tasks(A=kept, B="table: t.csv, column: v, method: unique")
    folder.dq("run", exit=1)
    folder.tasks(A=kept)
    folder.dq("run")
    page = report()
    assert names_on(page) == ["A.v"]
    assert "All passed" in page
    assert "Left out: 1 test" in page
    assert names_on(report("--select", "B")) == ["B"]


def test_the_window_chooses_the_runs(folder, report):
    folder.tasks(A="table: t.csv, column: v, method: unique")
    for day, last in enumerate("121", 1):
        folder.write("t.csv", f"v\n1\n{last}\n")
        folder.dq("run", "--now", f"2026-01-0{day}", exit=None)
    assert "3 runs shown" in report()
    assert "2 runs shown" in report("--last", "2")
    assert "<h1>All passed" in report("--until", "2026-01-02")
    assert "<h1>Nothing was judged" in report("--since", "2026-02-01")


def test_a_run_finds_its_history_in_its_files_store(folder):
    folder.write("t.csv", "v\n1\n")
    path = folder.tasks("store: own.sqlite", A="table: t.csv, column: v, method: unique")
    path.rename("other.yaml")
    for _ in range(2):
        folder.dq("run", "other.yaml", "--html", "page.html")
    assert "2 runs shown" in folder.read("page.html")


def test_a_dry_run_says_which_files_it_does_not_write(folder):
    folder.write("t.csv", "v\n1\n")
    folder.tasks(A="table: t.csv, column: v, method: unique")
    folder.write(
        "clean.yaml",
        "input: {table: t.csv}\noutput: {table: u.csv}\nquality: [{method: text, column: v}]",
    )
    folder.dq("run")
    for command in ("run", "clean"):
        assert folder.dq(command, "--dry-run", "--html", "a.html", "--junit", "a.xml").err == (
            "a.html is not written: a dry run writes no file.\n"
            "a.xml is not written: a dry run writes no file.\n"
        )
    for options in ([], ["--prune-before", "1d"]):
        ended = folder.dq("history", "--dry-run", "--html", "a.html", *options)
        assert "a.html is not written" in ended.err
    assert not list(folder.path.glob("a.*"))
    assert folder.dq("run", "--dry-run").err == ""


def test_troubles_of_its_own_are_reported(folder):
    assert "no store" in folder.dq("report", "--html", "page.html", exit=3).err
    folder.write("t.csv", "v\n1\n")
    folder.tasks(A="table: t.csv, column: v, method: unique")
    for command in ("run", "report", "history"):
        assert "Cannot write" in folder.dq(command, "--html", "t.csv/page.html", exit=3).err
    folder.dq("run", "--store", "t.csv/store", "--html", "page.html", exit=3)
    assert "<h1>Not completed" in folder.read("page.html")


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.none() | NUMBERS, max_size=6), NUMBERS, NUMBERS)
def test_a_chart_keeps_any_numbers_in_order_and_in_view(values, last, limit):
    values = [*values, last]
    drawn = chart([ChartPoint(v, (Bound(at_most=limit),)) for v in values])
    heights = [int(y) for y in re.findall(r"\d+", drawn.line.replace("h0", ""))[1::2]]
    numbers = [Decimal(value) for value in values if value is not None]
    by_value = [height for _, height in sorted(zip(numbers, heights, strict=True))]
    assert by_value == sorted(heights, reverse=True)
    assert all(0 < height < 104 for height in heights)
    assert drawn.left < 100


def test_huge_close_integers_are_drawn_apart():
    drawn = chart([ChartPoint(10**30 + step) for step in (0, 1, 2)])
    assert re.findall(r"\d+", drawn.line)[1::2] == ["95", "52", "9"]


def test_a_data_set_that_was_not_built_heads_the_page(folder):
    folder.sqlite("d.db", "CREATE TABLE t (v INTEGER); INSERT INTO t VALUES (1)")
    folder.write(
        "prepare.yaml",
        """
        sources: {db: "sqlite:///d.db"}
        datasets: [{name: broken, from: t, output: {table: u}, steps: [{where: absent > 0}]}]
        """,
    )
    folder.dq("prepare", "--html", "page.html", exit=3)
    page = folder.read("page.html")
    assert "<h1>1 not measured" in page
    assert "absent" in page
