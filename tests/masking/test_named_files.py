"""A file that SQL names is an input like any other, with its masks and its permissions."""

import stat

import pytest

import dqcli

MASK = "table: t.csv, column: pay, method: complete, mask: true"


@pytest.fixture(autouse=True)
def files(folder):
    folder.write("t.csv", "id,pay\n1,917001\n")
    folder.write("other.csv", "id\n1\n")


def query(sql):
    return f'table: other.csv, method: sql, query: "{sql}"'


def value():
    return dqcli.run(select=["Q"]).results[0].metrics["value"]


@pytest.mark.parametrize("name", ["'t.csv'", "t.csv", "T, t.csv u", "read_csv('./t*.csv')"])
def test_a_mask_holds_however_the_file_is_named(folder, name):
    folder.tasks(Q=query(f"SELECT max(pay) FROM {name}"))
    assert value() == 917001
    folder.tasks(M=MASK, Q=query(f"SELECT max(pay) FROM {name}"))
    assert value() is None


def test_a_mask_holds_when_its_column_is_renamed(folder):
    folder.write("t.csv", "id,wage\n1,917001\n")
    folder.tasks(M=MASK, Q=query("SELECT max(wage) FROM 't.csv'"))
    assert value() is None


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT max(b) FROM 't.csv' x(a, b)",
        "SELECT max(b) FROM T, read_csv('t.csv') AS x (a, b)",
        "SELECT max(CAST(to_json(x) ->> 'pay' AS int)) FROM T JOIN 't.csv' x USING (id)",
    ],
)
def test_a_mask_holds_where_its_column_is_read_without_its_name(folder, sql):
    folder.tasks(Q=query(sql))
    assert value() == 917001
    folder.tasks(M=MASK, Q=query(sql))
    assert value() is None


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT max(id) FROM T JOIN 't.csv' u USING (id)",
        "SELECT max(u.id) FROM T LEFT JOIN 't.csv' u ON (T.id = u.id) WHERE (u.id IN (1, 2))",
        "SELECT max(id) FROM 't.csv' WHERE 0 IS DISTINCT FROM id AND trim('x' FROM 'xa') = 'a'",
    ],
)
def test_other_columns_of_a_masked_file_are_shown(folder, sql):
    folder.tasks(M=MASK, Q=query(sql))
    assert value() == 1


def test_a_star_under_exists_reads_no_masked_column(folder):
    sql = "SELECT count(*) FROM T WHERE EXISTS (SELECT * FROM 't.csv' u WHERE u.{} > 0)"
    folder.tasks(M=MASK, Q=query(sql.format("id")))
    assert value() == 1
    folder.tasks(M=MASK, Q=query(sql.format("pay")))
    assert value() is None


@pytest.mark.parametrize("command", ["run", "prepare"])
def test_outputs_are_as_private_as_the_file(folder, command):
    (folder.path / "t.csv").chmod(0o600)
    sql = "SELECT max(pay) FROM 't.csv'"
    folder.tasks(Q=query(sql))
    folder.write(
        "prepare.yaml",
        f'datasets: [{{name: d, from: other.csv, steps: [derive: {{m: "({sql})"}}], output: o.csv}}]',
    )
    folder.dq(command, "--html", "page.html")
    written = [*folder.path.glob("o.csv"), *folder.path.glob(".dq/*.*"), folder.path / "page.html"]
    assert {stat.S_IMODE(path.stat().st_mode) for path in written} == {0o600}
