"""With their overrides off, real engines stand in for those that `dq` has never met."""

import re
from contextlib import closing

import pytest

import dqcli
from dqcli.sql import connect
from dqcli.sql.dialects.base import Dialect
from tests.conformance.cases import Table
from tests.conformance.engines import ENGINES
from tests.conformance.engines.postgresql import PlainPostgreSQL
from tests.conformance.traps import TRAPS
from tests.conformance.verify import Refused, Run, write_tasks
from tests.statements import statements_sent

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


CLAIMS = Table(
    "text_claims",
    paid=("text", "100", "20"),
    billed=("text", "90", "30"),
    cap=("int", 90, 30),
    day=("text", "2026-01-05", "2025-01-05"),
    seen=("text", "2026-01-05", "unknown"),
    zip=("text", "01000", "02000"),
    city=("text", "Oslo", "Bern"),
)
ON_EACH = pytest.mark.parametrize("engine", ["postgresql", "mariadb", "sqlite"], indirect=True)


def measured(engine, folder, definition, load=None, table=CLAIMS):
    task = {"id": "X", "definition": engine.put(table) | definition, "execution": {"load": load}}
    (result,) = dqcli.run(write_tasks(folder.path, [task], engine)).results
    return result


@ON_EACH
@pytest.mark.parametrize(
    ("key", "sql", "column"),
    [
        ("holds", "paid <= billed", "billed"),
        ("holds", "paid < '50'", "paid"),
        ("holds", "coalesce(paid, '0') between '0' and '50'", "paid"),
        ("holds", "paid + paid < 50", "paid"),
        ("holds", "seen >= '2026-01-01'", "seen"),
        ("query", "select max(paid) from T", "paid"),
        ("query", "select max(p) from (select paid as p from T) s", "paid"),
        ("query", "select max(p) from (select paid as p, cap, 1 as one from T) s", "paid"),
        ("query", "select max(paid) from (select paid, cap from T) s", "paid"),
        ("holds", "lag(paid, 1) over (order by cap) < '50'", "paid"),
        ("query", "select cap from T order by paid limit 1", "paid"),
        ("condition", "paid > '50'", "paid"),
    ],
)
def test_text_is_not_compared_in_place_of_its_values(engine, folder, key, sql, column):
    if key == "condition":
        result = measured(engine, folder, {"method": "size"}, {key: sql})
    else:
        result = measured(engine, folder, {"method": "rule" if key == "holds" else "sql", key: sql})
    assert result.status == "error"
    assert f"'{column}' holds" in result.error and "Cast it" in result.error


@ON_EACH
@pytest.mark.parametrize(
    "holds",
    [
        "cast(paid as integer) <= cast(billed as integer)",
        "cast(paid as integer) <= cap",
        "cast(paid as char(9)) < '15'",
        "paid = '20'",
        "day >= '2026-01-01'",
        "zip < '01500'",
        "city < 'Lima'",
    ],
)
def test_sql_that_is_right_on_text_runs_as_written(engine, folder, holds):
    assert measured(engine, folder, {"method": "rule", "holds": holds}).metrics["violations"] == 1


@ON_EACH
@pytest.mark.parametrize(
    ("last", "status"),
    [("unknown", "error"), ("31/12/2025", "error"), ("2025-12-31", "fail"), (None, "pass")],
)
def test_a_rule_finds_a_word_after_the_first_thousand_dates(engine, folder, last, status):
    name = "days_to_" + re.sub(r"\W", "_", str(last).lower())
    table = Table(name, day=("text", *["2026-01-05 10:00:00"] * 1200, last))
    rule = {"method": "rule", "holds": "day >= '2026-01-01'"}
    with statements_sent() as sent:
        result = measured(engine, folder, rule, table=table)
    assert result.status == status
    assert status != "error" or "dates and words" in result.error
    assert sum("____-__-__" in statement for statement in sent) == 1


@pytest.mark.parametrize("engine", ["mariadb"], indirect=True)
@pytest.mark.parametrize(
    "holds", ["paid <= 50", "paid <= cap", "paid * 2 <= 50", "coalesce(paid, 0) <= 50"]
)
def test_an_engine_may_convert_text_beside_a_number(engine, folder, holds):
    assert measured(engine, folder, {"method": "rule", "holds": holds}).metrics["violations"] == 1
