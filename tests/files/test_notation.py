import random
from datetime import datetime, timedelta
from decimal import Decimal

import pytest

from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.sql.columns import Field, ReadAs


def column(folder, cells, delimiter=",", beside="x", **options):
    lines = [f'"{beside}"{delimiter}"{cell}"\n' for cell in cells]
    return folder.open(f"k{delimiter}v\n" + "".join(lines), **options)


@pytest.mark.parametrize(
    ("decimal", "thousands"),
    [(".", ""), (",", ""), (".", ","), (",", "."), (",", "\u00a0"), (".", " "), (".", "'")],
)
@pytest.mark.parametrize("delimiter", ",;")
def test_numbers_in_any_notation_keep_their_value(folder, decimal, thousands, delimiter):
    chance = random.Random(1)
    values = [
        Decimal(chance.randrange(-(10**digits), 10**digits)).scaleb(-chance.randrange(4))
        for digits in range(1, 25)
    ] + [Decimal(1234), Decimal("1.234")]
    marks = str.maketrans({".": decimal, ",": thousands})
    table = column(folder, [f"{value:,f}".translate(marks) for value in values], delimiter)
    assert list(map(Decimal, folder.numbers(table, "v"))) == values
    assert table.number_format("v") == (decimal, thousands or None)
    assert table.kind("v") is Kind.DECIMAL


@pytest.mark.parametrize(
    ("cells", "setting", "expected"),
    [
        (["1.234", "5"], {}, ["1.234", "5"]),
        (["1,234"], {"beside": "2.5"}, ["1234"]),
        (["1,234"], {"delimiter": ";", "beside": "2,5"}, ["1.234"]),
        (["1.234"], {"delimiter": ";", "beside": "2,5"}, ["1234"]),
        (["1.234"], {"delimiter": ";", "beside": "2.5"}, ["1.234"]),
        (["1.234"], {"delimiter": ";", "beside": "0.125"}, ["1.234"]),
        (["1.234", "1.5"], {"decimal": ","}, ["1234", "invalid"]),
        (["1,234", "1,5"], {"thousands": ","}, ["1234", "invalid"]),
        (["1,5", "2,5", "3.5"], {}, ["1.5", "2.5", "invalid"]),
        (["1.5", "2.5", "3,5", "1,2,3"], {}, ["1.5", "2.5", "invalid", "invalid"]),
        (["12,34,567.5", " 1e-05 ", "n/a", ""], {}, ["1234567.5", "1e-05", "invalid", None]),
    ],
)
def test_how_a_mark_is_settled(folder, cells, setting, expected):
    assert folder.numbers(column(folder, cells, **setting), "v") == expected


@pytest.mark.parametrize(
    ("cell", "setting"),
    [
        ("1,234", {}),
        ("1,234", {"delimiter": ";"}),
        ("1.234", {"delimiter": ";"}),
        ("1.234", {"delimiter": ";", "beside": "31.01.2026"}),
        ("1.234", {"beside": "2,5"}),
    ],
)
def test_an_ambiguous_number_is_not_guessed(folder, cell, setting):
    table = column(folder, ["7", cell], **setting)
    assert table.kind("v") is Kind.DECIMAL
    with pytest.raises(MeasureError, match=f"line 3: .*decimal: .*{cell}") as error:
        table.number_profile("v")
    assert cell not in error.value.redacted


def test_the_last_cell_can_decide(folder):
    numbers = column(folder, ["1,234"] * 30_000 + ["1,5"])
    assert folder.numbers(numbers, "v")[0] == "1.234"
    days = column(folder, ["03/04/2026"] * 30_000 + ["03/14/2026"])
    assert folder.times(days, "v")[0] == "2026-03-04"


