"""The one-read statement of engines that bill by the scan, here forced on DuckDB and PostgreSQL."""

from collections import Counter
from random import Random

import pytest

from dqcli.execution import combined_statement, planner
from dqcli.sql.analysis.read_counts import count_reads
from dqcli.sql.dialects.base import Dialect
from tests.conformance.cases import Case, Table, Trap
from tests.conformance.random_inputs import random_cases, random_table
from tests.conformance.traps import TRAPS
from tests.conformance.verify import Run

on_both = pytest.mark.parametrize("engine", ["duckdb", "postgresql"], indirect=True)
COLUMNS = {f"c{n}": ("int", n, n, None, 7) for n in range(5)}
FIVE_KEYS = Trap(Table("keyed", **COLUMNS), *(Case("amount", c, column=c) for c in COLUMNS))


@pytest.fixture(autouse=True)
def _billed(monkeypatch):
    monkeypatch.setattr(Dialect, "bills_by_scan", True)


def scans(run):
    return [sql for sql in run.report.statements if "dq_out_0" in sql]


@on_both
@pytest.mark.parametrize(
    "trap", ["segments", "keys", "dependencies", "empty", "all_null", "t", "times_as_text"]
)
def test_traps(engine, trap, tmp_path):
    Run(engine, TRAPS[trap], tmp_path, failures=False).assert_exact()


@on_both
@pytest.mark.parametrize("seed", range(20, 24))
def test_random_tests_on_random_tables(engine, seed, tmp_path):
    random = Random(seed)
    table, parent = random_table(random, "drawn"), random_table(random, "drawn_parent")
    Run(engine, Trap(table, *random_cases(random, parent)), tmp_path, failures=False).assert_exact()


@on_both
@pytest.mark.parametrize(("most_parts", "statements"), [(16, 1), (2, 3)])
def test_frequency_tables_share_a_statement(engine, most_parts, statements, tmp_path, monkeypatch):
    monkeypatch.setattr(planner, "_MOST_PARTS", most_parts)
    run = Run(engine, FIVE_KEYS, tmp_path, failures=False)
    run.assert_exact()
    assert len(scans(run)) == statements


@on_both
def test_an_answer_that_is_too_long_is_asked_for_in_parts(engine, tmp_path, monkeypatch):
    monkeypatch.setattr(combined_statement, "_MOST_CELLS", 1)
    run = Run(engine, FIVE_KEYS, tmp_path, failures=False)
    run.assert_exact()
    assert sum("dq_frequencies" in sql for sql in scans(run)) == 5


@pytest.mark.parametrize(
    ("sql", "reads"),
    [
        ("WITH T AS (SELECT x FROM a) SELECT 1 FROM t, T AS u", {"a": 2}),
        ("WITH T AS (SELECT x FROM a) SELECT 1", {}),
        ('WITH T AS (SELECT x FROM "t") SELECT (SELECT max(x) FROM T) FROM T', {"t": 2}),
        (
            "SELECT x FROM c.s.a WHERE x IN (SELECT x FROM b) UNION SELECT 1 FROM b",
            {"c.s.a": 1, "b": 2},
        ),
        ("SELECT x FROM (SELECT x FROM a) AS q WHERE 1 = 0", {}),
    ],
)
def test_reads_are_counted_at_each_mention(sql, reads):
    assert count_reads(sql, "trino") == Counter(reads)
