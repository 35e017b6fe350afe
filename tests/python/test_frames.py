"""`dqcli.run` on tables that the caller holds."""

import gc
import pickle
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import dqcli

NAN = float("nan")
NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
TIMES = pd.Series(pd.to_datetime([NOON, None, NOON, NOON + timedelta(days=1)]))


def objects(*values):
    return pd.Series(list(values), dtype=object)


# Each is [a, NULL, a, b], with a and b as `code` spells them.
COLUMNS = {
    "Int64": (pd.array([2**62 + 1, None, 2**62 + 1, 2**62], "Int64"), 2**62 + 1, 2**62),
    "UInt64": (pd.array([2**64 - 1, None, 2**64 - 1, 0], "UInt64"), 2**64 - 1, 0),
    "Float32": (pd.array([0.1, None, 0.1, 2], "Float32"), 0.1, 2),
    "float16": (np.array([0.5, NAN, 0.5, 2], np.float16), 0.5, 2),
    "zeros": (np.array([0.0, NAN, -0.0, 2]), 0, 2),
    "big-endian": (np.array([1, NAN, 1, 2], ">f8"), 1, 2),
    "boolean": (pd.array([True, None, True, False], "boolean"), "true", "false"),
    "python text": (pd.array(["é", None, "é", ""], "string[python]"), "é", ""),
    "category": (pd.Categorical(["z", None, "z", "a"], ["z", "unused", "a"]), "z", "a"),
    "category of numbers": (pd.Categorical([3, None, 3, 1]), 3, 1),
    "mixed category": (pd.Categorical([3, None, 3, "x"]), 3, "x"),
    "sparse": (pd.arrays.SparseArray([1.5, NAN, 1.5, 2]), 1.5, 2),
    "zoned": (TIMES.dt.tz_convert("Asia/Tokyo"), "2026-03-01 12:00:00", "2026-03-02 12:00:00"),
    "nanoseconds": (
        TIMES.dt.tz_localize(None).dt.as_unit("ns"),
        "2026-03-01 12:00:00",
        "2026-03-02 12:00:00",
    ),
    "timedelta": (pd.to_timedelta(["90s", None, "90s", "1ms"]), 90, 0.001),
    "period": (
        pd.array(["2026-01", None, "2026-01", "2026-02"], "period[M]"),
        "2026-01",
        "2026-02",
    ),
    "interval": (pd.cut([1, NAN, 1, 9], [0, 5, 10]), "(0, 5]", "(5, 10]"),
    "Arrow in pandas": (pd.array([1.0, NAN, 1.0, 2.0], "double[pyarrow]"), 1, 2),
    "decimals": (objects(Decimal("1.10"), Decimal("NaN"), Decimal("1.1"), 2), 1.1, 2),
    "mixed": (objects(1, pd.NA, "1", "one"), 1, "one"),
    "numbers and truths": (objects(1, NAN, 1, True), 1, "true"),
    "past floats": (objects(2**53 + 1, None, 2**53 + 1, 0.5), 2**53 + 1, 0.5),
    "past integers": (objects(10**30, None, 10**30, 1), 10**30, 1),
    "dates and times": (
        objects(date(2026, 3, 1), pd.NaT, date(2026, 3, 1), NOON),
        "2026-03-01",
        "2026-03-01T12:00:00Z",
    ),
    "lists": (objects([1], None, [1], {"a": 2}), [1], {"a": 2}),
    "bytes": (objects(b"\xff", None, b"\xff", b"a"), "ff", "61"),
    "surrogates": (objects("\ud800", None, "\ud800", "a"), "\\ud800", "a"),
    "complex": (np.array([1j, NAN, 1j, 2j]), "1j", "2j"),
    "uuid": (
        objects(*[n and uuid.UUID(int=n) for n in (1, None, 1, 2)]),
        uuid.UUID(int=1),
        uuid.UUID(int=2),
    ),
    "Polars text": (pl.Series(["a" * 20, None, "a" * 20, "b"]), "a" * 20, "b"),
    "Polars category": (pl.Series(["z", None, "z", "a"], dtype=pl.Categorical), "z", "a"),
    "Polars enum": (pl.Series(["z", None, "z", "a"], dtype=pl.Enum(["z", "a"])), "z", "a"),
    "Polars Int128": (pl.Series([10**30, None, 10**30, 1], dtype=pl.Int128), 10**30, 1),
    "Polars list": (pl.Series([[1], None, [1], [2]]), [1], [2]),
    "Polars time": (pl.Series([time(1), None, time(1), time(2)]), time(1), time(2)),
    "Polars object": (pl.Series([1j, None, 1j, "x"], dtype=pl.Object), "1j", "x"),
    "run ends": (pa.RunEndEncodedArray.from_arrays([1, 2, 3, 4], [7, None, 7, 8]), 7, 8),
    "decimal256": (pa.array([10**50, None, 10**50, 1], pa.decimal256(60, 0)), 10**50, 1),
    "date64": (pa.array([0, None, 0, 86_400_000], pa.date64()), "1970-01-01", "1970-01-02"),
    "masked": (np.ma.array([1, 9, 1, 2], mask=[0, 1, 0, 0]), 1, 2),
}


