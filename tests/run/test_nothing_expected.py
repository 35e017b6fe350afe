"""A test that expects nothing is shown as measured, and is a pass to programs."""

import re

import pytest

QUERY = "table: t.csv, method: sql, query: 'select sum(v) from T'"


@pytest.fixture(autouse=True)
def table(folder):
    folder.write("t.csv", "v\n1\n")


@pytest.mark.parametrize(
    "task", [QUERY, "table: t.csv, method: size | expect: {count: []}"], ids=["sql", "size"]
)
def test_no_output_for_people_calls_it_a_pass(folder, task):
    folder.tasks(A=task)
    for command in (["run"], ["history"], ["history", "--merge"]):
        said = folder.dq(*command).out
        assert "MEASURED" in said
        assert not re.search("PASS|passed", said)
    folder.dq("report", "--html", "page.html")
    page = folder.read("page.html")
    assert 'class="badge measured"' in page
    assert not re.search('class="badge pass"|All passed', page)


def test_programs_get_a_pass_and_a_field(folder):
    folder.tasks(A=QUERY, B=f"{QUERY} | expect: {{value: 1}}")
    assert "1 passed, 1 measured with nothing expected" in folder.dq("run", "--strict").out
    for command in ("run", "history"):
        found = {
            r["id"]: (r["status"], r.get("nothing_expected"))
            for r in folder.json(command)["results"]
        }
        assert found == {"A": ("pass", True), "B": ("pass", None)}
    assert folder.query(".dq/metrics.sqlite", "SELECT DISTINCT status FROM dq_results") == [
        ("pass",)
    ]
