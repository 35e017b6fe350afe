"""`latest` loads and `--due`."""

import random
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

from dqcli.commands.run import schedule

LATEST = "execution: {load: {type: latest, watermark: mark}}"
NOW = "2026-03-10T00:00:00Z"


class Growing:
    """A table that gains rows, on any engine, under a test with a watermark."""

    def __init__(self, folder, url, kind, name):
        self.folder, self.name = folder, name
        self.engine = url and sa.create_engine(url, poolclass=sa.NullPool)
        if url:
            self.execute(f"CREATE TABLE {name} (mark {kind}, v integer)")
        else:
            folder.write(f"{name}.csv", "mark,v\n")
        head = f"sources: {{db: '{url}'}}" if url else ""
        folder.tasks(
            head,
            A=f"table: {name}{'' if url else '.csv'}, column: v, method: amount | {LATEST}, expect: {{nulls: 0}}",
        )

    def execute(self, sql):
        with self.engine.begin() as connection:
            connection.exec_driver_sql(sql)

    def add(self, *marks, v=1):
        for mark in marks:
            if self.engine:
                cells = ("NULL" if cell is None else f"'{cell}'" for cell in (mark, v))
                self.execute(f"INSERT INTO {self.name} VALUES ({', '.join(cells)})")
            else:
                with (self.folder.path / f"{self.name}.csv").open("a") as file:
                    print(*("" if cell is None else cell for cell in (mark, v)), sep=",", file=file)

    def run(self, *arguments, now=NOW, exit=0):
        found = self.folder.run("--now", now, *arguments, exit=exit)["A"]
        return found.get("count", found["status"])


@pytest.fixture(params=["sqlite", "postgresql", "csv"])
def growing(request, folder):
    url = {"sqlite": f"sqlite:///{folder.path}/c.db", "csv": None}.get(request.param, "")
    url = request.getfixturevalue("postgresql") if url == "" else url
    return lambda kind: Growing(folder, url, kind, f"growing_{random.getrandbits(40)}")


@pytest.mark.parametrize(
    "kind, marks",
    [
        ("bigint", [9, 10, 2**62, 2**62 + 1]),
        ("text", ["9", "10", "11", "100"]),
        ("text", ["a1", "a2", "b", "c"]),
        ("numeric", ["0.1", "0.25", "0.3", "1"]),
        ("date", ["2026-02-27", "2026-02-28", "2026-03-01", "2026-03-02"]),
        (
            "timestamptz",
            [
                "2026-03-01T09:00:00Z",
                "2026-03-01 09:00:00.000001",
                "2026-02-28 23:00:00-11:00",
                "2026-03-01 10:01",
            ],
        ),
    ],
)
def test_each_run_takes_the_new_rows_and_late_ones(growing, kind, marks):
    table = growing(kind)
    assert table.run() == "skip"
    table.add(marks[0])
    assert [table.run(), table.run()] == [1, "skip"]
    table.add(*marks[1:3])
    assert [table.run(), table.run()] == [2, "skip"]
    table.add(*marks[2:])
    assert [table.run(), table.run()] == [3, "skip"]


def test_rows_that_failed_are_judged_again(growing):
    table = growing("integer")
    table.add(1)
    table.run()
    table.add(2, v=None)
    assert [table.run(exit=1), table.run(exit=1)] == [1, 1]


def test_a_row_from_the_future_hides_no_later_arrival(growing):
    table = growing("timestamp")
    table.add("2026-03-01 00:00:00", "2099-01-01 00:00:00")
    assert table.run() == 2
    table.add("2026-03-02 00:00:00", v=None)
    assert table.run(exit=1) == 2


def test_a_retried_batch_starts_where_it_first_did(growing, folder):
    table = growing("integer")
    table.add(1, 2)
    assert table.run("--batch", "mon") == 2
    table.add(3)
    assert table.run("--batch", "tue") == 1
    table.add(4)
    assert [table.run("--batch", "tue"), table.run("--batch", "wed")] == [2, "skip"]
    assert [r["metrics"]["count"] for r in folder.json("history")["results"]] == [2, 2]


def test_a_null_watermark_is_a_finding_even_with_no_new_rows(growing, folder):
    table = growing("integer")
    table.add(1)
    table.run()
    table.add(None)
    (finding,) = folder.run("--failures", "out", exit=1)["A"]["findings"]
    assert (finding["metric"], finding["value"]) == ("watermark_nulls", 1)
    (row,) = folder.rows("out/A.default.csv")
    assert sorted(row.values()) == ["", "1"]


def test_no_row_is_ever_missed(growing):
    draw, table, mark = random.Random(3), growing("integer"), 0
    for _ in range(12):
        # Any new row may be the bad one, so each run must see them all.
        added = [mark := mark + draw.choice([0, 0, 1, 5]) for _ in range(draw.randint(0, 3))]
        value = draw.randint(2, 10**6)
        table.add(*added, v=value)
        found = table.folder.run()["A"]
        assert dict(map(tuple, found.get("topten", []))).get(value, 0) == len(added)