def table_of(column):
    if isinstance(column, pl.Series):
        return pl.DataFrame({"v": column})
    if isinstance(column, pa.Array):
        return pa.table({"v": column})
    return {"v": column} if np.ma.isMaskedArray(column) else pd.DataFrame({"v": column})


@pytest.fixture
def run(folder):
    def run(table, *definitions, **options):
        folder.tasks(**{f"T{n}": f"table: t, {keys}" for n, keys in enumerate(definitions)})
        return dqcli.run(tables={"t": table}, **options)

    return run


def metrics(report):
    return [result.error or result.metrics for result in report.results]


@pytest.mark.parametrize("failures", [None, "out"], ids=["arrays", "sql"])
@pytest.mark.parametrize("dtype", COLUMNS)
def test_every_dtype_has_its_nulls_repeats_and_values(run, dtype, failures):
    column, twice, once = COLUMNS[dtype]
    tests = ("column: v, method: unique", "column: v, method: code")
    unique, code = metrics(run(table_of(column), *tests, failures=failures))
    assert unique == {"count": 4, "nulls": 1, "pctnull": 25.0, "duplicates": 1}
    assert code["frequencies"] == [[str(twice), 2], [str(once), 1]]


def test_a_mixed_column_is_read_as_a_file_would_be(run):
    (found,) = metrics(
        run({"v": [1, "2.5", "n/a", None, float("inf")]}, "column: v, method: amount")
    )
    assert (found["sum"], found["invalid"], found["nulls"]) == (Decimal("3.5"), 2, 1)


def test_times_a_nanosecond_apart_differ(run):
    times = pd.DataFrame({"v": pd.to_datetime([1, 2], unit="ns", utc=True)})
    assert run(times, "column: v, method: unique").status == "pass"


def test_a_column_of_nothing_is_null(run):
    tests = ("column: v, method: amount", "column: v, method: text", "method: rule, holds: v > 0")
    amount, text, rule = metrics(run(pd.DataFrame({"v": [None, None]}), *tests))
    assert (amount["nulls"], text["nulls"], rule["violations"]) == (2, 2, 0)


def test_labels_become_names(run):
    frame = pd.DataFrame([[1, 2, None, 4, 5]], columns=[0, "a", "a", 1.5, ("x", "y")])
    report = run(
        frame.rename_axis("row"), "column: '*', method: complete", "column: a, method: complete"
    )
    statuses = {result.id: result.status for result in report.results}
    passing = dict.fromkeys(["T0.0", "T0.a_1", "T0.1.5", "T0.x.y", "T0.row"], "pass")
    assert statuses == passing | {"T0.a_2": "fail", "T1": "error"}


def test_sql_never_takes_one_column_for_another_that_differs_in_case(run):
    report = run({"a": [1], "A": [-1]}, "method: rule, holds: a < 0")
    assert "cannot tell the columns" in report.results[0].error


def test_frames_join_each_other_and_files(folder):
    folder.write("known.csv", "id\n1\n")
    to = "table: t, column: id, method: reference, references: {{table: {}, column: id}}"
    folder.tasks(A=to.format("known.csv"), B=to.format("other"))
    tables = {"t": pl.DataFrame({"id": [1, 2, 3]}), "other": pd.DataFrame({"id": [1.0, 2.0]})}
    assert [found["orphans"] for found in metrics(dqcli.run(tables=tables))] == [2, 1]


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_repeats_among_many_rows_are_exact(run, library):
    numbers = np.random.default_rng(0).integers(0, 10**7, 150_000)
    texts = [None if n % 50 == 0 else f"customer number {n}" for n in numbers]
    table = library({"n": numbers, "text": texts, "odd": numbers % 2})
    tests = (
        f"key: {key}, method: unique, metrics: [uniqueness]" for key in ("n", "text", "[text, odd]")
    )
    report, oracle = (
        run(table[7:], *tests),
        pd.DataFrame({"n": numbers, "text": texts, "odd": numbers % 2})[7:],
    )
    keys = (oracle.n, oracle.text.dropna(), oracle[["text", "odd"]])
    assert [(found["duplicates"], found["uniqueness"]) for found in metrics(report)] == [
        (key.duplicated().sum(), pytest.approx(1 - key.duplicated(keep=False).mean()))
        for key in keys
    ]
    assert report.statements == []


