"""Suggested tests pass their own data and the next batch, and catch damage."""

import random
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.suggest.rates import trial
from tests.suggest.tables import orders, write


@pytest.mark.parametrize("rows", [100, 1000])
def test_damage_is_caught_and_the_next_batch_is_not(folder, rows):
    assert trial(seed=0, rows=rows) == ([], [], [])


def test_values_that_only_happen_to_differ_are_no_key(folder, draft):
    write(folder.path / "t.csv", orders(0, 40, 0))
    keys = [task["column"] for task in draft("t.csv").tasks.values() if task["method"] == "unique"]
    assert keys == ["order_id", "invoice", "token", "email"]


def test_a_key_of_two_columns_is_found(folder, draft):
    rows = ({"site": s, "day": date(2026, 1, d), "mm": d % 3} for s in "ABC" for d in range(1, 29))
    write(folder.path / "t.csv", rows)
    assert draft("t.csv").tasks["key"]["key"] == ["site", "day"]


@pytest.mark.parametrize(
    ("make", "pattern"),
    [
        (lambda n: f"ORD-{n:05}", r"ORD-\d{5}"),
        (lambda n: f"C{n + 1}", r"C\d+"),
        (lambda n: f"C{n + 800}", r"C\d{3,}"),
        (lambda n: f"({n:03})+.x", r"\(\d{3}\)\+\.x"),
        (lambda n: chr(65 + n % 26) + chr(65 + n // 26), "[A-Z]{2}"),
        (lambda n: random.Random(n).randbytes(16).hex(), "[0-9a-f]{32}"),
        (lambda n: "ab" * (1 + n % 9) + chr(97 + n // 9), None),
        (lambda n: f"{chr(97 + n % 26)}ig {chr(97 + n // 26)}ox", None),
    ],
)
def test_patterns(folder, draft, make, pattern):
    write(folder.path / "t.csv", ({"v": make(n)} for n in range(150)))
    assert draft("t.csv").tasks.get("v_pattern", {}).get("pattern") == pattern


def test_what_the_first_rows_suggest_must_hold_on_all(folder, draft):
    rows = ({"id": n % 7000, "v": f"A-{n:04}" if n < 6000 else f"BB-{n}0"} for n in range(9000))
    write(folder.path / "t.csv", rows)
    tasks = draft("t.csv").tasks
    assert "id_unique" not in tasks
    assert tasks["v_pattern"]["pattern"] == r"[A-Z]+-\d+"


def test_faults_already_there_may_not_grow(folder, draft):
    def rows(faults, last):
        sizes = [*["n/a"] * faults, *(n % 90 / 7 for n in range(999 - faults)), last]
        return ({"id": max(n, faults), "size": size} for n, size in enumerate(sizes))

    write(folder.path / "t.csv", rows(3, 1))
    assert "3 values of 1,000 did not pass" in draft("t.csv").text
    write(folder.path / "t.csv", rows(100, 1))
    found = folder.run("draft.yaml")
    assert found["id_unique"]["status"] == found["size_range"]["status"] == "warn"
    write(folder.path / "t.csv", rows(0, 5000))
    assert folder.run("draft.yaml", exit=1)["size_range"]["toohigh"] == 1


@pytest.mark.parametrize("rows", [0, 1, 3, 40])
def test_any_types_and_sizes(folder, draft, rows):
    columns = {
        "flag": [True, None, False, True],
        "real": [1e308, -1e308, float("inf"), float("nan")],
        "tiny": [5e-324, 0.0, 1e-300, 0.0],
        "huge": pa.array([2**64 - 1, 2**64 - 2, 2**64 - 3, None], pa.uint64()),
        "single": pa.array([0.1, 0.1, 0.1, 0.1], pa.float32()),
        "whole": [-3.0, -1.0, -2.0, -1e22],
        "exact": [Decimal("1234567890123456789012.0001"), Decimal(0), Decimal(-1), None],
        "born": [date.min, date.max, date(2000, 1, 1), None],
        "at": [datetime(2026, 1, 1, 12), None, datetime(1, 1, 1), datetime(9999, 12, 31, 23)],
        "blob": [b"\xff", b"", None, b"a"],
        "list": [[1], [], None, [2, 3]],
        "email": pa.array([None] * 4, pa.string()),
        "blank": ["", " ", "", " "],
    }
    table = pa.concat_tables([pa.table(columns)] * 10).slice(0, rows)
    pq.write_table(table, folder.path / "t.parquet")
    assert list(draft("t.parquet").tasks["columns"]["columns"]) == list(columns)


def test_an_ambiguous_column_is_named_and_file_options_settle_it(folder, draft):
    folder.write("in/a.csv", "day;n\n03/04/2026;1\n04/04/2026;2\n")
    assert "'day' of in/*.csv has no tests" in draft("in/*.csv", exit=3).text
    tasks = draft("in/*.csv", "--file", "{dates: '%d/%m/%Y'}").tasks
    assert tasks["day_range"]["range"][0] == "2025-01-01"


@pytest.mark.parametrize(
    ("arguments", "exit", "said"),
    [
        ([], 2, "Name a file"),
        (["claims"], 2, "needs --source"),
        (["claims", "--source", "me:hunter2@host"], 2, "neither a URL"),
        (["absent.csv"], 3, "absent.csv"),
        (["t.csv", "--file", "{encodng: x}"], 2, "Did you mean 'encoding'"),
        (["t.csv", "u.csv", "--clean"], 2, "one table"),
        (["--source", "sqlite:///absent.db"], 3, "no database file"),
    ],
)
def test_mistakes_are_explained(folder, arguments, exit, said):
    ended = folder.dq("suggest", *arguments, exit=exit)
    assert said in ended.err
    assert "hunter2" not in ended.err
    assert not ended.out
