"""A server's columns with many values take another path, here forced on tables of any size."""

import pytest

from dqcli.engine import repeats
from dqcli.sql import dialect_named
from tests.conformance.engines import ENGINES
from tests.conformance.gaps import gaps_of
from tests.conformance.traps import TRAPS, numbers
from tests.conformance.verify import Run

BACKENDS = {"postgresql": "postgresql", "mariadb": "mariadb", "clickhouse": "clickhousedb"}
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


@pytest.mark.parametrize(
    ("engine", "trap"),
    [
        (name, trap)
        for name in BACKENDS
        for trap in CHOSEN
        if ENGINES[name].can_store(TRAPS[trap]) and not gaps_of(name, TRAPS[trap])
    ],
    indirect=["engine"],
)
def test_passes_give_the_oracles_answers(engine, trap, tmp_path, monkeypatch):
    monkeypatch.setattr(repeats, "SAMPLE_ROWS", 2)
    assert dialect_named(BACKENDS[engine.name]).measures_in_passes
    Run(engine, TRAPS[trap], tmp_path, failures=False).assert_exact()