def test_a_watermark_belongs_to_one_tag_and_condition(folder):
    folder.write("t.csv", "mark,v\n1,1\n")
    load = "execution: {load: {type: latest, watermark: mark, condition: 'v > ${LOW}'}}"
    folder.tasks(A=f"table: t.csv, column: v, method: complete | {load}")
    for low, tag, status in [
        (0, "a", "pass"),
        (0, "a", "skip"),
        (0, "b", "pass"),
        (-1, "a", "pass"),
    ]:
        assert folder.run("--var", f"LOW={low}", "--tag", tag)["A"]["status"] == status


def test_freshness_ignores_latest(folder):
    folder.write("t.csv", "mark\n2026-03-01\n")
    folder.tasks(A=f"table: t.csv, column: mark, method: freshness, max_age: 1d | {LATEST}")
    folder.run("--now", "2026-03-02")
    assert folder.run("--now", "2026-03-09", exit=1)["A"]["status"] == "fail"


@pytest.mark.parametrize(
    "frequency, first, same_period, next_period",
    [
        ("hourly", "2026-03-01T01:00:05Z", "2026-03-01T01:59:59Z", "2026-03-01T02:00:00Z"),
        ("daily", "2026-03-01T01:00:05Z", "2026-03-02T00:30:00+01:00", "2026-03-02T00:00:00Z"),
        ("weekly", "2025-12-29", "2026-01-04", "2026-01-05"),
        ("monthly", "2026-03-01", "2026-03-31", "2027-03-01"),
    ],
)
def test_due(folder, frequency, first, same_period, next_period):
    folder.write("t.csv", "v\n1\n")
    folder.tasks(
        A=f"table: t.csv, column: v, method: complete | execution: {{frequency: {frequency}, reporting: log}}",
        Fails=f"table: t.csv, method: rule, holds: v > 1 | execution: {{frequency: {frequency}}}",
        Always="table: t.csv, column: v, method: complete",
    )
    for now, status in ((first, "pass"), (same_period, "skip"), (next_period, "pass")):
        found = folder.run("--due", "--now", now, exit=1)
        assert [result["status"] for result in found.values()] == [status, "fail", "pass"]


class Daily:
    """A daily test, run with --due."""

    def __init__(self, folder):
        self.folder = folder
        for name in ("a", "b"):
            folder.write(f"{name}.csv", "v\n1\n")
        self.define()

    def define(self, keys="method: complete", rest="", load=""):
        execution = f"execution: {{frequency: daily, {load}}}"
        self.folder.tasks(A=f"table: '${{T:-a}}.csv', column: v, {keys} | {execution}, {rest}")

    def run(self, *arguments, now=NOW):
        return self.folder.run("--due", "--now", now, *arguments, exit=None)["A"]["status"]


@pytest.fixture
def daily(folder):
    return Daily(folder)


def test_due_goes_by_the_batch(daily):
    assert daily.run("--batch", "old") == "pass"
    assert [daily.run("--batch", "today"), daily.run()] == ["pass", "pass"]
    assert [daily.run("--batch", "today"), daily.run("--batch", "old")] == ["skip", "skip"]


@pytest.mark.parametrize(
    "change",
    [
        {"keys": "method: unique"},
        {"keys": "method: complete, by: [v]"},
        {"rest": "expect: {count: 1}"},
        {"rest": "alert: warning"},
        {"load": "load: {condition: v > 0}"},
    ],
)
def test_a_changed_test_is_due(daily, change):
    daily.run()
    daily.define(**change)
    assert [daily.run(), daily.run()] == ["pass", "skip"]


def test_another_table_is_due_but_a_moved_line_is_not(daily, folder):
    daily.run()
    folder.write("tasks.yaml", "# A comment.\n" + folder.read("tasks.yaml"))
    assert [daily.run(), daily.run("--var", "T=b")] == ["skip", "pass"]


def test_a_later_failure_makes_it_due_again(daily, folder):
    daily.run()
    folder.write("a.csv", "v\n")
    folder.run("--now", NOW, exit=1)
    assert daily.run() == "fail"


def test_a_pass_in_the_future_hides_nothing(daily):
    assert [daily.run(now="2026-03-10T23:00:00Z"), daily.run()] == ["pass", "pass"]


def test_a_postdated_pass_is_void_when_its_day_comes(daily, monkeypatch):
    monkeypatch.setattr(schedule, "current_time", lambda: datetime(2026, 3, 1, tzinfo=UTC))
    assert daily.run() == "pass"
    monkeypatch.setattr(schedule, "current_time", lambda: datetime(2026, 3, 11, tzinfo=UTC))
    assert [daily.run(), daily.run()] == ["pass", "skip"]


def test_a_run_that_skipped_everything_says_so(daily, folder):
    assert "No data was checked" not in folder.dq("run").out
    said = folder.dq("run", "--due").out
    assert "No data was checked" in said
    assert "pass" not in said.lower()
