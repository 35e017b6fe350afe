"""The examples of docs/design.md work once they are listed where it says."""

import os
import shutil

import dqcli
from dqcli.commands.clean.operators.registry import OPERATORS
from dqcli.methods.registry import METHODS
from dqcli.sql import connect
from dqcli.sql.dialects.base import Dialect
from tests.docs.pages import ROOT, blocks


def source(name):
    return next(code for code in blocks("design.md", "python") if f"class {name}(" in code)


def example(name):
    defined = {}
    exec(source(name), defined)
    return defined[name]


def test_a_method(folder, monkeypatch):
    monkeypatch.setitem(METHODS, "positive", example("Positive"))
    folder.write("t.csv", "v\n1\n0\n-2\nx\n")
    folder.tasks(A="table: t.csv, column: v, method: positive")
    assert folder.run(exit=1)["A"]["examples"] == {"toolow": ["-2", "0"], "invalid": ["x"]}


def test_a_dialect(folder, monkeypatch):
    folder.sqlite("t.db", "CREATE TABLE t (v TEXT); INSERT INTO t VALUES ('Zoë')")
    task = "table: t, column: v, method: text, metrics: [maxlength]"
    folder.tasks("sources: {db: 'sqlite:///t.db'}", A=task)

    def measured(dialect):
        monkeypatch.setattr(connect, "dialect_named", lambda backend: dialect)
        return dqcli.run().results[0]

    assert "cannot count characters" in measured(Dialect()).error
    assert measured(example("Lite")()).metrics["maxlength"] == 3


def test_an_operator(folder, monkeypatch):
    monkeypatch.setitem(OPERATORS, "unaccent", example("Unaccent"))
    folder.write("t.csv", "v\nAnn\nZoë\nBob\nÆsa\nEve\n")
    folder.write(
        "clean.yaml",
        """
        input: t.csv
        output: out.csv
        quality: [{method: text, column: v, pattern: '[A-Za-z]+'}]
        operators: [{use: unaccent}]
        """,
    )
    folder.dq("clean")
    assert folder.read("out.csv").split() == ["v", "Ann", "Zoe", "Bob", "Æsa", "Eve"]


def test_a_step(folder):
    shutil.copytree(ROOT / "dqcli", "dqcli")
    folder.write("dqcli/commands/prepare/steps/dropna.py", source("DropnaStep"))
    folder.write("t.csv", "id,price_a,note\n1,2,\n2,,x\n,3,x\n")
    steps = '[dropna: [id, "price_*"]]'
    folder.write(
        "prepare.yaml", f"datasets: [{{name: d, from: t.csv, steps: {steps}, output: o.csv}}]"
    )
    folder.command("prepare", env=os.environ | {"PYTHONPATH": str(folder.path)})
    assert folder.rows("o.csv") == [{"id": "1", "price_a": "2", "note": ""}]
