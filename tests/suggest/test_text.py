"""Names and values stay text, and personal ones stay out."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dqcli.commands.suggest.yaml_writer import comment, item
from dqcli.config.reader import NodeReader
from dqcli.config.variables import Variables
from dqcli.config.yaml_nodes import parse_yaml
from tests.suggest.tables import write

TYPED = ["on", "007", "1e3", "null", "~"]
MARKED = ["<<", "*", "a*", "&a", "- x", "a: b", "a, b", "[", "#x", "it's", '"q"', "\\d", "é"]
ACTIVE = ["${X}", "$${X}", "${X:-y}", " padded ", "a\nid: x", "\x1b[0m", "a\u202eb"]
AWKWARD = TYPED + MARKED + ACTIVE


def test_awkward_names_and_values_pass_and_are_tested(folder, draft):
    columns = dict.fromkeys(AWKWARD, ["NO", *AWKWARD] * 3)
    pq.write_table(pa.table(columns), folder.path / "${T} #1.parquet")
    found = draft("${T} #1.parquet")
    assert found.text.replace("\n", "").isprintable()
    assert sum(task["method"] == "code" for task in found.tasks.values()) == len(AWKWARD)
    others = dict.fromkeys(AWKWARD, (*AWKWARD, "7", "false"))
    pq.write_table(pa.table(others), folder.path / "${T} #1.parquet")
    results = folder.run("draft.yaml", exit=1).values()
    assert [r["invalid"] for r in results if "invalid" in r] == [2] * len(AWKWARD)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text() | st.sampled_from(AWKWARD), st.integers(1, 12))
def test_any_text_reads_back(text, times):
    task = {"values": [text] * times, "columns": {text: "any"}}
    lines = ["tasks:", *comment(text), *item(task)]
    (node,) = parse_yaml("\n".join(lines).encode(), "draft").get("tasks").items()
    reader = NodeReader(Variables())
    assert reader.read(node.get("values"), tuple[str, ...], "") == (text,) * times
    assert list(node.get("columns").value) == [text]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("LastName", ["Quix", "Zorn"]),
        ("approved_by", ["quix", "zorn"]),
        ("salary", [73519, 86243]),
        ("dob", ["1971-03-09", "1983-11-27"]),
        ("c", ["unknown", "quix@example.com"]),
        ("c", ["Quix Zorn", "Vada Plume"]),
        ("c", ["alice", "bob"]),
        ("c", ["078-05-1120", "219-09-9999"]),
        ("c", ["+44 20 7946 0958", "+44 20 7946 0123"]),
        ("c", [4111111111111111, 5555555555554444]),
        ("c", ["GB82WEST12345698765432", "DE89370400440532013000"]),
        ("c", ["192.0.2.17", "192.0.2.99"]),
        ("c", ["12 Quix Road", "7 Zorn St"]),
    ],
)
def test_personal_values_are_in_no_output(folder, draft, name, values):
    write(folder.path / "t.csv", ({"id": n, name: values[n % 2]} for n in range(60)))
    found = draft("t.csv")
    assert any(task.get("mask") == "true" for task in found.tasks.values())
    spec = folder.dq("suggest", "t.csv", "--clean").out
    assert "mask: true" in spec
    shown = found.text + spec + folder.dq("run", "draft.yaml", "--format", "json").out
    assert not [value for value in values if str(value) in shown.replace(",", "")]


def test_a_personal_value_past_the_first_rows_is_noticed(folder, draft):
    write(folder.path / "t.csv", ({"c": "none" if n < 6000 else "a@b.org"} for n in range(6100)))
    assert "a@b.org" not in draft("t.csv").text


def test_digits_too_long_for_a_number_are_text(folder, draft):
    write(folder.path / "t.csv", ({"n": n, "hash": 10**45 + n} for n in range(30)))
    assert draft("t.csv").tasks["hash_pattern"]["pattern"] == r"\d{46}"


def test_other_columns_are_not_masked(folder, draft):
    row = {"product_name": "Blue Mug", "city": "New York", "status": "On Hold", "page": "x"}
    write(folder.path / "t.csv", (row | {"customer_id": f"C{n}"} for n in range(30)))
    assert "mask" not in draft("t.csv").text
