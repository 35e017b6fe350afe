"""Equal data in two sources."""

from datetime import UTC
from itertools import pairwise
from random import Random

import pytest

import dqcli
from tests.conformance.cases import Case, Parent, Table, Trap
from tests.conformance.engines import ENGINES
from tests.conformance.random_inputs import COLUMNS, NUMBERS, random_table
from tests.conformance.traps import TRAPS
from tests.conformance.traps.times import MOMENTS
from tests.conformance.verify import NOW, Run, write_tasks

ROUND = ["parquet", "postgresql", "mariadb", "clickhouse", "sqlite", "csv", "postgresql", "parquet"]
PAIRS = [*pairwise(ROUND), *pairwise(["csv", "mysql", "parquet", "trino", "csv"])]
pytestmark = pytest.mark.parametrize(
    ("one", "other"),
    [pytest.param(a, b, marks=[*ENGINES[a].marks, *ENGINES[b].marks]) for a, b in PAIRS],
)


def references():
    for name in ("orphans", "keys", "case_and_spaces", "segments", "bytes", "float32_prices"):
        yield TRAPS[name].only(case for case in TRAPS[name].cases if case.startswith("reference"))
    instants = [moment.replace(tzinfo=UTC) for moment in MOMENTS]
    known = Table("known", x=("zoned", *instants[::2]), y=("double", 0.1, 1e-7, 1e22, 2.0))
    yield Trap(
        Table("typed", x=("zoned", *instants), y=("double", 0.1, 0.1 + 2e-17, 1e-7, 1e22, 2.0)),
        Case("reference", "times", references=Parent(known)),
        Case("reference", "floats", column="y", references=Parent(known, ("y",))),
    )


def test_references_reach_another_source(engine_named, one, other, tmp_path):
    own, elsewhere = engine_named(one), engine_named(other)
    for trap in references():
        if not (own.can_store(trap) and elsewhere.can_store(trap)):
            continue
        (folder := tmp_path / trap.name).mkdir()
        Run(own, trap, folder, elsewhere=elsewhere).assert_exact()


@pytest.mark.parametrize("load", [{}, {"type": "sample", "size": 0.5}], ids=["full", "sample"])
def test_compare_finds_no_false_discrepancy(engine_named, one, other, load, folder):
    table, engines = random_table(Random(1), "equal", rows=150), map(engine_named, (one, other))
    places = {engine: engine.put(table) | {"tag": engine.name, "load": load} for engine in engines}
    agreed = {
        "amount": (NUMBERS, "count nulls distinct min max sum mean stddev p5 p50 p95 topten"),
        "code": (list(COLUMNS), "distinct frequencies entropy"),
        "text": (["word"], "min max minlength maxlength topten"),
        "unique": (list(COLUMNS), "duplicates"),
        "freshness": (["day", "moment"], "newest age"),
    }
    tasks = [
        {"id": method, "definition": {"method": method, "column": columns}}
        | {"execution": list(places.values())}
        for method, (columns, _) in agreed.items()
    ]
    comparisons = [
        {"testId": f"{method}.*", "tags": [one, other]}
        | {"expect": dict.fromkeys(metrics.split(), "equal")}
        for method, (_, metrics) in agreed.items()
    ]
    path = write_tasks(folder.path, tasks, *places, comparisons=comparisons)
    dqcli.run(path, store="store.sqlite", now=NOW)
    found = dqcli.compare(one, other, store="store.sqlite", now=NOW).to_dict()["comparisons"]
    assert [each for each in found if each["status"] != "pass"] == []
    assert len(found) == sum(
        len(columns) * len(names.split()) for columns, names in agreed.values()
    )
