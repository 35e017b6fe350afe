"""Recipients are checked before anything runs."""

import subprocess
import sys

import pytest

FAILING = "table: t.csv, method: size | expect: {count: 0}"


@pytest.fixture(autouse=True)
def table(folder):
    folder.write("t.csv", "v\n1\n")


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("slak://s3cr3t/b/c", "Did you mean 'slack'?"),
        ("tgram://s3cr3t", "malformed"),
        ("pagerduty://s3cr3t", "malformed"),
        ("https://example.invalid/s3cr3t", "jsons://"),
        ("slack:/s3cr3t", "is no URL"),
    ],
)
def test_a_mistyped_recipient_is_a_mistake_with_its_line(folder, url, advice):
    folder.tasks(f"notify:\n  error:\n  - json://127.0.0.1/\n  - {url}", A=FAILING)
    for options in (["--dry-run"], []):
        said = folder.dq("run", *options, exit=2).err
        assert "tasks.yaml:4" in said and advice in said and "s3cr3t" not in said
    assert not (folder.path / ".dq").exists()


def test_compare_finds_it_too(folder):
    agreed = "comparisons: [{testId: A, tags: [a, b], expect: {count: equal}}]"
    task = "table: t.csv, method: size | execution: [{tag: a}, {tag: b}]"
    folder.tasks(agreed, A=task)
    folder.dq("run")
    folder.tasks(f"notify: {{error: 'slak://a/b'}}\n{agreed}", A=task)
    assert "tasks.yaml:1" in folder.dq("compare", "a", "b", exit=2).err


def test_a_recipient_that_was_checked_before_does_not_load_apprise(folder):
    folder.tasks("notify: {error: 'json://u:s3cr3t@127.0.0.1/'}", A="table: t.csv, method: size")
    script = "import sys; from dqcli.cli.main import execute; execute(['run', '-q']); print('apprise' in sys.modules)"
    runs = [subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2)]
    assert runs == ["True\n", "False\n"]


@pytest.mark.parametrize("value", [None, "", " "])
def test_an_unset_or_empty_variable_is_a_mistake(folder, monkeypatch, value):
    monkeypatch.delenv("HOOK", raising=False)
    if value is not None:
        monkeypatch.setenv("HOOK", value)
    folder.tasks("notify: {error: '${HOOK}'}", A=FAILING)
    assert "${HOOK}" in folder.dq("run", exit=2).err
    folder.dq("run", "--dry-run")


def test_a_failure_that_reaches_nobody_says_so(folder, inbox, monkeypatch):
    monkeypatch.delenv("HOOK", raising=False)
    folder.tasks("notify: {error: '${HOOK:-}'}", A=FAILING, P="table: t.csv, method: size")
    assert folder.dq("run", "--select", "P").err == ""
    assert "Nobody was alerted: the recipient at tasks.yaml:1" in folder.dq("run", exit=1).err
    url = f"json://127.0.0.1:{inbox.server_port}/"
    folder.tasks(f"notify: {{error: '${{HOOK:-}}', warning: '{url}'}}", A=FAILING)
    assert folder.dq("run", exit=1).err == ""
    assert len(inbox.take()) == 1
