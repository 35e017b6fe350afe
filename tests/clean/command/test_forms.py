"""A file comes back as it was typed, but for the repaired cells."""

import csv
import gzip
import io
import json
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.clean.command.places import CLEAN, DIRTY, csv_of, mapping, spec


def quoted(text):
    return "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines())


FORMS = {
    "semicolons": lambda text: text.replace(",", ";").replace("1.50", "1,50").encode(),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 3).encode(),
    "utf-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "all quoted": lambda text: quoted(text).encode(),
    "spaced": lambda text: text.replace(",", ", ").encode(),
    "title": lambda text: f"Towns of 2026\n\n{text}".encode(),
    "excel hint": lambda text: f"sep=|\n{text.replace(',', '|')}".encode(),
    "empty rows": lambda text: (text.replace("\n3,", "\n\n,,,\n3,") + "\n\n").encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "trailing delimiters": lambda text: text.replace("\n", ",\n").encode(),
    "line breaks in cells": lambda text: text.replace("1.50", '"a\n""b"",\r\nc"').encode(),
    "inch marks": lambda text: text.replace("1.50", '5" pipe').encode(),
    "header case": lambda text: text.replace("zip,city", " ZIP,City ").encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_delimited_text(folder, form):
    folder.write("in.csv", FORMS[form](csv_of(DIRTY)))
    spec(folder)
    assert folder.json("clean")["changed"] == 2
    assert (folder.path / "out.csv").read_bytes() == FORMS[form](csv_of(CLEAN))


def test_a_stated_encoding_null_words_and_gzip(folder):
    def typed(pairs):
        text = csv_of(pairs).replace(",,", ",N/A,").replace("1.50", "N/A")
        return text.replace("Tulsa", "Tülsa").encode("cp1252")

    folder.write("in.csv.gz", gzip.compress(typed(DIRTY)))
    input = "table: in.csv.gz, file: {encoding: cp1252, nulls: [N/A]}"
    spec(folder, input=input, output="out.csv.gz")
    folder.dq("clean")
    assert gzip.decompress((folder.path / "out.csv.gz").read_bytes()) == typed(CLEAN)


def test_a_value_that_the_encoding_lacks_stops_the_output(folder):
    folder.write("in.csv", "a,b\nx,1\n")
    input = "table: in.csv, file: {encoding: cp1252}"
    spec(folder, "{method: text, column: a}", input=input, **mapping("a", "{x: 東}"))
    assert "utf-8" in folder.dq("clean", exit=3).text
    assert not (folder.path / "out.csv").exists()


def test_a_lone_column_keeps_its_blank_rows(folder):
    folder.write("in.csv", b"a\nx\n\ny\nz\n\n")
    spec(folder, "{method: text, column: a}", **mapping("a", "{y: 'p,q', z: null}"))
    folder.dq("clean")
    assert folder.read("out.csv") == 'a\nx\n\n"p,q"\n""\n\n'


CELLS = st.text('ab ,;"\n\r\té', max_size=4)


@settings(max_examples=25, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    rows=st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=6),
    new=CELLS,
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    delimiter=st.sampled_from(",;\t"),
)
def test_any_cells_survive_beside_a_repair(folder, rows, new, quoting, delimiter):
    def table(middle):
        return [["n", "a", "m", "b"], *([str(n), a, middle, b] for n, (a, b) in enumerate(rows))]

    text = io.StringIO(newline="")
    csv.writer(text, quoting=quoting, delimiter=delimiter).writerows(table("old"))
    folder.write("in.csv", text.getvalue().encode())
    spec(folder, "{method: text, column: m}")
    cells = f"[{{old: old, new: {json.dumps(new)}}}]"
    folder.write("plan.yaml", f"repairs: [{{column: m, cells: {cells}}}]".encode())
    folder.dq("clean", "--apply", "plan.yaml")
    with (folder.path / "out.csv").open(newline="", encoding="utf-8") as file:
        assert list(csv.reader(file, delimiter=delimiter)) == table(new)


