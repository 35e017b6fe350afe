import csv
import gzip
import io
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dqcli.io.formats.context import MAX_COLUMNS
from dqcli.io.formats.text_file import MAX_LINE
from dqcli.model.errors import MeasureError

PLAIN = "city,area,since\nKöln,405.2,1975\n#2,00501,\nOslo,454,1948\n"
ROWS = [("Köln", "405.2", "1975"), ("#2", "00501", None), ("Oslo", "454", "1948")]
FORMS = {
    "plain": PLAIN,
    "windows": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": PLAIN.replace("\n", "\r"),
    "mixed line ends": PLAIN.replace("\n", "\r\n", 2),
    "no last line end": PLAIN.rstrip(),
    "utf-16": PLAIN.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + PLAIN).encode("utf-16-be"),
    "utf-32": PLAIN.encode("utf-32"),
    "semicolons": PLAIN.replace(",", ";"),
    "bars": PLAIN.replace(",", "|"),
    "spaces after commas": PLAIN.replace(",", ", "),
    "spaces but for quoted cells": PLAIN.replace(",", ", ").replace(" 454", '"454"'),
    "unused last column": PLAIN.replace("\n", ",\n"),
    "excel's hint": "sep=:\n" + PLAIN.replace(",", ":"),
    "title": "Cities\n" + PLAIN,
    "padded title": "Cities,,\n,,\n" + PLAIN,
    "title with a comma": "Cities, by area\n\n" + PLAIN.replace(",", ";"),
    "title with a quote": 'The 12" map\r\n\r\n' + PLAIN,
    "export details": "Cities\nBy,Ann\nOn,2026-01-01\nRows,3\nPage,1\n\n" + PLAIN,
    "blank top": "\n\n" + PLAIN,
    "empty rows": PLAIN.replace("\nOslo", '\n\n,,\n , ,\n"","",""\nOslo') + "\n\n",
    "short empty rows": PLAIN.replace("\nOslo", "\n   \n,\nOslo"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["t.csv", "T.CSV.GZ"])
def test_every_form_gives_the_same_rows(folder, form, name):
    content = FORMS[form] if isinstance(FORMS[form], bytes) else FORMS[form].encode()
    table = folder.open(gzip.compress(content) if "GZ" in name else content, name)
    assert table.names == ["city", "area", "since"]
    assert folder.rows(table, ["since"]) == [row[2:] for row in ROWS]
    assert folder.rows(table) == ROWS


@settings(
    max_examples=120,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    rows=st.lists(st.tuples(*[st.text('ab1é ,;\t"\r\n#\\', max_size=4)] * 3), max_size=6),
    delimiter=st.sampled_from(",;\t|"),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    title=st.booleans(),
)
def test_what_the_csv_module_writes_is_read_back(folder, rows, delimiter, end, encoding, title):
    def line(row):
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter).writerow(row)
        return text.getvalue().removesuffix("\r\n") + end

    text = f"Title{end}{end}" * title + "".join(map(line, [("x", "y", "z"), *rows]))
    expected = [tuple(cell or None for cell in row) for row in rows if "".join(row).strip()]
    assert folder.rows(folder.open(text.encode(encoding))) == expected


@pytest.mark.parametrize(
    ("text", "names", "count"),
    [
        ("region,2023,2024\nN,1,2\n", ["region", "2023", "2024"], 1),
        (",name\nfoo,bar\nbaz,qux\n", ["column1", "name"], 2),
        (",name,score\nfoo,bar,n/a\nbaz,x,3\nqux,y,4\n", ["column1", "name", "score"], 3),
        ("a,b,\n1,2,3\n", ["a", "b", "column3"], 1),
        ("a,a, A ,a_1\n1,2,3,4\n", ["a_1_", "a_2", "A", "a_1"], 1),
        ('"net\nsales",b\r\n1,2\r\n3,4\r\n', ["net\nsales", "b"], 2),
        ("id,tags\n1,a;b;c\n2,d;e;f\n", ["id", "tags"], 2),
        ("name\nSmith, Jo\nDoe, Al\n", ["name"], 2),
        ("price\n1,5\n2,5\n", ["price"], 2),
        ("a;b\n", ["a", "b"], 0),
    ],
)
def test_the_header_is_not_taken_for_a_title(folder, text, names, count):
    table = folder.open(text)
    assert table.names == names
    assert len(folder.rows(table)) == count


def test_rows_above_a_second_and_wider_header_are_no_title(folder):
    with pytest.raises(MeasureError, match="line 4"):
        folder.open("a,b\n1,2\n\na,b,c,d\n3,4,5,6\n").read([])
    assert folder.open("Shop\nJanuary\n\nShop,Sales\nN,4\n").names == ["Shop", "Sales"]


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("Report\na,b\nx,y\n", "skip: 1"),
        ("Report\n\nA\n1\n", "skip: 2"),
        ("Report,2026\na,b\n1,2\n", "skip: 1"),
        ("a b\n1 2\n", "delimiter"),
    ],
)
def test_a_header_that_was_not_found_is_pointed_out(folder, text, key):
    assert key in folder.open(text).explain_absence("a")


