"""What each operator mends, and what it leaves alone."""

from decimal import Decimal

import numpy as np
import pytest

from dqcli.commands.clean.cell_format import CellFormat
from dqcli.commands.clean.operators.case_and_missing import BlankMissing
from dqcli.commands.clean.operators.map_clip_impute import ClipToRange, Impute, MapValues, Nullify
from dqcli.commands.clean.operators.spelling import NearestListed
from dqcli.commands.clean.operators.units import StripUnits
from dqcli.commands.clean.table import TextColumn, TextTable
from dqcli.commands.clean.text.fuzzy_match import near_pairs
from dqcli.methods.base import Parent
from dqcli.parsing.dates import DateFormat
from dqcli.parsing.numbers import NumberFormat
from tests.clean.tables import code, dependency, pattern
from tests.clean.tasks import cleaned

AMOUNT = {"method": "amount", "column": "v"}
COMPLETE = {"method": "complete", "column": "v"}
RANGE = {"method": "range", "column": "v", "range": [0, 10]}
DAYS = {"method": "range", "column": "v", "range": ["2000-01-01", None]}
ISO = pattern("v", r"\d{4}-\d\d-\d\d")
NUMBERS = ["3", "5", "8", "12", "20", "9"]
KILOS = [f"{n} kg" for n in range(1, 12)]
COLOURS = code("v", ["Green", "Orange", "Purple"])
PARENT = {"references": Parent("p", ("x",)), "parent": {"x": ["Lisbon", "Madrid"]}}


def same(*cells):
    return {cell: cell for cell in cells}


# The term, the column's right cells, and other cells with what becomes of each.
CASES = {
    "one unit": (AMOUNT, NUMBERS, {"4 kg": "4", "7.5kg": "7.5", "6 Kilograms": "6"}),
    "two units": (AMOUNT, NUMBERS, {"4 kg": "4 kg", "7 lb": "7 lb"}),
    "grams among kilos": (AMOUNT, NUMBERS, {c: c for c in [*KILOS, "500g"]}),
    "an unknown second unit": (AMOUNT, NUMBERS, {c: c for c in [*KILOS, "12 stone"]}),
    "a unit off the scale": (AMOUNT, NUMBERS, {"4000 ml": "4000 ml", "9000 ml": "9000 ml"}),
    "a multiplier": (AMOUNT, NUMBERS, {"4k": "4k", "5k": "5k", "$2 million": "$2 million"}),
    "a stray letter": (AMOUNT, NUMBERS, {"1q": "1q"}),
    "a span": (AMOUNT, NUMBERS, {"5-7": "5-7", "<5": "<5", "5 ft 7 in": "5 ft 7 in"}),
    "money": (AMOUNT, ["900", "1500", "80", "2000", "35"], {"$1,200.50": "1200.50", "-$5": "-5"}),
    "percent of one": (AMOUNT, ["0.1", "0.2", "0.35", "0.4", "0.5"], {"25%": "0.25"}),
    "missing": (AMOUNT, NUMBERS, {"N/A": "", "-": "", "unknown": ""}),
    "an allowed word": (code("v", ["NA", "EU"]), ["EU"], {"NA": "NA"}),
    "case": (COLOURS, ["Green"], {"GREEN": "Green", " purple": "Purple"}),
    "a list": (COLOURS, ["Green"] * 5, {"Oragne": "Orange", "Purpel": "Purple", "Blue": "Blue"}),
    "between two codes": (code("v", ["CA", "GA"]), ["CA", "GA"] * 9, {"XA": "XA"}),
    "another short code": (code("v", ["NY", "XL"]), ["NY", "XL"] * 5, {"NJ": "NJ", "XXL": "XXL"}),
    "a prefix": (code("v", ["active"]), ["active"] * 9, {"inactive": "inactive"}),
    "two edits": (code("v", ["Austria"]), ["Austria"] * 9, {"Australia": "Australia"}),
    "another number": (pattern("v", r"A-\d{3}"), ["A-100"] * 9, {"A-1000": "A-1000"}),
    "another word": (code("v", ["Iran", "Zambia"]), ["Iran", "Zambia"] * 9, same("Iraq", "Gambia")),
    "another plan": (code("v", ["Plan A"]), ["Plan A"] * 9, same("Plan S", "Plan C")),
    "names": (
        pattern("v", "[A-Z][a-z]+"),
        ["Gomez", "Ulm", "Smith", "Miller", "Weiss", "Jones", "Lee", "Taylor"] * 3,
        same("McLeod", "van der Berg", "Neu-Ulm", "Gámez", "Weiß", "O'Neil"),
    ),
    "a longer number": (pattern("v", r"\d{5}"), ["10001", "94110"], same("60614-2885")),
    "a label": (pattern("v", r"\d{5}"), ["10001", "94110"], {"ZIP 60614": "60614"}),
    "a credit": (AMOUNT, NUMBERS, same("4 CR", "7 CR")),
    "a bound": (AMOUNT, NUMBERS, same("10 or more", "20 or more")),
    "a letter": (AMOUNT, NUMBERS, same("12b", "14b")),
    "a century": (ISO, ["1941-01-31", "1988-05-02"], {"25/12/55": "1955-12-25"}),
    "a neighbour": (code("v", ["North Dakota"]), ["North Dakota"] * 9, same("South Dakota")),
    "a suffix": (pattern("v", r"[A-Z]-\d{3}"), ["A-100", "B-200"] * 9, same("A-100X")),
    "no such date": (ISO, ["2026-01-31", "2025-11-02"], same("13012026", "2026-01-5")),
    "ornaments": (
        ISO,
        ["2026-01-31"],
        {"Mon, Sept 7th, 2026": "2026-09-07", "2026-1-5": "2026-01-05"},
    ),
    "a float": (
        pattern("v", r"\d{5}"),
        ["00501", "10001"],
        {"94110.0": "94110", "2134.0": "02134"},
    ),
    "brackets": (pattern("v", r"\S+@\S+\w"), ["a@b.org", "cd@e.net"], {"Al <al@x.io>": "al@x.io"}),
    "a unit in full": (AMOUNT, NUMBERS, {"7 litres": "7"}),
    "a debit": (pattern("v", r"\d+"), NUMBERS, {"(4)": "(4)"}),
    "a parent": (
        {"method": "reference", "column": "v", **PARENT},
        ["Madrid"],
        {"Lisbom": "Lisbon"},
    ),
    "dates": (ISO, ["2026-01-31"], {"Mar 4, 2026": "2026-03-04", "20260305": "2026-03-05"}),
    "day first": (DAYS, ["2026-01-31"], {"13/02/2026": "2026-02-13", "03/04/2026": "2026-04-03"}),
    "day or month": (ISO, ["2026-01-31"], {"03/04/2026": "03/04/2026"}),
    "clocks": (pattern("v", r"\d\d:\d\d"), ["13:05"], {"7:15 pm": "19:15", "12:01AM": "00:01"}),
    "marks": (pattern("v", r"\d{3}-\d{4}"), ["555-0100"], {"(555) 0199": "555-0199"}),
    "zeros": (pattern("v", r"\d{5}"), ["00501", "10001"], {"2134": "02134"}),
    "a decimal": (pattern("v", r"\d+"), ["125", "40"], {"12.5": "12.5", "-40": "-40"}),
    "a fixed word": (pattern("v", r"\d+ beds"), ["4 beds", "9 beds"] * 3, {"7 bdes": "7 beds"}),
    "a lost digit": (pattern("v", r"\d{5}"), ["10001", "94110", "60614"], {"73x01": "73x01"}),
}
REQUESTS = {
    "map": (MapValues(values={"1": "2", "2": "3"}), AMOUNT, ["1", "2", "5"], ["2", "3", "5"]),
    "clip": (ClipToRange(), RANGE, ["-4", "5", "11.5"], ["0", "5", "10"]),
    "nullify": (Nullify(), RANGE, ["-4", "5", "x"], ["", "5", ""]),
    "words": (BlankMissing(words=("-999",)), AMOUNT, ["-999", "5"], ["", "5"]),
    "median": (Impute(statistic="median"), COMPLETE, ["1", "", "2", "9"], ["1", "2", "2", "9"]),
    "tied mode": (Impute(statistic="mode"), COMPLETE, ["a", "", "b"], ["a", "", "b"]),
    "dictionary": (NearestListed(values=("Leeds",)), COMPLETE, ["Leds", "York"], ["Leeds", "York"]),
    "factors": (
        StripUnits(unit="kg", factors={"g": Decimal("0.001")}),
        AMOUNT,
        ["2 kg", "500 g", "3 lb"],
        ["2", "0.5", "3 lb"],
    ),
}