def records(pairs):
    return [
        f'{{"id":{n}, "zip": "{zip}","more": {{"city": [1.50, "}}"]}}'
        + (f', "city": "{city}"}}' if city else "}")
        for n, (zip, city) in enumerate(pairs)
    ]


@pytest.mark.parametrize(
    ("name", "joined"),
    [
        ("a.jsonl", lambda each: "\r\n".join(each) + "\r\n\r\n"),
        ("a.json", lambda each: "[\n  " + ",\n  ".join(each) + "\n]"),
    ],
)
def test_json(folder, name, joined):
    dirty = records(DIRTY)
    folder.write(name, joined([dirty[3], *dirty]).encode())
    spec(folder, input=name, output=f"out/{name}", dedupe="{key: [id], keep: last}")
    folder.dq("clean")
    assert (folder.path / "out" / name).read_bytes() == joined(records(CLEAN)).encode()


def test_a_json_number_stays_a_number(folder):
    folder.write("in.jsonl", '{"n": 1.50, "s": "1"}\n{"n": "2 kg", "s": "2 kg"}\n')
    operators = "[{use: map, column: [n, s], values: {2 kg: 2}}]"
    term = "{method: amount, column: [n, s]}"
    spec(folder, term, input="in.jsonl", output="out.jsonl", operators=operators)
    folder.dq("clean")
    assert folder.read("out.jsonl") == '{"n": 1.50, "s": "1"}\n{"n": 2, "s": "2"}\n'


TYPED = {
    "small": (pa.int16(), 7, 8),
    "money": (pa.decimal128(9, 2), Decimal("1.50"), Decimal("2.25")),
    "single": (pa.float32(), 0.1, 0.25),
    "day": (pa.date32(), date(2026, 1, 31), date(2025, 2, 1)),
    "zoned": (
        pa.timestamp("ms", "Europe/Paris"),
        datetime(2026, 1, 1, 8, 0, 0, 123000, UTC),
        datetime(2026, 7, 1, tzinfo=UTC),
    ),
    "flag": (pa.bool_(), True, False),
    "label": (pa.dictionary(pa.int8(), pa.string()), "one", "other"),
}


def arrow_table(*, is_dirty):
    columns = {"k": ["a"] * 12, "list": [[1, None]] * 12, "bytes": [b"\xff"] * 12}
    for name, (type, right, wrong) in TYPED.items():
        values = [right] * 12
        values[len(columns)] = wrong if is_dirty else right
        columns[name] = pa.array(values, type)
    return pa.table(columns).replace_schema_metadata({"owner": "me"})


def test_parquet_keeps_its_types(folder):
    pq.write_table(arrow_table(is_dirty=True), folder.path / "in.parquet", compression="zstd")
    term = f"{{method: dependency, key: [k], column: [{', '.join(TYPED)}]}}"
    spec(folder, term, input="in.parquet", output="out.parquet")
    assert folder.json("clean")["changed"] == len(TYPED)
    before, after = (pq.ParquetFile(folder.path / f"{n}.parquet") for n in ("in", "out"))
    assert after.schema_arrow.equals(before.schema_arrow, check_metadata=True)
    assert after.read().to_pylist() == arrow_table(is_dirty=False).to_pylist()
    assert after.metadata.row_group(0).column(0).compression == "ZSTD"


def test_a_repair_is_never_rounded_to_fit(folder):
    pq.write_table(pa.table({"n": [1, 2]}), folder.path / "in.parquet")
    places = {"input": "in.parquet", "output": "out.parquet"}
    spec(folder, "{method: amount, column: n}", **places)
    folder.write("plan.yaml", "repairs: [{column: n, cells: [{old: 2, new: 2.5}]}]")
    assert "does not fit" in folder.dq("clean", "--apply", "plan.yaml", exit=3).text


