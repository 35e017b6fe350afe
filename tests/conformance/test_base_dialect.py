"""With their overrides off, real engines stand in for those that `dq` has never met."""

import re
from contextlib import closing

import pytest

from dqcli.sql import connect
from dqcli.sql.dialects.base import Dialect
from tests.conformance.engines import ENGINES
from tests.conformance.engines.postgresql import PlainPostgreSQL
from tests.conformance.traps import TRAPS
from tests.conformance.verify import Refused, Run

# PostgreSQL keeps to the standard, and so answers all but the cases that match.
REFUSED_BY_POSTGRESQL = (
    r"folding_collation (?!complete$).*",
    r"(integers|booleans|uuids|enums|bytes) text(-sample)?|uuids text-pattern",  # In a language's order.
    r"patterns text-(.*boundary|lookahead|backreference)",
    r"(squares_(past|below)_floats|overflow_as_text) .*",
)
# SQLAlchemy's reflection misreads these on MariaDB: a boolean is a number, a backtick is doubled.
MISREAD = {"booleans", "loads_and_sql", "quoted_names"}


@pytest.fixture(autouse=True)
def _without_overrides(monkeypatch):
    monkeypatch.setattr(connect, "dialect_named", lambda backend: Dialect())


@pytest.fixture(scope="session")
def standard(postgresql):
    with closing(PlainPostgreSQL(postgresql)) as engine:
        yield engine


@pytest.mark.parametrize("trap", TRAPS)
def test_an_engine_that_keeps_to_the_standard_needs_no_overrides(standard, trap, tmp_path):
    faults = Run(standard, TRAPS[trap], tmp_path).faults()
    is_refused = re.compile("|".join(REFUSED_BY_POSTGRESQL)).fullmatch
    expected = {case: Refused for case in TRAPS[trap].cases if is_refused(f"{trap} {case}")}
    assert {case: type(fault) for case, fault in faults.items()} == expected, faults


@pytest.mark.parametrize(
    ("engine", "trap"),
    [
        (name, trap.name)
        for name in ("mariadb", "sqlite")
        for trap in TRAPS.values()
        if ENGINES[name].can_store(trap) and trap.name not in MISREAD
    ],
    indirect=["engine"],
)
def test_any_other_is_right_or_refuses(engine, trap, tmp_path):
    faults = Run(engine, TRAPS[trap], tmp_path, failures=False).faults()
    assert not {case: fault for case, fault in faults.items() if not isinstance(fault, Refused)}
