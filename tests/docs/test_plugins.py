"""The package that docs/plugins.md shows is installed, and `dq` runs with it as a process."""

import json
import os
import subprocess
import sys
from zipfile import ZipFile

import jsonschema
import pytest
import yaml

from tests.docs.pages import blocks

# Each test also shows that a broken plugin harms nothing that does not use it.
BROKEN = "".join(
    f"[dqcli.{group}]\nbroken = dq_missing:Broken\n"
    for group in ("methods", "dialects", "sources", "formats", "operators", "steps")
)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    package, site = tmp_path_factory.mktemp("package"), tmp_path_factory.mktemp("site")
    (package / "dq_acme").mkdir()
    for code in blocks("plugins.md", "toml") + blocks("plugins.md", "python"):
        (package / code.splitlines()[0].removeprefix("# ")).write_text(code, encoding="utf-8")
    offline = ["--offline", "--no-cache", "--no-deps", "--no-build-isolation"]
    install = [sys.executable, "-m", "uv", "pip", "install", "--python", sys.executable]
    subprocess.run([*install, *offline, "--target", site, package], check=True)
    (info := site / "dq_broken-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: dq-broken\nVersion: 1\n")
    (info / "entry_points.txt").write_text(BROKEN)
    return site


@pytest.fixture
def dq(folder, site):
    path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    return lambda *words, exit=0: folder.command(
        *words, exit=exit, env=os.environ | {"PYTHONPATH": path}
    )


def results(dq, *arguments, exit=0):
    return json.loads(dq(*arguments, "--format", "json", exit=exit).out)["results"]


def assert_in_schema(dq, kind, text, name):
    validator = jsonschema.Draft202012Validator(json.loads(dq("schema", kind).out))
    assert validator.is_valid(yaml.safe_load(text))
    assert not validator.is_valid(yaml.safe_load(text.replace(name, name[:-1])))


def test_a_method_runs_and_merges(folder, dq):
    folder.write("1.csv", "v\n1\n0\n-2\nx\n")
    folder.write("2.csv", "v\n5\n-1\n")
    folder.tasks(A="table: '${batch}.csv', column: v, method: positive")
    (first,) = results(dq, "run", "--batch", "1", exit=1)
    assert first["examples"] == {"nonpositive": ["-2", "0"], "invalid": ["x"]}
    dq("run", "--batch", "2", exit=1)
    assert sorted(r["metrics"]["nonpositive"] for r in results(dq, "history")) == [1, 2]
    (merged,) = results(dq, "history", "--merge")
    assert merged["metrics"] == {
        "count": 6,
        "nulls": 0,
        "pctnull": 0,
        "nonpositive": 3,
        "invalid": 1,
    }
    assert_in_schema(dq, "tasks", folder.read("tasks.yaml"), "positive")


def test_a_methods_metric_may_be_a_default_and_be_compared(folder, dq):
    folder.write("t.csv", "v\n1\n0\n")
    head = """
    defaults: {expect: {nonpositive: {at_most: 1}}}
    comparisons: [{testId: A, tags: [a, b], expect: {nonpositive: equal}}]
    """
    folder.tasks(
        head, A="table: t.csv, column: v, method: positive", B="table: t.csv, method: size"
    )
    assert [result["status"] for result in results(dq, "run")] == ["pass", "pass"]


def test_a_method_is_a_quality_term(folder, dq):
    folder.write("t.csv", "v\n1\n0\n-2\nx\n7\n8\n9\n")
    folder.write(
        "clean.yaml",
        """
        input: t.csv
        output: out.csv
        quality: [{method: positive, column: v}]
        operators: [nullify]
        """,
    )
    (term,) = json.loads(dq("clean", "--format", "json").out)["terms"]
    assert (term["before"], term["after"], term["changed"]) == (3, 0, 3)


