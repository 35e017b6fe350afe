"""Which masks a store remembers, how far they reach, and when they are lifted."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from uuid import uuid4

import openpyxl
import pandas as pd
import pytest

import dqcli
from dqcli.sql.connect import create_engine, parse_url

PEOPLE = "id,email,city\n1,zelda,Lyon\n2,yuri,Paris\n"
EVERY = "table: t.csv, column: '*', method: text"


def mask(folder, table="t.csv", *arguments, name="private.yaml", head="", on="true", exit=0):
    definition = f"table: {table}, column: email, method: complete, mask: {on}"
    folder.write(name, f"{head}\ntasks: [{{id: M, definition: {{{definition}}}}}]")
    if exit is not None:
        folder.dq("run", name, *arguments, exit=exit)


def history(folder, *arguments):
    return folder.dq("history", "--format", "json", *arguments).out


def highest(folder, *arguments, exit=0):
    return {id: found.get("max") for id, found in folder.run(*arguments, exit=exit).items()}


def as_format_1(folder):
    """Take from the store what format 1 did not have."""
    folder.sqlite(
        ".dq/metrics.sqlite",
        """DROP TABLE dq_masks; UPDATE dq_format SET version = 1;
        CREATE TABLE dq_alerts(channel_key, subject_key, results_key, line, is_recovery, is_open, is_sent, measured_at);
        UPDATE dq_outcomes SET detail = json_remove(detail, '$.origin', '$.redacted_error')""",
    )


@pytest.fixture(autouse=True)
def people(folder):
    folder.write("t.csv", PEOPLE)
    folder.tasks(E=EVERY)


def test_only_the_masked_column_of_the_masked_table_is_hidden(folder):
    folder.write("other/t.csv", PEOPLE)
    folder.write("u.csv", "a\nb\n")
    folder.tasks(
        E=EVERY,
        O="table: other/t.csv, column: email, method: text",
        U="table: u.csv, column: a, method: text",
    )
    mask(folder)
    assert highest(folder) == {
        "E.id": "2",
        "E.email": None,
        "E.city": "Paris",
        "O": "zelda",
        "U": "b",
    }
    assert "zelda" in history(folder, "O")


def test_lifting_a_mask_takes_a_run_of_its_file_and_loses_nothing(folder):
    folder.run()
    mask(folder)
    mask(folder, on="false", exit=None)
    assert highest(folder)["E.email"] is None
    assert "zelda" not in history(folder)
    folder.dq("run", "private.yaml")
    assert "zelda" in history(folder)
    assert highest(folder)["E.email"] == "zelda"


def test_a_mask_holds_as_soon_as_it_is_typed(folder):
    mask(folder, on="false")
    folder.run()
    mask(folder, exit=None)
    assert "zelda" not in history(folder)
    assert highest(folder)["E.email"] is None


def test_a_deleted_file_keeps_its_mask_and_a_renamed_one_takes_it_along(folder):
    mask(folder)
    (folder.path / "private.yaml").unlink()
    assert highest(folder)["E.email"] is None
    mask(folder, name="renamed.yaml")
    mask(folder, name="renamed.yaml", on="false")
    assert highest(folder)["E.email"] == "zelda"


def test_two_files_of_one_name_do_not_lift_each_other(folder):
    folder.tasks("name: shop", E=EVERY)
    mask(folder, head="name: shop")
    assert [highest(folder)["E.email"] for _ in range(2)] == [None, None]


def test_the_past_of_a_project_that_has_moved_is_hidden(folder, monkeypatch):
    for name in ("t.csv", "tasks.yaml"):
        folder.write(f"old/{name}", folder.read(name))
    monkeypatch.setenv("DQ_STORE", "s.db")
    folder.dq("run", "old/tasks.yaml")
    shutil.move("old", "new")
    mask(folder, name="new/private.yaml")
    assert "zelda" not in history(folder)
    assert "Paris" in history(folder)


def test_a_table_that_a_variable_names_is_masked_for_each_value(folder):
    folder.write("day-1.csv", PEOPLE)
    folder.write("day-2.csv", PEOPLE)
    folder.tasks(E="table: day-1.csv, column: email, method: text")
    folder.run()
    mask(folder, "'day-${day}.csv'", "--var", "day=2")
    assert "zelda" not in history(folder)


@pytest.mark.parametrize("table", ["link.csv", "'*t.csv'", "sub/../t.csv"])
def test_another_path_to_the_file_is_masked(folder, table):
    folder.write("sub/x", "")
    (folder.path / "link.csv").hardlink_to("t.csv")
    folder.tasks(E=f"table: {table}, column: email, method: text")
    mask(folder, "'t*.csv'")
    assert highest(folder) == {"E": None}


def test_one_file_of_a_glob_without_its_header_hides_the_names(folder):
    folder.write("t2.csv", "3,xena,Nice\n4,will,Metz\n")
    folder.tasks(
        E="table: 't*.csv', column: '*', method: text, mask: false",
        S="table: 't*.csv', method: schema | expect: {extra: 0}",
    )
    mask(folder, "'t*.csv'", exit=3)
    said = folder.dq("run", "-v", exit=None).text + history(folder) + folder.read(".dq/dq.log")
    assert "xena" not in said


def test_a_mask_that_matches_nothing_keeps_verdicts_counts_and_rows(folder):
    folder.write("t.csv", PEOPLE.replace("email", "mail") + "2,xena,Nice\n")
    folder.tasks(K="table: t.csv, column: id, method: unique", E=EVERY)
    mask(folder, exit=3)
    found = folder.run("--failures", "out", exit=1)
    assert list(found) == ["K", "E.***1", "E.***2", "E.***3"]
    assert (found["K"]["duplicates"], found["E.***2"]["distinct"]) == (1, 3)
    assert folder.rows("out/K.default.csv") == [dict.fromkeys(["***1", "***2", "***3"], "***")] * 2
    assert "matches no column of t.csv" in folder.dq("run", exit=1).err
    folder.write("t.csv", PEOPLE)
    assert highest(folder)["E.city"] == "Paris"
    assert "Paris" in history(folder)


def test_values_under_a_column_s_former_name_are_hidden(folder):
    folder.write("t.csv", PEOPLE.replace("email", "mail"))
    folder.run()
    folder.write("t.csv", PEOPLE)
    mask(folder)
    assert "zelda" not in history(folder)
    assert "Paris" in history(folder)
    assert "Deleted 0" in folder.dq("history", "--prune-before", "2000-01-01").out


def test_a_column_that_a_rename_takes_out_of_a_pattern_stays_hidden(folder):
    folder.write("t.csv", "home_email,work_email,city\nyuri,zelda,Lyon\n")
    folder.write(
        "private.yaml",
        "tasks: [{id: M, definition: {table: t.csv, column: '*_email', method: complete, mask: true}}]",
    )
    folder.dq("run", "private.yaml")
    folder.write("t.csv", "home_email,work_mail,city\nyuri,zelda,Lyon\n")
    for _ in range(2):
        assert highest(folder) == {"E.home_email": None, "E.***1": None, "E.city": "Lyon"}


def test_a_mask_on_all_columns_notices_a_lost_header(folder):
    folder.tasks(E=f"{EVERY}, mask: true")
    folder.run()
    folder.write("t.csv", PEOPLE.replace("email", "mail"))
    assert list(folder.run()) == ["E.id", "E.mail", "E.city"]
    folder.write("t.csv", PEOPLE.partition("\n")[2])
    assert list(folder.run()) == ["E.***1", "E.***2", "E.***3"]


@pytest.mark.parametrize("is_format_1", [False, True])
@pytest.mark.parametrize("table", ["t.csv", "'*.csv'"])
def test_a_first_row_that_was_recorded_as_names_is_hidden(folder, table, is_format_1):
    folder.write("t.csv", PEOPLE.partition("\n")[2])
    folder.write("other/u.csv", "town\nNice\n")
    folder.tasks(
        E=EVERY,
        S="table: t.csv, method: schema | expect: {extra: 0}",
        U="table: other/u.csv, column: '*', method: text",
    )
    folder.run(exit=1)
    if is_format_1:
        as_format_1(folder)
    folder.write("t.csv", PEOPLE)
    mask(folder, table)
    assert [word in history(folder) for word in ("zelda", "yuri", "Nice")] == [False, False, True]


def test_a_schema_change_of_a_masked_table_is_named(folder):
    folder.tasks(S="table: t.csv, method: schema | expect: {changed: 0}")
    mask(folder)
    folder.run()
    folder.write("t.csv", "id,email,town\n1,zelda,Lyon\n")
    assert folder.run(exit=1)["S"]["findings"][0]["columns"] == ["city dropped", "town added"]


def test_another_sheet_or_database_may_lack_the_column(folder):
    book = openpyxl.Workbook()
    for sheet, rows in (("people", [["email"], ["zelda"]]), ("places", [["city"], ["Lyon"]])):
        for row in rows:
            (book[sheet] if sheet in book else book.create_sheet(sheet)).append(row)
    book.save("b.xlsx")
    folder.sqlite("a.db", "create table t as select 'zelda' email")
    folder.sqlite("b.db", "create table t as select 'Nice' city")
    mask(folder, "b.xlsx, file: {sheet: people}")
    mask(folder, "t", name="db.yaml", head="sources: {db: 'sqlite:///a.db'}")
    folder.tasks(
        "sources: {db: 'sqlite:///b.db'}",
        X="table: b.xlsx, file: {sheet: places}, column: city, method: text",
        D="table: t, column: city, method: text",
    )
    assert highest(folder) == {"X": "Lyon", "D": "Nice"}


def test_a_store_that_cannot_be_read_hides_all(folder):
    mask(folder)
    folder.sqlite(".dq/metrics.sqlite", "UPDATE dq_masks SET masks = '{'")
    said = folder.dq("run", "-v", exit=3).text
    assert "zelda" not in said
    assert "dq_masks" in said


def test_a_store_that_is_no_database_hides_all_only_if_it_had_masks(folder):
    folder.write("bad.db", "garbage" * 300)
    assert highest(folder, "--store", "bad.db", exit=3)["E.city"] == "Paris"
    mask(folder)
    kept = (store := folder.path / ".dq/metrics.sqlite").read_bytes()
    store.write_text("garbage" * 300)
    assert not any(highest(folder, exit=3).values())
    store.write_bytes(kept)
    mask(folder, on="false")
    store.write_text("garbage" * 300)
    assert highest(folder, exit=3)["E.email"] == "zelda"


def test_a_store_that_is_down_hides_all_unless_it_is_known_to_have_no_masks(folder, monkeypatch):
    def locked():
        with closing(sqlite3.connect(".dq/metrics.sqlite")) as other:
            other.execute("BEGIN EXCLUSIVE")
            return highest(folder, "--timeout", "1s", exit=3)

    highest(folder)
    assert locked()["E.city"] == "Paris"
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder.path / "another machine"))
    assert not any(locked().values())


def test_the_library_heeds_the_masks_of_a_store_on_a_server(folder, postgresql, monkeypatch):
    with create_engine(parse_url(postgresql), read_only=False).connect() as connection:
        connection.exec_driver_sql(f"CREATE SCHEMA {(schema := f'm{uuid4().hex}')}")
        connection.commit()
    url = parse_url(postgresql).update_query_dict({"options": f"-csearch_path={schema}"})
    monkeypatch.setenv("DQ_STORE", url.render_as_string(hide_password=False))
    mask(folder)
    shown = dqcli.run().to_json()
    assert "Paris" in shown and "zelda" not in shown


def test_a_masked_test_s_past_on_another_table_is_hidden(folder):
    folder.write("u.csv", "mail\nxena\n")
    folder.tasks(E="table: t.csv, column: email, method: text")
    folder.run()
    folder.tasks(E="table: u.csv, column: mail, method: text, mask: true")
    folder.run()
    assert "zelda" not in history(folder)


@pytest.mark.parametrize(("command", "body", "column"), [
    ("clean", "input: t.csv\noutput: o.csv\nquality: [{method: complete, column: id}]", "email"),
    ("prepare", "datasets: [{name: d, from: t.csv, steps: [{select: [id, city, {who: email}]}], output: o.csv}]", "who"),
])  # fmt: skip
def test_an_output_is_masked_as_long_as_its_input(folder, command, body, column):
    mask(folder)
    folder.write(f"{command}.yaml", body)
    folder.dq(command)
    folder.tasks(E="table: o.csv, column: '*', method: text")
    assert highest(folder) == {"E.id": "2", "E.city": "Paris", f"E.{column}": None}
    mask(folder, on="false")
    assert highest(folder)[f"E.{column}"] == "zelda"


def test_a_query_s_own_table_is_not_the_masked_table_t(folder):
    folder.sqlite("c.db", "create table t as select 1 email; create table o as select 7 email")
    source, query = (
        "sources: {db: 'sqlite:///c.db'}",
        "table: o, method: sql, query: select max(email) from",
    )
    mask(folder, "t", head=source)
    folder.tasks(source, A=f"{query} T", B=f"{query} main.T")
    assert [found["value"] for found in folder.run().values()] == [7, None]


def test_a_hidden_name_stays_in_the_messages_of_other_tables(folder):
    folder.write("h.csv", "1,zelda\n2,yuri\n")
    folder.write("r.csv", "id,email\n1,zelda\n2,yuri,extra\n")
    masked = "column: email, method: complete, mask: true"
    folder.tasks(H=f"table: h.csv, {masked}", R=f"table: r.csv, {masked}")
    assert "(line 1)" in folder.run(exit=3)["R"]["error"]


def test_a_column_that_is_named_like_a_password_keeps_its_name(folder):
    folder.tasks(
        E="table: t.csv, column: city, method: text",
        V="table: t.csv, column: '${TOKEN}', method: text",
    )
    found = folder.run("--var", "TOKEN=city")
    assert [found[id]["subject"] for id in "EV"] == [
        "text of city in t.csv",
        "text of *** in t.csv",
    ]


@pytest.mark.parametrize("file", ["kept", "deleted"])
def test_the_masks_of_format_1_hold(folder, file):
    folder.write(
        "private.yaml",
        "tasks: [{id: M, definition: {table: t.csv, column: email, method: text, mask: true}}]",
    )
    folder.run()
    folder.dq("run", "private.yaml")
    as_format_1(folder)
    if file == "deleted":
        (folder.path / "private.yaml").unlink()
    assert "zelda" not in history(folder)
    assert "Paris" in history(folder)
    assert [highest(folder)["E.email"] for _ in range(2)] == [None, None]


def test_a_new_mask_hides_results_of_format_1(folder):
    folder.sqlite(
        "c.db", "create table t as select 917001 email, 'x' kind; create table u as select 4242 n"
    )
    source = "sources: {db: 'sqlite:///c.db'}"
    folder.tasks(
        source,
        A="table: t, column: email, method: amount | expect: {max: 0}",
        B="table: t, method: size, by: [email]",
        C="table: t, method: rule, holds: \"json_extract('{}', '' || email) = 1\"",
        D="table: u, method: sql, query: 'SELECT max(email) FROM main.t'",
        E="table: u, method: sql, query: 'SELECT max(n) FROM T'",
    )
    folder.run(exit=3)
    assert history(folder).count("917001") > 5
    as_format_1(folder)
    mask(folder, "t", head=source)
    folder.run(exit=3)
    assert "917001" not in history(folder)
    assert json.loads(history(folder, "E"))["results"][0]["metrics"]["value"] == 4242


def test_a_frame_is_masked_like_the_file_that_it_stands_for(folder):
    frames = {"t.csv": pd.read_csv("t.csv")}
    mask(folder, exit=None)
    dqcli.run("private.yaml", tables=frames, store=".dq/metrics.sqlite")
    assert "zelda" not in dqcli.run(tables=frames).to_json()
    assert highest(folder)["E.email"] is None


def test_the_masks_of_a_cleaning_are_remembered(folder):
    folder.write(
        "clean.yaml",
        "input: t.csv\noutput: o.csv\nquality: [{method: text, column: email, mask: true}]",
    )
    folder.dq("clean")
    assert highest(folder)["E.email"] is None


def test_a_repair_from_a_masked_parent_is_masked(folder):
    folder.write("c.csv", "who\n" + "zelda\n" * 5 + "Zelda\n")
    folder.write(
        "clean.yaml",
        "input: c.csv\noutput: o.csv\nquality: [{method: reference, column: who, references: {table: t.csv, column: email}}]",
    )
    assert "zelda" in folder.dq("clean", "-v").out
    mask(folder)
    assert "zelda" not in folder.dq("clean", "-v").out


@pytest.mark.parametrize(("steps", "hidden"), [
    ("{select: [city, {who: email}]}", {"who"}),
    ("{derive: {a: upper(email), b: lower(a), c: city}}, {drop: [email]}", {"a", "b"}),
    ("{summarize: {by: [city], columns: {top: max(email), n: count(*)}}}", {"top"}),
    ("{select: [id]}, {join: {table: t.csv, key: [id], prefix: p_}}", {"p_email"}),
    ("{recode: {column: email, values: {a: b}, as: other}}", {"email", "other"}),
    ("{pivot: {by: [id], column: city, value: max(email)}}", {"city_Lyon", "city_Paris"}),
    ("{encode: {column: city}}, {union: {tables: [t.csv]}}", {"email"}),
])  # fmt: skip
def test_a_data_set_inherits_masks_column_by_column(folder, steps, hidden):
    mask(folder)
    folder.write(
        "prepare.yaml",
        f"datasets: [{{name: d, from: t.csv, steps: [{steps}], tests: [{{id: T, method: text, column: '*'}}]}}]",
    )
    results = folder.json("prepare")["results"]
    assert {r["id"][2:] for r in results if "masked" in r} == hidden


def test_sqlglot_is_imported_only_for_a_view_of_a_masked_table(folder):
    folder.sqlite(
        "c.db",
        "create table t as select 'zelda' email; create table u as select 1 n; create view v as select n from u",
    )
    source = "sources: {db: 'sqlite:///c.db'}"
    folder.tasks(
        source, T="table: t, column: email, method: text, mask: true", V="table: v, method: size"
    )
    code = "import sys, dqcli; assert dqcli.run(); sys.exit('sqlglot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
