"""The two-pass strategy for columns of many values, here forced on tables of any size."""

from random import Random

import pytest

from dqcli.execution.strategies import cost_estimates
from dqcli.sql.dialects.registry import dialect_named
from tests.conformance.cases import Case, Table, Trap
from tests.conformance.engines import ENGINES, marked
from tests.conformance.gaps import gaps_of
from tests.conformance.random_inputs import random_cases, random_table
from tests.conformance.traps import TRAPS, numbers
from tests.conformance.verify import Run

BACKENDS = {name: name for name in ("sqlite", "postgresql", "mariadb", "mysql")} | {
    "clickhouse": "clickhousedb"
}
CHOSEN = [trap.name for trap in numbers.TRAPS]
CHOSEN += [
    "folding_collation",
    "astral",
    "booleans",
    "uuids",
    "time_zones",
    "dates",
    "limit_load",
    "all_null",
]


@pytest.fixture(autouse=True)
def short_preview(monkeypatch):
    monkeypatch.setattr(cost_estimates, "PREVIEW_ROWS", 2)


@pytest.mark.parametrize(
    ("engine", "trap"),
    [
        pytest.param(name, trap, marks=ENGINES[name].marks)
        for name in BACKENDS
        for trap in CHOSEN
        if ENGINES[name].can_store(TRAPS[trap]) and not gaps_of(name, TRAPS[trap])
    ],
    indirect=["engine"],
)
def test_passes_give_the_oracles_answers(engine, trap, tmp_path):
    assert dialect_named(BACKENDS[engine.name]).prefers_two_pass
    Run(engine, TRAPS[trap], tmp_path, failures=False).assert_exact()


@pytest.mark.parametrize("seed", range(10, 13))
@pytest.mark.parametrize("engine", marked(*BACKENDS), indirect=True)
def test_random_tests_on_random_tables(engine, seed, tmp_path):
    random = Random(seed)
    table, parent = random_table(random, "drawn"), random_table(random, "drawn_parent")
    Run(engine, Trap(table, *random_cases(random, parent)), tmp_path, failures=False).assert_exact()


@pytest.mark.parametrize("engine", marked(*BACKENDS), indirect=True)
def test_numbers_that_all_differ_and_those_whose_repeat_comes_late(engine, tmp_path):
    numbers = [number / 7 for number in Random(3).sample(range(10**6), 400)]
    table = Table("late", apart=("double", None, *numbers), late=("double", *numbers, numbers[9]))
    cases = (Case(m, name, column=name) for m in ("amount", "unique") for name in ("apart", "late"))
    Run(engine, Trap(table, *cases), tmp_path, failures=False).assert_exact()