def workbook(folder, rows):
    book = openpyxl.Workbook()
    for row in (["Towns"], [], ["id", "zip", "city", "size", "since"], *rows):
        book.active.append(row)
    book.active.merge_cells("A1:C1")
    book.active["C18"].font = openpyxl.styles.Font(bold=True)
    book.create_sheet("Notes")["A1"] = "kept"
    book.save(folder.path / "in.xlsx")


def test_a_workbook_keeps_its_styles_types_and_sheets(folder):
    right = [[n, zip, city, 2.5, datetime(2020, 5, 1)] for n, (zip, city) in enumerate(CLEAN)]
    dirty = [[n, zip, city, 2.5, datetime(2020, 5, 1)] for n, (zip, city) in enumerate(DIRTY)]
    dirty[1][3], dirty[2][4] = "2.5 kg", None
    workbook(folder, [*dirty, dirty[0]])
    term = "{method: dependency, key: [zip], column: [city, size, since]}"
    spec(folder, term, input="in.xlsx", output="out.xlsx", dedupe="{key: [id], keep: last}")
    folder.dq("clean")
    book = openpyxl.load_workbook(folder.path / "out.xlsx")
    assert [list(row) for row in book.active.values][3:] == [*right[1:], right[0]]
    assert book.active["C17"].font.bold and book["Notes"]["A1"].value == "kept"


def test_a_workbooks_formulas_keep_their_rows_and_values(folder):
    rows = [[n, zip, city, f"=A{n + 4}"] for n, (zip, city) in enumerate(DIRTY)]
    workbook(folder, [*rows, rows[0]])
    spec(folder, input="in.xlsx", output="out.xlsx", dedupe="{key: [id], keep: last}")
    folder.dq("clean")
    sheet = openpyxl.load_workbook(folder.path / "out.xlsx").active
    assert [cell.value for cell in sheet[19]][:4] == [15, "74103", "Tulsa", "=A19"]
    with zipfile.ZipFile("in.xlsx") as before, zipfile.ZipFile("out.xlsx") as after:
        assert after.read("xl/styles.xml") == before.read("xl/styles.xml")


@pytest.mark.parametrize("other", ["tsv", "jsonl", "json", "parquet", "xlsx"])
def test_another_format_keeps_each_cell_as_typed(folder, other):
    folder.write("in.csv", csv_of(DIRTY).replace("1.50", "=1+1", 1))
    spec(folder, output=f"between.{other}")
    folder.dq("clean")
    spec(folder, input=f"between.{other}")
    assert folder.json("clean")["changed"] == 0
    assert folder.read("out.csv") == csv_of(CLEAN).replace("1.50", "=1+1", 1)


def test_a_glob_is_one_table(folder):
    folder.write("parts/a.csv", csv_of(DIRTY[:-1]))
    folder.write("parts/b.csv", "note,city,zip,id\n1.50,,74103,15\n")
    spec(folder, input="parts/*.csv")
    folder.dq("clean")
    assert folder.read("out.csv") == csv_of(CLEAN)


def test_numbers_are_read_and_written_in_the_files_notation(folder):
    folder.write("in.csv", "k;kg\na;1,5\nb;2,25 kg\nc;3,5\nd;4,75\n")
    spec(folder, "{method: amount, column: kg, expect: {sum: 12}}")
    folder.dq("clean")
    assert folder.read("out.csv") == "k;kg\na;1,5\nb;2,25\nc;3,5\nd;4,75\n"


def test_an_ambiguous_column_matters_only_to_a_term_that_reads_its_values(folder):
    folder.write("in.csv", "day,n\n03/04/2026,1\n05/06/2026,2\n")
    spec(folder, "{method: complete, column: day}")
    folder.dq("clean")
    spec(folder, "{method: range, column: day, range: [2026-01-01, null]}")
    assert "dates" in folder.dq("clean", exit=3).text
