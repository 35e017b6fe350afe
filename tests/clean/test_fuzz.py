"""Whatever cells and plan files hold, nothing raises and nothing is garbled."""

import os
import random
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dqcli.commands.clean.cell_format import CellFormat
from dqcli.commands.clean.repairs import Repair
from dqcli.commands.clean.search.main_loop import search
from dqcli.commands.clean.spec.plan_file import PlanOrigin, SavedPlan, plan_lines, read_plan
from dqcli.commands.clean.table import TextColumn, TextTable
from dqcli.model.errors import SpecError
from dqcli.parsing.dates import DateFormat
from dqcli.parsing.numbers import NumberFormat
from tests.clean.tables import code, dependency, pattern
from tests.clean.tasks import task_of

ROUNDS = int(os.environ.get("DQ_FUZZ_ROUNDS", "4"))
PIECES = [
    *"0123456789",
    *"-+.,/: '%$€()eETZ_\t\n\0\x01\u00a0٣²ßİ",
    "9" * 400,
    "1e308",
    "e999999999",
]
PIECES += ["00", "12", "31", "0001", "2026", "9999", " kg", "Feb", " pm", "N/A", "+23:59", " UTC"]
COLUMNS = {
    "amount": ({"method": "amount", "column": "v"}, ["1", "0.25", "12", "1200", "-7", "30"]),
    "range": ({"method": "range", "column": "v", "range": [0, 99]}, ["1", "25", "12", "7", "30"]),
    "days": ({"method": "range", "column": "v", "range": ["2000-01-01", None]}, ["2026-02-12"]),
    "dates": (pattern("v", r"\d\d/\d\d/\d{4}"), ["31/12/2026", "12/02/0001", "01/01/9999"]),
    "clocks": (pattern("v", r"\d\d?:\d\d [ap]m"), ["1:05 pm", "12:31 am"]),
    "codes": (pattern("v", r"[A-Z]-\d{3}"), ["E-123", "T-310", "Z-001"]),
    "list": (code("v", ["Feb", "kg", "T1"]), ["Feb", "kg"]),
    "series": ({"method": "smooth", "column": "v", "order": "k"}, ["1", "2", "1e308", "-1e308"]),
    "keys": (dependency("v", "k"), ["1", "2", "Feb"]),
}
FORMATS = [
    CellFormat(),
    CellFormat(numbers=NumberFormat(",", ".")),
    CellFormat(numbers=NumberFormat(".", "'"), dates=DateFormat(("%d/%m/%Y", "%d.%m.%y %H:%M"))),
]


def mangled(rng, text):
    for _ in range(rng.randint(1, 3)):
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice(PIECES) + text[at + rng.randint(0, 2) :]
    return text


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("term", "right"), COLUMNS.values(), ids=COLUMNS)
def test_no_cell_stops_an_operator(term, right):
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        cells = right * 20 + [mangled(rng, rng.choice(right)) for _ in range(rng.choice([2, 40]))]
        others = [mangled(rng, "2026-02-12") if rng.random() < 0.2 else cell for cell in cells]
        values = TextColumn.from_cells("v", cells, format=FORMATS[seed % len(FORMATS)])
        outcome = search(task_of(TextTable([TextColumn.from_cells("k", others), values]), [term]))
        assert not [note for note in outcome.notes if "raised" in note]
        assert outcome.after.terms[0] <= outcome.before.terms[0] or "order" in term


CELLS = (
    st.none() | st.text() | st.sampled_from(["null", "~", "1.10", "no", "${x}", "<<", "a" * 2000])
)
NAMES = CELLS.filter(bool)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("plans") / "plan.yaml"


@settings(max_examples=20 * ROUNDS, deadline=None, derandomize=True)
@given(column=NAMES, old=CELLS, new=CELLS, where=st.dictionaries(NAMES, CELLS, max_size=2))
def test_a_plan_is_read_as_it_was_written(path, column, old, new, where):
    plan = [Repair(column, old, new, where, operator="map", reason=column)]
    path.write_bytes("".join(plan_lines(SavedPlan(plan, PlanOrigin(1, "007")))).encode())
    assert read_plan(path)[:2] == (plan, PlanOrigin(1, "007"))


@pytest.mark.parametrize("row", ["0", "-1", "9" * 30])
def test_a_plans_row_is_one_that_a_table_can_have(path, row):
    path.write_text(f"repairs: [{{column: v, cells: [{{old: a, new: b, row: {row}}}]}}]")
    with pytest.raises(SpecError, match="row"):
        read_plan(path)


def test_a_damaged_plan_is_a_mistake_or_a_plan(path):
    repairs = [Repair("v", "a", "b", {"k": "1"}, row=3), Repair("v", None, "c", step=2)]
    text = "".join(plan_lines(SavedPlan(repairs, PlanOrigin(9, "f"))))
    for seed in range(100 * ROUNDS):
        rng = random.Random(seed)
        path.write_text(mangled(rng, text[text.index("found_on") :]), encoding="utf-8")
        with suppress(SpecError):
            assert all(isinstance(repair.new, str | None) for repair in read_plan(path).repairs)