def test_a_later_mask_hides_the_metrics_of_an_uninstalled_method(folder, dq):
    folder.write("t.csv", "v\n1\n2\n")
    folder.tasks(A="table: t.csv, column: v, method: positive")
    dq("run")
    folder.tasks(B="table: t.csv, column: v, method: complete, mask: true")
    folder.dq("run")
    (result,) = folder.json("history", "A")["results"]
    assert (result["metrics"]["count"], result["masked"]) == (2, ["nonpositive"])


def test_a_dialect(folder, dq):
    folder.sqlite("t.db", "CREATE TABLE t (v TEXT); INSERT INTO t VALUES ('Zoë')")
    task = "table: t, column: v, method: text, metrics: [maxlength]"
    folder.tasks("sources: {db: 'lite:///t.db'}", A=task)
    assert results(dq, "run")[0]["metrics"]["maxlength"] == 3


def test_a_source(folder, dq):
    with ZipFile("drop.zip", "w") as archive:
        archive.writestr("orders.csv", "id,name\n1,Ann\n2,Bob\n2,Bob\n")
    folder.tasks(
        f"sources: {{drop: 'zip://{folder.path}/drop.zip'}}",
        A="table: orders, column: id, method: unique",
        B="table: orders, column: name, method: unique, mask: true",
        C="table: absent, method: size",
    )
    ids, names, absent = found = results(dq, "run", exit=None)
    assert ids["metrics"]["duplicates"] == names["metrics"]["duplicates"] == 1
    assert "Bob" not in str(found)
    assert "Cannot read absent.csv" in absent["error"]


def test_a_format(folder, dq):
    folder.write("t.psv", "id|note\n1|a\n2|b\n")
    step = "{name: d, from: t.psv, steps: [where: id > 1], output: o.psv}"
    folder.write("prepare.yaml", f"datasets: [{step}]")
    dq("prepare")
    assert folder.read("o.psv").split() == ["id|note", "2|b"]


def test_an_operator(folder, dq):
    folder.write("t.csv", "v\nAnn\nZoë\nBob\nÆsa\nEve\n")
    spec = "{input: t.csv, output: out.csv, operators: [unaccent], quality: [%s]}"
    spec %= "{method: text, column: v, pattern: '[A-Za-z]+'}"
    folder.write("clean.yaml", spec)
    dq("clean")
    assert folder.read("out.csv").split() == ["v", "Ann", "Zoe", "Bob", "Æsa", "Eve"]
    assert_in_schema(dq, "clean", spec, "unaccent")
    folder.write("clean.yaml", spec.replace("unaccent", "unacent"))
    assert "Did you mean 'unaccent'?" in dq("clean", exit=2).text


def test_a_step(folder, dq):
    folder.write("t.csv", "id,price_a,note\n1,2,\n2,,x\n,3,x\n")
    spec = "datasets: [{name: d, from: t.csv, steps: [dropna: [id, 'price_*']], output: o.csv}]"
    folder.write("prepare.yaml", spec)
    dq("prepare")
    assert folder.rows("o.csv") == [{"id": "1", "price_a": "2", "note": ""}]
    assert_in_schema(dq, "prepare", spec, "dropna")
    folder.write("prepare.yaml", spec.replace("dropna", "dropnas"))
    assert "Did you mean 'dropna'?" in dq("prepare", exit=2).text


@pytest.mark.parametrize(
    ("source", "method", "message"),
    [
        ("sqlite", "positiv", "Did you mean 'positive'?"),
        ("sqlite", "broken", "'broken' (dqcli.methods) of dq-broken failed to load"),
        ("broken", "size", "of dq-broken failed to load (ModuleNotFoundError"),
    ],
)
def test_mistakes_name_the_plugin(folder, dq, source, method, message):
    folder.tasks(f"sources: {{db: '{source}:///t.db'}}", A=f"table: t, method: {method}")
    ended = dq("run", exit=None)
    assert ended.code >= 2
    assert message in ended.text
