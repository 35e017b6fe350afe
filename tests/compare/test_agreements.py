"""Relations, discrepancies and thresholds."""

import random
from decimal import Decimal
from xml.etree import ElementTree

import pytest

from dqcli.commands.compare.comparison_operators import holds

LEVELS = "alerts: [{threshold: 0, alert: warning}, {threshold: 5, alert: error}]"
RELATIONS = {
    "equal": lambda before, after: after == before,
    "nondecreasing": lambda before, after: after >= before,
    "nonincreasing": lambda before, after: after <= before,
    "increasing": lambda before, after: after > before,
    "decreasing": lambda before, after: after < before,
}


def test_exact_numbers_compare_exactly_and_floats_to_one_part_in_a_billion():
    draw = random.Random(1)
    for _ in range(200):
        before = draw.choice([1, -1]) * draw.randint(10**17, 10**30)
        after = before + draw.choice([-1, 0, 1, Decimal("0.5")])
        for relation, oracle in RELATIONS.items():
            assert holds(relation, before, after) == oracle(before, after)
            assert holds(relation, float(before), after) == oracle(0, 0)
            assert holds(relation, before, before * (1 + 2e-9)) == oracle(before, before * 2)


@pytest.mark.parametrize(
    "before, after, terms, status, discrepancy",
    [
        (100, 100, f"{{sum: equal}}, {LEVELS}", "pass", 0),
        (100, 95, f"{{sum: equal}}, {LEVELS}", "warn", 5),
        (100, 94.9, f"{{sum: equal}}, {LEVELS}", "fail", 5.1),
        (1, 0.95, f"{{mean: equal}}, {LEVELS}", "warn", 5),
        (100, 100, f"{{sum: increasing}}, {LEVELS}", "warn", 0),
        (-100, -150, f"{{sum: nondecreasing}}, {LEVELS}", "fail", 50),
        (100, 101, "{sum: equal}, alerts: [{threshold: 1}]", "pass", 1),
        (100, 101, "{sum: equal}", "fail", 1),
        (0, 1, "{sum: equal}, alerts: [{threshold: 1000}]", "fail", None),
        ("", 1, "{sum: nondecreasing}, alerts: [{threshold: 1000}]", "fail", None),
        ("", "", "{sum: equal}", "pass", 0),
        ("", "", "{sum: increasing}", "fail", None),
        ("1.50", "1.5", "{topten: equal}", "pass", 0),
        (1, 2, f"{{topten: equal}}, {LEVELS}", "fail", None),
    ],
)
def test_status_and_discrepancy(pipeline, before, after, terms, status, discrepancy):
    pipeline.declare(f"expect: {terms}")
    pipeline.run([before], [after])
    (found,) = pipeline.compare(exit=int(status == "fail"))
    assert (found["status"], found["discrepancy"]) == (status, discrepancy)


def test_times_are_ordered_as_times(pipeline):
    pipeline.declare("expect: {newest: increasing}", method="freshness")
    pipeline.run(["2026-03-01T09:00:00+02:00"], ["2026-03-01 08:00"])
    assert pipeline.compare(exit=0)[0]["after"] == "2026-03-01T08:00:00Z"


def test_segments_pair_across_a_file_and_a_database(folder):
    folder.write("raw.csv", "year,v\n2025,1\n2026,2\n,3\n2024,4\n")
    folder.sqlite(
        "c.db",
        "create table t(year int, v int); insert into t values (2025, 1), (2026, 9), (null, 3)",
    )
    folder.tasks(
        "sources: {db: 'sqlite:///c.db'}\ncomparisons: [{testId: A, tags: [raw, refined], expect: {sum: equal}}]",
        A="table: t, column: v, method: amount, by: [year] | execution: [{tag: raw, table: raw.csv}, {tag: refined}]",
    )
    folder.dq("run")
    found = folder.json("compare", "raw", "refined", exit=1)["comparisons"]
    assert {str(c["segment"]["year"]): (c["status"], c["discrepancy"]) for c in found} == {
        "2024": ("fail", None), "2025": ("pass", 0), "2026": ("fail", 350), "None": ("pass", 0),
    }  # fmt: skip


def test_the_table_shows_what_broke_and_by_how_much(pipeline, folder):
    pipeline.declare(f"expect: [pctnull: nondecreasing, count: equal], {LEVELS}")
    pipeline.run([1] * 1000, [1] * 990)
    assert folder.dq("compare", "raw", "refined").out.splitlines() == [
        "       test  metric     raw  refined    change  agreed",
        "WARN   A     count    1,000      990  -10 (1%)  equal",
        "PASS   A     pctnull     0%       0%            nondecreasing",
        "",
        "1 warned, 1 passed",
    ]
    folder.dq("compare", "raw", "refined", "--strict", "--junit", "r.xml", exit=1)
    message = ElementTree.parse("r.xml").find(".//failure").get("message")
    assert message == "A: count went from 1,000 to 990 (1% off), expected equal"
