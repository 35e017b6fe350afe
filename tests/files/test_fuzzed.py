"""Random files, against readers that share no code with ours. DQ_FUZZ sets how many."""

import json
import os
import random
import re
from datetime import UTC, datetime
from decimal import Decimal

import openpyxl
import pytest
import xlsxwriter

from dqcli.model.errors import MeasureError

SEEDS = range(int(os.environ.get("DQ_FUZZ", "40")))
CELL = re.compile(r'"((?:[^"]|"")*+)"|([^",\r\n][^,\r\n]*|)')


def each_seed():
    for seed in SEEDS:
        yield random.Random(seed)


def jumble(chance, pieces, most):
    return "".join(chance.choices(pieces, k=chance.randint(0, most)))


def split(text):
    """The rows by RFC 4180, or None where it is broken."""
    rows, at = [[]], 0
    while True:
        cell = CELL.match(text, at)
        rows[-1].append(cell[2] if cell[1] is None else cell[1].replace('""', '"'))
        if cell.end() == len(text):
            return rows
        if not (after := re.compile(",|\r\n?|\n").match(text, cell.end())):
            return None
        rows += [] if after[0] == "," else [[]]
        at = after.end()


def table_in(body, width):
    if (rows := split(body)) is None:
        return None
    rows = [row for row in rows if "".join(row).strip()]
    if any(len(row) < width or "".join(row[width:]).strip() for row in rows):
        return None
    return [tuple(cell or None for cell in row[:width]) for row in rows]


def test_damaged_csv_gives_its_rows_or_an_error(folder):
    cells = ["1", "ab", "", " x ", '"a,b"', '"l\nm"', '"l\r\nm"', '"q""r"', '5"', '""', "é", "#"]
    slips = [",", '"', "\n", "\r", "\r\n", " ", "\0", "\\", "\t"]
    for chance in each_seed():
        end = chance.choice(["\n", "\r\n", "\r"])
        body = "".join(",".join(chance.choices(cells, k=4)) + end for _ in range(3))
        for _ in range(chance.randrange(3)):
            at = chance.randrange(len(body) + 1)
            body = body[:at] + jumble(chance, slips, 2) + body[at + chance.randrange(2) :]
        body = re.sub(' *" *', '"', body)  # DuckDB forgives spaces around a quoted cell.
        body = f"1,2,3,4{end}" * chance.choice([0, 120]) + body
        skip, names = chance.randrange(2), chance.choice(["b", "abcd"])
        expected = table_in(body, 4)
        try:
            text = f"Title{end}" * skip + f"a,b,c,d{end}{body}"
            found = folder.rows(folder.open(text, skip=skip), list(names))
        except MeasureError:
            found = None
        wanted = expected and [tuple(row["abcd".index(n)] for n in names) for row in expected]
        assert found == wanted, repr(body[-70:])


def test_no_row_is_taken_for_a_title(folder):
    titles = ["Sales", "", "Run on 2026-01-31", "By;Ann", "By,Ann", "# all, raw", ",,", '"A, B"']
    cells = ["", "", "Ann", "north", "12", "2.5", "2026-01-31", "a b"]
    for chance in each_seed():
        mark, width = chance.choice(",;\t|"), chance.randint(2, 6)
        names = ["id", "name", "kind", "cost", "day", "note"][:width]
        rows = [chance.choices(cells, k=width) for _ in range(chance.randint(1, 8))]
        above = chance.choices(titles, k=chance.randrange(3))
        text = "\n".join([*above, *map(mark.join, [names, *rows])])
        expected = [tuple(cell or None for cell in row) for row in rows if any(row)]
        table = folder.open(text)
        assert table.names == names or above, text
        if table.names == names:
            assert folder.rows(table) == expected, text


def number_in(text, decimal, thousands):
    whole, _, fraction = text.strip(" ").partition(decimal)
    if re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}({re.escape(thousands)}\d{{3}})+", whole):
        whole = whole.replace(thousands, "") if re.fullmatch(r"\d*", fraction) else "x"
    plain = f"{whole}.{fraction}" if decimal in text else whole
    is_number = re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", plain) and "." not in whole
    return Decimal(plain) if is_number else None