@pytest.mark.parametrize(
    "form",
    [
        *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m-%d-%Y", "%Y/%m/%d", "%d %b %Y", "%d-%b-%Y"),
        *("%B %d, %Y", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%Y/%m/%d %H:%M:%S.%f"),
        *("%Y-%m-%d", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %I:%M %p"),
    ],
)
def test_dates_in_any_spelling_keep_their_value(folder, form):
    chance = random.Random(2)
    moments = [datetime(1990, 1, 1) + timedelta(chance.uniform(0, 20_000)) for _ in range(40)]
    cells = [moment.strftime(form) for moment in moments]
    table = column(folder, cells)
    found = map(datetime.fromisoformat, folder.times(table, "v"))
    assert list(found) == [datetime.strptime(cell, form) for cell in cells]
    assert table.kind("v") is (Kind.TIMESTAMP if "%M" in form else Kind.DATE)


@pytest.mark.parametrize(
    ("cells", "dates", "expected"),
    [
        (["03.04.2026"], [], ["2026-04-03"]),
        (["1/1/2026", "02/02/2026"], [], ["2026-01-01", "2026-02-02"]),
        (["31/1/2026", "30/2/2026", "2026-05-06"], [], ["2026-01-31", "invalid", "2026-05-06"]),
        (["2026-01-01", "2026-01-02", "03/04/2026"], [], ["2026-01-01", "2026-01-02", "invalid"]),
        (["31/01/2026 10:00:00+02:00"], [], ["2026-01-31T08:00:00"]),
        (["3/4/2026", "3/4/26", "epoch"], ["%m/%d/%Y"], ["2026-03-04", "invalid", "invalid"]),
        (["20260131", "3/4/26"], ["%Y%m%d", "%d/%m/%y"], ["2026-01-31", "2026-04-03"]),
        (["3/4/2026", "3/4/26"], ["%d/%m/%Y", "%d/%m/%y"], ["2026-04-03", "2026-04-03"]),
    ],
)
def test_how_a_date_is_settled(folder, cells, dates, expected):
    assert folder.times(column(folder, cells, dates=dates), "v") == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["", "31.01.26"],
        ["", "03/04/2026"],
        ["", "31/01/26"],
        ["", "3-Apr-26"],
        ["", "3/4/2026", "1/1/2026"],
    ],
)
def test_an_ambiguous_date_is_not_guessed(folder, cells):
    table = column(folder, cells)
    assert table.kind("v") is Kind.DATE
    with pytest.raises(MeasureError, match=f"line 3: .*dates: .*{cells[1]}") as error:
        table.time_profile("v")
    assert cells[1] not in error.value.redacted


@pytest.mark.parametrize(
    ("cells", "options", "kind"),
    [
        (["1", "", "2.5"], {}, Kind.DECIMAL),
        (["1", "n/a"], {}, Kind.TEXT),
        (["1", "n/a"], {"nulls": ["n/a"]}, Kind.DECIMAL),
        (["1.2.10"], {}, Kind.TEXT),
        (["1,234", "1-2"], {}, Kind.TEXT),
        (["TRUE", "false"], {}, Kind.BOOLEAN),
        (["2026-01-31", "2026-01-31T10:00Z"], {}, Kind.TIMESTAMP),
        (["2026-02-30"], {}, Kind.TEXT),
        (["2026-02-03 25:00"], {}, Kind.TEXT),
        (["03/04/2026", "99/99/2026"], {}, Kind.TEXT),
        (["20260131"], {"dates": ["%Y%m%d"]}, Kind.DATE),
        (["1"], {"types": {"V": "text"}}, Kind.TEXT),
        ([""], {}, Kind.OTHER),
    ],
)
def test_kinds(folder, cells, options, kind):
    assert column(folder, cells, **options).kind("v") is kind


def test_numbers_that_may_be_codes_are_noticed(folder):
    for code in ("00501", "+4915112345", "7" * 39):
        assert column(folder, ["10001", code]).is_padded("v")
    assert not column(folder, ["0", "0.5", "+100"]).is_padded("v")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"decimal": "x"}, "decimal"),
        ({"decimal": ",", "thousands": ","}, "thousands"),
        ({"dates": ["%Q"]}, "no format"),
        ({"dates": ["DD/MM/YYYY"]}, "no format"),
        ({"types": {"w": "text"}}, "no column 'w'"),
    ],
)
def test_a_mistaken_option_is_named(folder, options, message):
    with pytest.raises(MeasureError, match=message):
        column(folder, ["1"], **options).kind("v")


def test_an_exponent_makes_floats_only_of_the_rows_loaded_with_it(folder):
    relation = folder.relation(column(folder, ["0.1", "12345678901234567890", "1E+20"]))
    others = relation.where(relation.cell("v") != "1E+20")
    field = Field("v", ReadAs.NUMBER)
    assert relation.read(field).type.kind is Kind.FLOAT
    assert others.read(field).type.kind is Kind.DECIMAL