@pytest.mark.parametrize(("term", "right", "others"), CASES.values(), ids=CASES)
def test_default_operators(term, right, others):
    assert cleaned({"v": [*right, *others]}, [term])["v"] == [*right, *others.values()]


@pytest.mark.parametrize(("operator", "term", "cells", "expected"), REQUESTS.values(), ids=REQUESTS)
def test_what_is_only_done_when_asked(operator, term, cells, expected):
    assert cleaned({"v": cells}, [term], operators=[operator])["v"] == expected
    assert cleaned({"v": cells}, [term])["v"] == cells


def test_a_column_keeps_its_own_notation():
    cells = ["1.200,5", "3,25", "7,5 kg", "2 kg"]
    column = TextColumn.from_cells("v", cells, format=CellFormat(numbers=NumberFormat(",", ".")))
    assert cleaned(TextTable([column]), [AMOUNT])["v"] == ["1.200,5", "3,25", "7,5", "2"]
    cells = ["03/04/2026", "25/12/2026", "Jan 5, 2026"]
    column = TextColumn.from_cells("v", cells, format=CellFormat(dates=DateFormat(("%d/%m/%Y",))))
    assert cleaned(TextTable([column]), [DAYS])["v"] == [*cells[:2], "05/01/2026"]


def test_values_return_to_their_own_columns():
    right = {"zip": ["1", "2"] * 5, "city": ["Reno", "Waco"] * 5, "state": ["NV", "TX"] * 5}
    dirty = {name: list(cells) for name, cells in right.items()}
    dirty["zip"][0], dirty["city"][0] = "Reno", "1"
    dirty["city"][1], dirty["state"][1] = "Waco, TX", ""
    assert cleaned(dirty, [dependency("zip", "city state"), pattern("zip", r"\d")]) == right


@pytest.mark.parametrize("term", [{"method": "rule", "holds": "v <= w"}, RANGE])
def test_numbers_are_not_exchanged_to_meet_a_rule_or_range(term):
    table = {"v": ["1"] * 6 + ["90"], "w": ["90"] * 6 + ["1"]}
    assert cleaned(table, [term, {"method": "amount", "column": "w"}]) == table


def test_the_index_finds_every_pair_one_edit_apart():
    rng = np.random.default_rng(0)
    words = sorted({"".join(rng.choice([*"abcdefgh"], 9)) for _ in range(1500)})
    edits = [lambda w: w[:3] + w[4:], lambda w: w + "x", lambda w: w[1] + w[0] + w[2:]]
    typos = [edits[at % 3](word) for at, word in enumerate(words)]
    typo, word, _ = near_pairs(typos, words, 1)
    assert set(typo[typo == word].tolist()) == set(range(len(words)))