def test_numbers_among_junk_keep_every_digit(folder):
    pieces = ["0", "7", "123", "123", "99999999999", ".", ",", "-", "+", " ", "x", "_", "inf"]
    for chance in each_seed():
        decimal, thousands = chance.sample(".,", 2)
        cells = [jumble(chance, pieces, 3) or "1" for _ in range(chance.randint(1, 4))]
        text = "k|v\n" + "".join(f"k|{cell}\n" for cell in cells)
        table = folder.open(text, decimal=decimal, thousands=thousands)
        numbers = [number_in(cell, decimal, thousands) for cell in cells]
        found = [None if v == "invalid" else Decimal(v) for v in folder.numbers(table, "v")]
        assert found == numbers, cells


def time_in(text):
    clock = r"(?!24)\d\d:\d\d(:\d\d(\.\d+)?)?( ?(Z|UTC|[+-]\d\d(:?\d\d)?))?"
    if not re.fullmatch(rf" *\d{{4}}-\d\d-\d\d([T ]{clock})? *", text):
        return None
    try:
        time = datetime.fromisoformat(re.sub(r" ?(Z|UTC)| (?=[+-])", "", text.strip()))
    except ValueError:
        return None
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time


def test_iso_times_among_junk(folder):
    days = ["2026-01-31", "2024-02-29", "2026-02-29", "0000-01-01", "0900-12-01", "epoch"]
    clocks = ["", "", "T10:30", " 23:59:59", " 10:30:00.1234567", " 24:00:00", "T10:60", " 10"]
    zones = ["", "", "Z", " Z", " UTC", "UTC", "+02", "-02:30", " +0530", "+02:", " CET"]
    for chance in each_seed():
        parts = (["", "", " "], days, clocks, zones, ["", "", " "])
        cells = ["".join(map(chance.choice, parts)) for _ in range(chance.randint(1, 3))]
        table = folder.open("k,v\n" + "".join(f"k,{cell}\n" for cell in cells), dates=["%Y%m%d"])
        found = folder.times(table, "v")
        times = [None if v == "invalid" else time_in(v) for v in found]
        assert times == list(map(time_in, cells)), cells


def test_json_scalars_are_as_typed(folder):
    keys = ["n", "N", "a/b", "~0", "é", 'q"', "a.b", "$", "*", "0", "x\\", "[", "'"]
    values = ["1", "-0.0", "1.10", "1E3", "0.12345678901234567890", "1" * 30, "null", "true", '""']
    values += ['"x"', '"1.5"', r'"\u00e9\n"', r'"\"n\": 2.5"', '{"n": 7.50}', "1e400"]
    for chance in each_seed():
        escaped, colon = chance.random() < 0.5, chance.choice([":", ": ", " : "])
        records = [
            ", ".join(
                json.dumps(key, ensure_ascii=escaped) + colon + chance.choice(values)
                for key in chance.sample(keys, 4)
            ).join("{}")
            for _ in range(3)
        ]
        text = chance.choice(["\n".join(records), ",\n".join(records).join("[]")])
        table = folder.open(text, "t.json")
        for record, row in zip(records, folder.rows(table), strict=True):
            typed = json.loads(record, parse_int=str, parse_float=str)
            for name, cell in zip(table.names, row, strict=True):
                if not isinstance(value := typed.get(name), dict):
                    assert cell == ("true" if value is True else value or None), record


@pytest.mark.parametrize("inline", [False, True])
def test_a_sheet_has_the_cells_that_openpyxl_finds(folder, inline):
    values = [None, None, 7, -2.5, 1e-9, "00501", " a ", 't="e"', "<c>&", "l\nm", "#N/A", "#REF!"]
    for chance in list(each_seed())[::4]:
        left, top = chance.choice([0, 25]), chance.randrange(3)
        with xlsxwriter.Workbook(folder.path / "t.xlsx", {"constant_memory": inline}) as book:
            sheet = book.add_worksheet()
            sheet.write_row(top, left, "abc")
            for at in range(12):
                place, value = (top + 1 + at // 3, left + at % 3), chance.choice(values)
                if str(value).startswith("#"):
                    sheet.write_formula(*place, '=IF(A1>0,"c>",1/0)', None, value)
                else:
                    sheet.write(*place, value)
        sheet = openpyxl.load_workbook(folder.path / "t.xlsx", data_only=True).active
        rows = sheet.iter_rows(top + 2, None, left + 1, left + 3, values_only=True)
        expected = [
            tuple(v if v is None or isinstance(v, str) else f"{Decimal(repr(v)):f}" for v in row)
            for row in rows
            if any(row)
        ]
        assert folder.rows(folder.open(name="t.xlsx")) == expected
