"""docs/design.md names packages, files and functions that exist."""

import ast
import re
import tomllib

from tests.docs.pages import ROOT

PAGE = (ROOT / "docs/design.md").read_text(encoding="utf-8")


def exists(file, name):
    path = ROOT / file if file.startswith(("dqcli/", "tests/")) else ROOT / "dqcli" / file
    if not (name and path.exists()):
        return path.exists()
    nodes = [ast.parse(path.read_text(encoding="utf-8"))]
    for part in name.split("."):
        nodes = [n for node in nodes for n in node.body if getattr(n, "name", None) == part]
    return bool(nodes)


def test_the_files_and_functions_exist():
    named = re.findall(r"`(\w+/[\w/]*(?:\.py)?)(?::([\w.]+))?`", PAGE)
    assert len(named) > 40
    assert [pair for pair in named if not exists(*pair)] == []


def test_the_packages_are_the_import_contracts_layers():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    layers = project["tool"]["importlinter"]["contracts"][0]["layers"]
    rows = re.findall(r"^\| (`.*?) \|", PAGE.partition("## One")[0], re.MULTILINE)
    assert [re.findall(r"\w+", row) for row in rows] == [layer.split(" | ") for layer in layers]