def test_reading_few_of_many_columns_misses_nothing(folder):
    top = b"a,b,c,d,e\n" + b"1,2,3,4,5\n" * 3000
    table = folder.open(top + b",,,,5\n,,,,\n")
    assert folder.rows(table, ["b"]) == [("2",)] * 3000 + [(None,)]
    for bad in (b"1,2,3,4,\xe9\n", b"1,2,3,4\n", b"1,2,3,4,5,6\n"):
        with pytest.raises(MeasureError, match="line 3002"):
            folder.open(top + bad).read(["b"])


def test_options_override_what_is_found(folder):
    table = folder.open("x,y\n1,2\na,b c\n1,2 n/a\n".encode("cp1252"), skip=2, delimiter=" ")
    assert (table.names, folder.rows(table)) == (["a,b", "c"], [("1,2", "n/a")])


def test_a_row_of_null_words_is_still_a_row(folder):
    table = folder.open('a,b\nn/a,"it\'s, none"\nNULL,1\n', nulls=["n/a", "it's, none"])
    assert folder.rows(table) == [(None, None), ("NULL", "1")]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("a\n1\n\n2\n", ["1", None, "2"]),
        ("a\n\n1\n\n2\n\n \n\n", [None, "1", None, "2"]),
        ("a\n1\n \n2\n\n", ["1", None, "2"]),
        ("a\n1\n \n2\n", ["1", None, "2"]),
        ('a\n1\n""\n', ["1", None]),
        ('a\n1\n""\n\n', ["1", None]),
        ("a\n\n\n", []),
    ],
)
def test_in_one_column_a_blank_line_is_null_unless_it_trails(folder, text, values, end):
    assert folder.rows(folder.open(text.replace("\n", end))) == [(value,) for value in values]


def test_a_blank_line_with_another_line_end_counts_once(folder):
    assert folder.rows(folder.open("a\n\r\n1\n")) == [(None,), ("1",)]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b"1,secret,3\n", "has 2 cells, but this row has 3.*delimiter"),
        (b"secret\n", "has 2 cells, but this row has 1.*delimiter"),
        (b'1,"secret\n', "not closed"),
        (b'1,"secret" x\n', "text follows its closing quote"),
        (b"1,secr\xe9t\n", "not UTF-8.*encoding: cp1252"),
        (b"1," + b"x" * MAX_LINE + b"\n", "longer than the limit"),
    ],
    ids=range(6),
)
@pytest.mark.parametrize("rows_above", [0, 5000])
def test_a_malformed_line_is_named_whatever_is_read(folder, bad, cause, rows_above):
    content = b'a,b\n"two\nlines",2\n\n' + b"1,2\n" * rows_above + bad + b"3,4\n"
    for columns in ([], ["a"]):
        with pytest.raises(MeasureError, match=f"t.csv, line {rows_above + 5}: .*{cause}") as error:
            folder.open(content).read(columns)
        assert "secr" not in error.value.redacted


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"", {}, "is empty"),
        (b"\n \n", {}, "is empty"),
        (b"a\n1\n", {"skip": 5}, "`skip`"),
        (b"a\n1\n", {"encoding": "klingon"}, "not an encoding"),
        (b"a\n1\n", {"encoding": "hex"}, "not an encoding"),
        (b"a\n1\n", {"delimiter": "||"}, "one character"),
        ("a,b\n1,2\n".encode("utf-16-le"), {}, "encoding"),
        ("a,b\n1,2\n".encode("utf-16-le"), {"encoding": "utf-16"}, "not UTF-16"),
        (b"x," * MAX_COLUMNS + b"x\n", {}, "the limit is 16,384"),
        (b'a,b\n1,"' + b"x\n" * MAX_LINE + b'"\n', {}, "line 2"),
    ],
    ids=range(10),
)
def test_what_cannot_be_read_is_refused(folder, content, options, message):
    with pytest.raises(MeasureError, match=message):
        folder.open(content, **options).read([])


def test_the_layout_says_how_to_write_the_file_again(folder):
    table = folder.open("Titel\r\n\r\n Größe ;b\r\n1;2\r\n".encode("cp1252"), encoding="cp1252")
    [layout] = table.layouts.values()
    assert (layout.encoding, layout.delimiter) == ("cp1252", ";")
    assert (layout.line_end, layout.above) == ("\r\n", ("Titel\r\n", "\r\n"))
    assert layout.header == (" Größe ", "b")


def test_a_file_is_parsed_again_only_for_a_new_column(folder):
    table = folder.open(PLAIN)
    first = table.read(["city", "area"])
    assert table.read(["area"]) == table.read([]) == first != table.read(["since"])
    assert len(folder.db.execute(f"FROM {first}").fetchall()) == 3


def test_reading_imports_no_array_library(folder):
    folder.write("t.csv", PLAIN)
    script = """
import pathlib, sys, duckdb
from dqcli.io.formats.context import ReadContext
from dqcli.io.formats.registry import format_of
from dqcli.model.tables import Table
context = ReadContext(duckdb.connect(), Table(sys.argv[1]), None)
table = format_of(sys.argv[1]).read(context, [pathlib.Path(sys.argv[1])])
[table.kind(name) for name in table.names]
assert not {"numpy", "pandas", "pyarrow"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, folder.path / "t.csv"], check=True)
