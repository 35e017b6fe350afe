import gzip
from datetime import date, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind

RECORDS = [
    '{"n": 12345678901234567890.123456789, "zip": "00501", "a/é": {"n": 1.5}, "ok": true}',
    '{"a/\\u00e9": 1.10, "n": NaN, "zip": "", "ok": null}',
    '{"a/é": {"n": 7.5}, "n": -1e-7, "late": "say \\"n\\": 2"}',
]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.json", f"[{', '.join(RECORDS)}]"),
        ("t.json", f"[{', '.join(RECORDS)}]".encode("utf-16")),
        ("t.json", "\n".join(RECORDS).replace(", ", ",\n")),
        ("t.jsonl", "\r\n\r\n".join(RECORDS).encode("utf-8-sig")),
        ("t.jsonl", "\r".join(RECORDS)),
        ("t.jsonl.gz", gzip.compress("\n".join(RECORDS).encode())),
    ],
    ids=range(6),
)
def test_json_cells_are_as_typed(folder, name, content):
    table = folder.open(content, name)
    assert table.names == ["n", "zip", "a/é", "ok", "late"]
    assert folder.rows(table) == [
        ("12345678901234567890.123456789", "00501", '{"n":1.5}', "true", None),
        (None, None, "1.10", None, None),
        ("-1e-7", None, '{"n":7.5}', None, 'say "n": 2'),
    ]
    assert list(map(table.kind, ["n", "zip", "ok"])) == [Kind.DECIMAL, Kind.TEXT, Kind.BOOLEAN]


def test_a_json_key_may_first_appear_in_the_last_record(folder):
    table = folder.open('{"a": 1}\n' * 30_000 + '{"b": 2}\n', "t.jsonl")
    assert folder.rows(table)[-1] == (None, "2")


def test_a_json_number_is_never_read_as_thousands(folder):
    table = folder.open('{"a": 1.234, "b": "1,5"}', "t.json", decimal=",")
    assert (folder.numbers(table, "a"), folder.numbers(table, "b")) == (["1.234"], ["1.5"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": 1}\n\n{"a": \n{"a": 2}\n', "line 3: this is not valid JSON"),
        ('[{"a": 1},\n{"a": 2} {"a": 3}]', "line 2: this is not valid JSON"),
        ('[{"a": 1},', "not closed"),
        ("[1, 2]", "not an object"),
        ('{"a": 1}\n{"a": 1, "a": 2}', "line 2: .*same key twice"),
        ('{"a": {"0": 1, "1": null}}', "orient='records'"),
        ('{"data": [{"a": 1}]}', "must hold an array"),
        (b'{"a": 1}\n{"a": "\xe9"}', "line 2: this is not UTF-8"),
        (" ", "is empty"),
    ],
)
def test_broken_json_is_named(folder, content, message):
    with pytest.raises(MeasureError, match=message):
        folder.open(content, "t.json").read([])


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(folder.path / "t.xlsx")


def test_a_sheet_is_read_as_a_person_sees_it(folder):
    rows = [
        [3.0, "00501", date(2026, 1, 31)],
        [],
        [0.1 + 0.7, True, datetime(2026, 1, 31, 10, 30)],
        [1e-7, "two\nlines", None],
    ]
    workbook(folder, data=[["Report"], [], *([None, *row] for row in [["n", "s", "d"], *rows])])
    table = folder.open(name="t.xlsx")
    assert table.names == ["n", "s", "d"]
    assert folder.rows(table) == [
        ("3", "00501", "2026-01-31"),
        ("0.8", "true", "2026-01-31 10:30:00"),
        ("0.0000001", "two\nlines", None),
    ]


def test_a_spreadsheet_error_is_not_an_empty_cell(folder):
    workbook(folder, notes=[["x"]], data=[["a", "b"], [1, "#DIV/0!"], ["#N/A", "#N/A"]])
    table = folder.open(name="t.xlsx", sheet="data", nulls=["#N/A"])
    assert folder.rows(table) == [("1", "#DIV/0!"), (None, None)]


def test_a_number_in_a_sheet_is_never_read_as_thousands(folder):
    workbook(folder, data=[["a"], [1.234], ["1,5"], ["2,5"]])
    assert folder.numbers(folder.open(name="t.xlsx"), "a") == ["1.234", "invalid", "invalid"]


def test_the_sheet_is_the_first_unless_named(folder):
    workbook(folder, one=[["a", "z"], [1, 2]], two=[["x", "y"], ["b", "c"], [2, 3]])
    assert folder.open(name="t.xlsx").names == ["a", "z"]
    assert folder.open(name="t.xlsx", sheet="Two", skip=1).names == ["b", "c"]
    with pytest.raises(MeasureError, match="Did you mean 'two'"):
        folder.open(name="t.xlsx", sheet="twoo")


