"""Passwords and keys from the configuration stay out of all output, and nothing else does."""

import pytest

import dqcli


@pytest.mark.parametrize(
    ("name", "secret"),
    [
        ("API_TOKEN", "hunter'two"),
        ("API_TOKEN", "hunter  two\n"),
        ("API_TOKEN", 'hunter%\\"two'),
        ("ENCRYPTION_KEY", "hunter2"),
        ("HASH_SALT", "hunter2"),
        ("REMOTE", "postgresql://dq:hunter2@127.0.0.1/claims"),
        ("REMOTE", "host=127.0.0.1 password=hunter2"),
    ],
)
def test_a_secret_in_sql_is_blanked(folder, monkeypatch, name, secret):
    monkeypatch.setenv(name, secret)
    folder.write("t.csv", "id\n1\n")
    folder.tasks(Q=f"table: t.csv, method: sql, query: \"SELECT max('${{{name}}}'::int) FROM T\"")
    folder.write(
        "prepare.yaml",
        f"datasets: [{{name: d, from: t.csv, steps: [derive: {{h: \"md5('${{{name}}}')\"}}], output: o.csv}}]",
    )
    for shown in (
        folder.dq("run", exit=3).text,
        folder.dq("run", "--dry-run").text,
        folder.dq("prepare", "--dry-run").text,
        folder.read(".dq/dq.log"),
    ):
        assert "***" in shown
        assert "hunter" not in shown


@pytest.mark.parametrize(
    "mistake",
    [
        "sources: {db: {url: 'sqlite:///c.db', password:hunter2}}",
        "sources: {db: {url: 'sqlite:///c.db', connect_args: {password: *hunter2 }}}",
        "notify: {json://127.0.0.1/hunter2}",
    ],
)
def test_a_mistake_in_yaml_does_not_quote_a_secret(folder, mistake):
    folder.tasks(mistake, S="table: t.csv, method: size")
    shown = folder.dq("run", exit=2).text
    assert "tasks.yaml:" in shown
    assert "hunter" not in shown


def test_the_working_directory_is_no_password(folder, monkeypatch):
    monkeypatch.setenv("PWD", str(folder.path))
    folder.tasks(S="table: '${PWD}/t.csv', method: size")
    assert f"no file '{folder.path}/t.csv'" in dqcli.run().results[0].error