@pytest.mark.parametrize("part", [np.s_[:, :], np.s_[:, ::-3], np.s_[5:, 1:], np.s_[::-1, :]])
def test_each_column_of_a_matrix_stored_by_rows_is_its_own(run, part):
    matrix = np.random.default_rng(0).integers(0, 99, (1100, 70))[part]
    for table in (matrix, pd.DataFrame(matrix, copy=False)):
        found = metrics(run(table, "column: '*', method: amount, metrics: [sum]"))
        assert [each["sum"] for each in found] == matrix.sum(axis=0).tolist()


def test_a_pattern_on_many_rows_of_few_values(run):
    table = {"v": np.array(["ab", "x", None, "ab"] * 5000, object)}
    (result,) = run(table, "column: v, method: text, pattern: 'a.'").results
    assert (result.metrics["invalid"], result.examples) == (5000, {"invalid": ["x"]})


def test_findings_and_examples_are_the_same_on_arrays_and_in_sql(run):
    table = {"n": [5, -1, 99, None], "x": [0.5, np.inf, -2.0, NAN], "s": ["a", "bcd", "", None]}
    table["day"] = [date(2026, 1, day) for day in (1, 2, 3, 4)]
    tests = (
        "column: n, method: range, range: [0, 10]",
        "column: n, method: code, values: [5]",
        "column: x, method: amount | expect: {min: {at_least: 0}}",
        "column: s, method: text, length: [1, 2] | expect: {maxlength: {at_most: 2}}",
        "column: day, method: range, range: [2026-01-02, 2026-01-03]",
    )
    direct, in_sql = run(table, *tests), run(table, *tests, failures="out")
    assert not direct.statements and in_sql.statements
    assert all(result.examples for result in direct.results)
    assert [(r.findings, r.examples) for r in direct.results] == [
        (r.findings, r.examples) for r in in_sql.results
    ]


def test_the_callers_data_is_neither_changed_nor_kept(run):
    values = np.random.default_rng(0).normal(size=1000)
    frame = pd.DataFrame(
        {"v": values, "n": np.arange(1000)[::-1].copy(), "o": objects(*[1, "a"] * 500)}, copy=False
    )
    before, references = pickle.dumps(frame), sys.getrefcount(frame)
    run(
        frame,
        "column: [v, n, o], method: amount",
        "column: '*', method: unique",
        "method: rule, holds: v < 9",
    )
    assert pickle.dumps(frame) == before
    gc.collect()
    assert sys.getrefcount(frame) == references


def test_nothing_is_printed_or_written_unasked(run, folder, capfd):
    report = run({"v": [None]}, "column: v, method: complete", "method: rule, holds: v > 0")
    assert report.status == "fail"
    assert [path.name for path in folder.path.iterdir()] == ["tasks.yaml"]
    assert capfd.readouterr() == ("", "")


def test_a_store_gets_the_results(run, folder):
    run({"v": [1, 2]}, "column: v, method: amount", store="s.sqlite")
    assert folder.query("s.sqlite", "SELECT value FROM dq_metrics WHERE metric = 'sum'") == [(3,)]


def test_a_mask_holds_on_a_frame(run):
    tests = ("column: v, method: text, pattern: x, mask: true", "column: v, method: unique")
    report = run({"v": ["hush", "hush"]}, *tests)
    assert report.status == "fail"
    assert "hush" not in report.to_json() + str(report) + report._repr_html_()


def test_threads_get_their_own_answers(folder):
    folder.tasks(A="table: t, column: v, method: amount", B="table: t, method: rule, holds: v > 0")

    def measured(rows):
        amount, rule = metrics(dqcli.run(tables={"t": pd.DataFrame({"v": range(-rows, 0)})}))
        return amount["min"], rule["violations"]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(measured, range(1, 13))) == [(-n, n) for n in range(1, 13)]


def test_plain_checks_do_not_load_duckdb(folder):
    folder.tasks(
        A="table: t, column: '*', method: unique", B="table: t, column: s, method: text, pattern: b"
    )
    script = """
import sys, dqcli, polars
assert dqcli.run(tables={"t": polars.DataFrame({"n": [1, 1], "s": ["a", "b"]})}).status == "fail"
assert "duckdb" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("tables", "says"),
    [
        (pd.DataFrame({"v": [1]}), "by name"),
        ({"t.csv": "t.csv"}, "A str is no table"),
        ({"t.csv": {"v": [1], "w": [1, 2]}}, "one length"),
        ({"tt.csv": {"v": [1]}}, "Did you mean 't.csv'"),
    ],
)
def test_a_mistake_in_tables_is_explained(folder, tables, says):
    folder.tasks(A="table: t.csv, column: v, method: complete")
    with pytest.raises(dqcli.SpecError, match=says):
        dqcli.run(tables=tables)
