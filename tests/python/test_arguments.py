"""The arguments of the commands, and what Python's callers hand over in place of their text."""

from datetime import date

import pandas as pd
import pytest

import dqcli

TABLES = {"t": {"v": {1: -5, 2: 3}}}


@pytest.fixture(autouse=True)
def _tasks(folder):
    folder.tasks(A="table: t, column: v, method: range, range: ['${low}', null]")


def test_values_are_read_as_the_command_would(folder):
    report = dqcli.run(tables=TABLES, variables={"low": 0}, batch=date(2026, 1, 2), store="s.db")
    assert report.results[0].metrics["toolow"] == 1
    assert folder.query("s.db", "SELECT DISTINCT batch FROM dq_metrics") == [("2026-01-02",)]


@pytest.mark.parametrize(
    "option", [{"timeout": 30}, {"memory": "lots"}, {"tag": ""}, {"now": "soon"}]
)
def test_a_bad_option_is_named(option):
    with pytest.raises(dqcli.SpecError, match=next(iter(option))):
        dqcli.run(tables=TABLES, variables={"low": 0}, **option)


def test_a_frame_in_place_of_a_file():
    with pytest.raises(dqcli.SpecError, match="frames by name"):
        dqcli.run(TABLES)


@pytest.mark.parametrize("option", ["tag", "batch"])
def test_an_assertion_refuses_an_empty_name(option):
    with pytest.raises(dqcli.SpecError, match=option):
        dqcli.Assertion().is_complete("v").check(TABLES["t"], **{option: ""})


def test_an_assertions_batch_may_be_a_time(folder):
    assertion = dqcli.Assertion(store="s.db").is_complete("v")
    assertion.check(TABLES["t"], batch=pd.Timestamp("2026-01-02 06:00"))
    assert folder.query("s.db", "SELECT batch FROM dq_metrics LIMIT 1") == [
        ("2026-01-02 06:00:00",)
    ]


@pytest.mark.parametrize(
    "command", ["prepare --apply", "prepare --save", "clean --apply", "run --failures"]
)
def test_an_empty_path_is_refused(folder, command):
    assert "The path is empty" in folder.dq(*command.split(), "", exit=2).err
