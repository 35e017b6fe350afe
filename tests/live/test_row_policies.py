"""Rows that a policy hides from the role are never taken for good ones."""

import re

import pytest

RANGE = "column: x, method: range, range: [0, null], table: "


@pytest.fixture
def reader(pg):
    """The source for a role that sees no negative row of `t`."""
    pg.run(
        "CREATE TABLE other AS SELECT 1 AS x",
        "CREATE VIEW v WITH (security_invoker) AS TABLE t",
        "ALTER TABLE t ENABLE ROW LEVEL SECURITY",
        "CREATE POLICY positive ON t USING (x >= 0)",
    )
    return pg.source(**pg.role())


def test_each_test_that_reads_through_a_policy_has_a_finding(folder, reader):
    folder.tasks(
        reader,
        TABLE=RANGE + "t",
        VIEW=RANGE + "v",
        LATEST=RANGE + "t | execution: {load: {type: latest, watermark: x}}",
        QUERY="table: other, method: sql, query: 'SELECT count(*) FROM v WHERE x < 0'",
        CHILD="table: other, column: x, method: reference, references: {table: t, column: x}",
        OTHER=RANGE + "other",
    )
    found = folder.run(exit=1)
    assert found.pop("OTHER")["status"] == "pass"
    for result in found.values():
        assert [finding["metric"] for finding in result["findings"]] == ["row_policy"]
    assert found["TABLE"]["count"] == 90


def test_a_policy_can_be_accepted(folder, reader):
    folder.tasks(reader, ACCEPTED=RANGE + "t, row_policy: accept", REPORTED=RANGE + "t")
    assert [result["status"] for result in folder.run(exit=1).values()] == ["pass", "fail"]
    assert folder.run("--select", "ACCEPTED")["ACCEPTED"]["count"] == 90


@pytest.mark.parametrize(
    ("policies", "hides"),
    [
        (["USING (true)"], False),
        (["FOR SELECT TO {role} USING (true)", "AS RESTRICTIVE FOR DELETE USING (false)"], False),
        (["USING (true)", "AS RESTRICTIVE TO pg_monitor USING (false)"], False),
        (["USING (true)", "AS RESTRICTIVE USING (x >= 0)"], True),
        (["AS RESTRICTIVE USING (true)"], True),
        (["TO pg_monitor USING (true)"], True),
        (["FOR UPDATE USING (true)"], True),
        (["WITH CHECK (true)"], True),
    ],
)
def test_policies_that_hide_nothing_are_no_finding(folder, pg, reader, policies, hides):
    role = re.search(r"role_\w+", reader)[0]
    pg.run(*(f"CREATE POLICY p{n} ON t {p.format(role=role)}" for n, p in enumerate(policies)))
    folder.tasks(reader, TABLE=RANGE + "t", VIEW=RANGE + "v")
    for result in folder.run(exit=1).values():
        metrics = [finding["metric"] for finding in result["findings"]]
        assert (metrics, result["count"]) == ((["row_policy"], 90) if hides else (["toolow"], 100))


def test_a_view_or_function_reads_under_the_policies_of_its_owner(folder, pg, reader):
    role, owner = re.search(r"role_\w+", reader)[0], pg.role()["username"]
    pg.run(
        f"CREATE POLICY everything ON t TO {role} USING (true)",
        "CREATE VIEW owned AS TABLE t",
        f"GRANT SELECT ON owned TO {role}",
        f"ALTER VIEW owned OWNER TO {owner}",
    )
    folder.tasks(reader, TABLE=RANGE + "t", VIEW=RANGE + "owned")
    found = [result["findings"][0]["metric"] for result in folder.run(exit=1).values()]
    assert found == ["toolow", "row_policy"]
    pg.run(
        "CREATE FUNCTION n() RETURNS bigint SECURITY DEFINER LANGUAGE sql AS 'SELECT count(*) FROM t'",
        f"ALTER FUNCTION n OWNER TO {owner}",
    )
    folder.tasks(reader, A="table: other, method: sql, query: 'SELECT n()'")
    assert folder.run(exit=1)["A"]["findings"][0]["metric"] == "row_policy"


def test_a_role_that_the_policy_exempts_has_no_finding(folder, pg, reader):
    folder.tasks(pg.source(), A=RANGE + "t")
    assert [finding["metric"] for finding in folder.run(exit=1)["A"]["findings"]] == ["toolow"]


@pytest.mark.parametrize(
    ("command", "file", "body"),
    [
        ("run", "tasks", "tasks: [{id: A, definition: {table: t, method: size}}]"),
        ("prepare", "prepare", "datasets: [{name: p, from: t, output: {file: out.csv}}]"),
        ("prepare", "prepare", "datasets: [{name: p, from: t, output: {table: out}}]"),
        (
            "clean",
            "clean",
            "input: t\nkey: x\noutput: out.csv\nquality: [{method: complete, column: x}]",
        ),
        (
            "clean",
            "clean",
            "input: t\nkey: x\noutput: out\nquality: [{method: complete, column: x}]",
        ),
    ],
)
def test_no_command_takes_the_visible_rows_for_all_unasked(folder, reader, command, file, body):
    folder.write(f"{file}.yaml", f"{reader}\n{body}\n")
    assert "row_policy: accept" in folder.dq(command, exit=1 if command == "run" else 3).text
    assert not (folder.path / "out.csv").exists()
    folder.write(f"{file}.yaml", f"{reader}\nrow_policy: accept\n{body}\n")
    assert "90" in folder.dq(command).out
