"""Random tables, tests, loads and patterns, from fixed seeds."""

from random import Random

import pytest

from tests.conformance.cases import Case, Table, Trap
from tests.conformance.engines import EVERY_ENGINE
from tests.conformance.random_inputs import LETTERS, random_cases, random_pattern, random_table
from tests.conformance.verify import Run


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("engine", EVERY_ENGINE, indirect=True)
def test_random_tests_on_random_tables(engine, seed, tmp_path):
    random = Random(seed)
    table, parent = random_table(random, "drawn"), random_table(random, "drawn_parent")
    trap = Trap(table, *random_cases(random, parent))
    Run(engine, trap, tmp_path, failures=False).assert_exact()


@pytest.mark.parametrize("engine", EVERY_ENGINE, indirect=True)
def test_random_patterns(engine, tmp_path):
    random = Random(0)
    words = ("".join(random.choices(LETTERS + "\n", k=random.randint(1, 3))) for _ in range(200))
    patterns = (random.choice(["", "(?i)", "(?s)"]) + random_pattern(random) for _ in range(40))
    cases = (
        Case("text", str(number), pattern=pattern, metrics=["invalid"])
        for number, pattern in enumerate(patterns)
    )
    trap = Trap(Table("words", x=("text", *words)), *cases)
    Run(engine, trap, tmp_path, failures=False).assert_exact()


@pytest.mark.parametrize("engine", ["sqlite", "duckdb", "postgresql"], indirect=True)
def test_a_list_of_codes_longer_than_a_statement_has_parameters(engine, tmp_path):
    odd = ["it's", 'a"b', "é😀", "back\\slash", "007"]
    listed = [*odd, *map(str, range(70_000))]
    table = Table("codes", x=("text", *odd, "69999", "70000", "IT'S", "7 ", None))
    Run(engine, Trap(table, Case("code", values=listed)), tmp_path).assert_exact()
