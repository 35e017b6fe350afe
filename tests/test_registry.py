"""The registry of built-in classes and plugins, on packages that the tests put on the path."""

import subprocess
import sys
from collections import Counter, OrderedDict

import pytest

from dqcli.plugins import PluginError, Registry


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def write(package, entries):
        info = tmp_path / f"{package}-1.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {package}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[dqcli.maps]\n{entries}\n")

    return write


@pytest.fixture
def maps():
    return Registry("dqcli.maps", dict, {"ordered": "collections:OrderedDict"})


def test_a_plugin_adds_a_name_and_replaces_no_builtin(install, maps):
    install("acme", "counter = collections:Counter\nordered = collections:Counter")
    assert list(maps.items()) == [("ordered", OrderedDict), ("counter", Counter)]
    assert maps.get("other") is None


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("no_such_module:Map", "ModuleNotFoundError: No module named 'no_such_module'"),
        ("exits_on_import:Map", "SystemExit"),
        ("collections:deque", "not a subclass of builtins.dict"),
    ],
)
def test_a_broken_plugin_fails_only_when_asked_for(install, maps, tmp_path, target, cause):
    (tmp_path / "exits_on_import.py").write_text("raise SystemExit(0)")
    install("acme", f"broken = {target}\ncounter = collections:Counter")
    assert "broken" in maps
    assert list(maps) == ["ordered", "broken", "counter"]
    assert maps["counter"] is Counter
    with pytest.raises(PluginError, match=f"'broken' .* of acme .*{cause}"):
        maps.get("broken")


def test_a_plugin_takes_no_reserved_name_and_goes_by_its_own(install):
    install("acme", "kept = dqcli.methods.size:Size\nrows = dqcli.methods.size:Size")
    registry = Registry("dqcli.maps", object, {}, reserved=["kept"], is_named=True)
    assert (list(registry), list(registry.usable())) == (["rows"], [])
    with pytest.raises(PluginError, match="must set name = 'rows'"):
        registry["rows"]


def test_two_packages_cannot_share_a_name(install, maps):
    install("acme", "counter = collections:Counter")
    install("zenith", "counter = collections:OrderedDict")
    with pytest.raises(PluginError, match="acme and zenith is defined more than once"):
        maps["counter"]


def test_a_builtin_is_found_without_a_scan():
    program = """
import sys
from dqcli.plugins import Registry
maps = Registry("dqcli.maps", dict, {"ordered": "collections:OrderedDict"})
assert "ordered" in maps and maps["ordered"]
assert "importlib.metadata" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_run_of_builtins_looks_for_no_plugins(folder):
    folder.write("t.csv", "v\n1\n")
    defaults = "defaults: {definition: {pattern: x}, expect: {orphans: 0}}"
    folder.tasks(defaults, A="table: t.csv, column: v, method: amount, mask: true")
    program = """
import dqcli, dqcli.plugins
del dqcli.plugins.Registry._entry_points
assert dqcli.run().status == "pass"
"""
    subprocess.run([sys.executable, "-c", program], check=True)
