"""A snapshot adds a few statements for each table, and none for each query."""

import pytest

from dqcli.sql.analysis.table_references import may_read_tables
from tests.statements import statements_sent


@pytest.mark.parametrize(
    "sql",
    [
        "x IN (SELECT x FROM t)",
        "x IN (TABLE t)",
        "known(x)",
        "known\n(x)",
        '"in" (x)',
        "known/**/(x)",
        "T.known",
        "x::known IS NULL",
        "x @ 1",
    ],
)
def test_sql_that_may_read_a_table(sql):
    assert may_read_tables(sql)


@pytest.mark.parametrize("holds", ["x > -99.5", "NOT (x IN (200, 300)) AND (\"x\" * 2 <> '7')"])
def test_plain_rules_cost_no_statement_of_their_own(folder, pg, holds):
    methods = {
        name: f"table: t, column: x, method: {name}" for name in ("unique", "amount", "code")
    }
    quoted = holds.replace("'", "''")
    folder.tasks(pg.source(), RULE=f"table: t, method: rule, holds: '{quoted}'", **methods)
    with statements_sent("postgresql") as sent:
        folder.run()
    assert sum("SHOW dq.snapshot" in statement for statement in sent) == 1
    assert not any("RELEASE" in statement for statement in sent)


def test_a_table_gets_the_connection_that_another_has_finished_with(folder, pg):
    """Each query answers with its server process. The quick table ends during the first."""
    pg.run("CREATE TABLE quick AS TABLE t")
    query = "method: sql, query: 'SELECT pg_backend_pid() FROM pg_sleep({})', table: {}"
    slow = {f"S{n}": query.format(0.5 + n / 100, "t") for n in range(5)}
    folder.tasks(pg.source(), Q=query.format(0.25, "quick"), **slow)
    found = folder.run()
    assert len({found[id]["value"] for id in slow}) == 2
