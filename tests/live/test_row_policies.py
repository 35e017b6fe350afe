"""Rows that a policy hides from the role are never taken for good ones."""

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