def test_a_note_before_the_data_is_not_taken_for_it(folder):
    workbook(folder, about=[["Exported"], ["today"]], data=[["a", "b"], [1, 2]])
    with pytest.raises(MeasureError, match="sheet: "):
        folder.open(name="t.xlsx")


def parquet(folder, name, **columns):
    pq.write_table(pa.table(columns), folder.write(name, b""))


def test_parquet_keeps_its_types_and_names(folder):
    parquet(folder, "s=1/t.parquet", a=[1], nest=[{"x": [1]}], A=["n/a"], **{" s ": ["1,5"]})
    table = folder.open(name="s=1/t.parquet", nulls=["n/a"])
    assert table.names == ["a", "nest", "A", "s"]
    assert (table.native["a"], table.native["A"]) == ("BIGINT", "VARCHAR")
    assert folder.rows(table) == [(1, {"x": [1]}, None, "1,5")]


@pytest.mark.parametrize("name", ["t.parquet/*/*.parquet", "t.parquet/**/*.parquet", "t.parquet"])
def test_partition_folders_are_columns(folder, name):
    parquet(folder, "t.parquet/year=2025/0.parquet", a=[1], b=["x"])
    parquet(folder, "t.parquet/year=2026/0.parquet", b=["y"], a=[2])
    table = folder.open(name=name)
    assert table.names == ["a", "b", "year"]
    assert folder.rows(table) == [(1, "x", 2025), (2, "y", 2026)]


def test_a_partition_keeps_its_zeros_and_folders_above_the_table_add_nothing(folder):
    parquet(folder, "env=9/zip=00501/0.parquet", a=[1])
    parquet(folder, "env=9/zip=10001/0.parquet", a=[2])
    assert folder.rows(folder.open(name="env=9/*/*.parquet")) == [(1, "00501"), (2, "10001")]


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "t.csv.gz"])
def test_a_file_of_another_format_is_an_error(folder, name):
    with pytest.raises(MeasureError, match=f"{name} could not be read"):
        folder.open("a,b\n1,2\n", name)


def test_a_glob_matches_columns_by_name(folder):
    folder.write("in/1.csv", "id\n")
    folder.write("in/2.csv", "id,v\n1,a\n")
    folder.write("in/3.csv", "Export\r\n\r\n V ;ID\r\nb;2\nc;3\r\n".encode("utf-16"))
    folder.write("in/.4.csv", "hidden")
    folder.write("in/~$2.csv", "Excel's lock")
    assert folder.rows(folder.open(name="in/*.csv")) == [("1", "a"), ("2", "b"), ("3", "c")]


def test_each_file_of_a_glob_has_its_own_line_ends(folder):
    for number, end in enumerate(["\n", "\r\n", "\r", "\r\n", "\n"]):
        folder.write(f"{number}.csv", f"a,b{end}{number},x{end}")
    assert folder.rows(folder.open(name="*.csv")) == [(str(n), "x") for n in range(5)]


def test_many_files_keep_their_order_and_a_broken_one_is_named(folder):
    for number in range(70):
        folder.write(f"{number:02}.csv", f"a,b\n{number},x\n" + " \n" * (number == 40))
    assert folder.rows(folder.open(name="*.csv"), ["a"]) == [(str(n),) for n in range(70)]
    folder.write("50.csv", "a,b\n1,2,3\n")
    with pytest.raises(MeasureError, match=r"50\.csv, line 2"):
        folder.open(name="*.csv").read(["a"])


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_a_column_that_one_file_lacks_is_an_error(folder, suffix):
    for name, columns in (("1", "1 AS a, 2 AS b"), ("2", "3 AS a")):
        folder.db.execute(f"COPY (SELECT {columns}) TO '{folder.path}/{name}.{suffix}'")
    table = folder.open(name=f"*.{suffix}")
    assert len(folder.rows(table, ["a"])) == 2
    with pytest.raises(MeasureError, match=rf"2\.{suffix}: there is no column 'b'"):
        table.read(["b"])


@pytest.mark.parametrize("name", ["it's (2).csv", "a[1].csv", "a?.csv", "c0=1/é.csv", 'a"b.csv'])
def test_odd_file_names(folder, name):
    folder.write("a1.csv", "a,b\nother,file\n")
    assert folder.rows(folder.open("a,b\n7,8\n", name)) == [("7", "8")]


@pytest.mark.parametrize(("name", "message"), [("t.csv", "no file"), ("*.csv", "No file matches")])
def test_a_missing_file_is_an_error(folder, name, message):
    with pytest.raises(MeasureError, match=message):
        folder.open(name=name)


def test_a_json_number_keeps_its_digits_whatever_its_key(folder):
    key, digits = "a b-c~#&.*(é)/[x]", "0.12345678901234567890123"
    assert folder.rows(folder.open(f'{{"{key}": {digits}}}', "t.json")) == [(digits,)]
