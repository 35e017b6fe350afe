"""A format is one class and one registry line, and then every command reads and writes it."""

import subprocess
import sys

import pyarrow as pa
import pytest
from pyarrow import feather

import dqcli
from dqcli.io.formats.arrow_table import ArrowTable
from dqcli.io.formats.base import FileFormat
from dqcli.io.formats.registry import FORMATS, suffix_of


class Feather(FileFormat):
    def read(self, context, paths):
        return ArrowTable(context, paths, pa.concat_tables(map(feather.read_table, paths)))

    def write(self, rows, draft, options):
        feather.write_feather(rows.to_arrow(), draft)


@pytest.fixture
def orders(tmp_path, monkeypatch):
    monkeypatch.setitem(FORMATS.builtins, "feather", f"{__name__}:Feather")
    monkeypatch.chdir(tmp_path)
    rows = pa.table({"id": [1, 2, 3, 4], "paid": [5, -1, 7, 8], "note": ["a", None, "c", "d"]})
    feather.write_feather(rows, "t.feather")
    return rows


@pytest.mark.parametrize(
    ("name", "suffix"),
    [
        ("a.b/T.CSV", "csv"),
        ("*.jsonl.gz", "jsonl.gz"),
        ("t.parquet.gz", None),
        ("t.gz", None),
        ("csv", None),
        ("csv.gz", None),
        ("t.csv/part", None),
        ("public.orders", None),
    ],
)
def test_suffixes(name, suffix):
    assert suffix_of(name) == suffix


def test_asking_about_a_name_imports_no_reader():
    script = """
import sys
from dqcli.io.formats.registry import names_a_file
assert names_a_file("t.parquet") and not names_a_file("orders")
assert not {"duckdb", "pyarrow", "importlib.metadata"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_clean_reads_and_writes_a_new_format(folder, orders):
    spec = """
    input: t.feather
    output: out.feather
    changes: changes.feather
    quality: [{method: range, column: paid, range: [0, null]}]
    operators: [nullify]
    """
    dqcli.clean(folder.write("spec.yaml", spec))
    cleaned = feather.read_table("out.feather").to_pydict()
    assert cleaned == orders.to_pydict() | {"paid": [5, None, 7, 8]}
    assert feather.read_table("changes.feather")["old"].to_pylist() == ["-1"]


def test_prepare_reads_and_writes_a_new_format(folder, orders):
    spec = "datasets: [{name: d, from: t.feather, steps: [where: paid > 0], output: o.feather}]"
    dqcli.prepare(folder.write("spec.yaml", spec))
    assert feather.read_table("o.feather").to_pydict() == orders.take([0, 2, 3]).to_pydict()
