"""A quality term counts what `dq run` counts."""

import csv
import random

import pytest
import yaml

from dqcli.clean.search.main_loop import assess
from dqcli.model.errors import DqError
from tests.clean.tasks import task_of

CELLS = {
    "n": ["1", "2.5", "-3", "1e2", " 4", "7 kg", "x", "inf", "", "007", ".5", "N/A"],
    "day": ["2026-01-01", "2026-02-30", "2026-03-01 12:00", "2025-12-31", "2026-03-02", "soon", ""],
    "k": ["a", "b", "A", "N/A", ""],
    "v": ["p", "q", "p ", "é", ""],
}
COUNTED = [
    ({"method": "amount", "column": "n"}, ["invalid"]),
    ({"method": "range", "column": "n", "range": [1, 4]}, ["toolow", "toohigh", "invalid"]),
    (
        {"method": "range", "column": "day", "range": ["2026-01-01", "2026-03-01"]},
        ["toolow", "toohigh", "invalid"],
    ),
    ({"method": "text", "column": "v", "pattern": r"\w"}, ["invalid"]),
    ({"method": "code", "column": "k", "values": ["a", "b"]}, ["invalid"]),
    ({"method": "complete", "column": "k"}, ["nulls"]),
    ({"method": "unique", "key": ["k", "v"]}, ["duplicates"]),
    ({"method": "dependency", "key": ["k"], "column": "v"}, ["conflicts"]),
    ({"method": "dependency", "key": ["k", "v"], "column": "n"}, ["conflicts"]),
    ({"method": "rule", "holds": "k <> 'a' OR v = 'p'"}, ["violations"]),
    ({"method": "sql", "query": "SELECT count(*) FROM T WHERE k = 'b'"}, ["value"]),
]


@pytest.mark.parametrize("seed", range(2))
def test_violations_are_those_of_dq_run(folder, seed):
    rng = random.Random(seed)
    columns = {name: rng.choices(cells, k=120) for name, cells in CELLS.items()}
    with (folder.path / "t.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([[*columns], *zip(*columns.values(), strict=True)])
    tasks = [
        {"id": f"t{place:02}", "definition": {"table": "t.csv", **term}}
        for place, (term, _) in enumerate(COUNTED)
    ]
    folder.write("tasks.yaml", yaml.safe_dump({"tasks": tasks}))
    results = sorted(folder.json("run", exit=1)["results"], key=lambda result: result["id"])
    figures = assess(task_of(columns, [term for term, _ in COUNTED])).terms
    for (_, metrics), result, figure in zip(COUNTED, results, figures, strict=True):
        assert figure.value == sum(result["metrics"][name] for name in metrics), figure.label


def test_sql_sees_text_as_text_and_spoiled_numbers_as_numbers():
    columns = {"zip": ["00501", "10001", "20002"], "paid": ["5", "12", "7 kg"]}
    terms = [{"method": "rule", "holds": "zip LIKE '0%'"}, {"method": "rule", "holds": "paid < 9"}]
    assert [term.violating_rows.tolist() for term in assess(task_of(columns, terms)).terms] == [
        [1, 2],
        [1],
    ]


@pytest.mark.parametrize(
    "term",
    [
        {"method": "sql", "query": "SELECT a FROM T"},
        {"method": "rule", "holds": "nothing > 1"},
        {"method": "python", "function": "no.such:thing", "columns": ["a"]},
    ],
)
def test_a_term_that_cannot_be_measured_is_an_error(term):
    with pytest.raises(DqError):
        assess(task_of({"a": ["1", "2"]}, [term]))
