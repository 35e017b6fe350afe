"""What cron meets: a drop folder, overlapping runs, kills and full disks."""

import fcntl
import resource
import sys
import threading
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dqcli.commands.clean.job import cleaner, undo
from dqcli.io.publish import files
from tests.clean.command.places import CLEAN, DIRTY, csv_of, spec, visible
from tests.compare.test_alerts import inbox as inbox

DROP = {"input": "in/*.csv", "output": "out/{name}.csv", "changes": "'log/{name}.csv'"}
LATE_ROW = "99,74103,Tulsa,1\n"


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def cleaned(summary):
    return [file["input"] for file in summary["files"] if file["written"]]


def test_each_dropped_file_is_cleaned_once(folder):
    spec(folder, **DROP, settle="0s")
    assert folder.dq("clean", "--quiet").text == ""
    folder.write("in/a.csv", csv_of(DIRTY))
    folder.write("in/b.v2.csv", csv_of(DIRTY[1:]))
    assert cleaned(folder.json("clean")) == ["in/a.csv", "in/b.v2.csv"]
    assert folder.read("out/b.v2.csv") == csv_of(CLEAN[1:])
    (folder.path / "out/a.csv").unlink()
    folder.write("in/again.csv", csv_of(DIRTY))
    assert "No new files" in folder.dq("clean").out
    folder.write("in/a.csv", csv_of(DIRTY[2:]))
    assert cleaned(folder.json("clean")) == ["in/a.csv"]


def test_a_reference_to_the_drop_folder_finds_keys_in_its_other_files(folder):
    term = "{method: reference, column: boss, references: {table: 'in/*.csv', column: id}}"
    spec(folder, term, **DROP, settle="0s", quarantine="'bad/{name}.csv'", max_quarantined="50%")
    folder.write("in/a.csv", "id,boss\nAnn,Ann\n")
    folder.write("in/b.csv", "id,boss\nBob,Ann\nEve,Bob\nJoe,Zygmunt\n")
    folder.dq("clean")
    assert folder.read("out/b.csv") == "id,boss\nBob,Ann\nEve,Bob\n"


def test_a_bad_file_holds_up_no_other_and_is_tried_again(folder):
    spec(folder, **DROP, settle="0s")
    folder.write("in/a.csv", csv_of(DIRTY) + "1,2\n")
    folder.write("in/b.csv", csv_of(DIRTY))
    assert cleaned(folder.json("clean", exit=3)) == ["in/b.csv"]
    assert "line 18" in folder.dq("clean", "--quiet", exit=3).out


def test_a_growing_file_waits_for_a_later_run(folder):
    spec(folder, **DROP, settle="0.4s")
    path, stop = folder.write("in/a.csv", csv_of(DIRTY)), threading.Event()

    def grow():
        while not stop.wait(0.02):
            with path.open("a") as file:
                file.write("99,74103,Tulsa,1\n")

    writer = threading.Thread(target=grow)
    writer.start()
    try:
        assert "still being written" in folder.dq("clean").err
    finally:
        stop.set()
        writer.join()
    assert cleaned(folder.json("clean")) == ["in/a.csv"]


def test_a_stopped_output_is_told_and_so_is_its_recovery(folder, inbox):
    folder.write("in.csv", csv_of(DIRTY))
    notify = inbox.notify(error=["pager"]).removeprefix("notify: ")
    spec(folder, max_changes="1%", notify=notify)
    folder.dq("clean", exit=1)
    [(_, title, message)] = inbox.take()
    assert title == "dq clean: 1 error" and "max_changes" in message
    spec(folder, input="gone.csv", notify=notify)
    folder.dq("clean", exit=3)
    assert "no file 'gone.csv'" in inbox.take()[0][2]
    spec(folder, notify=notify)
    folder.dq("clean")
    assert inbox.take()[0][1] == "dq clean: 1 recovered"


def test_a_table_past_the_memory_is_refused(folder):
    pq.write_table(pa.table({"n": pa.nulls(4_000_000, pa.int8())}), folder.path / "in.parquet")
    spec(folder, "{method: complete, column: n}", input="in.parquet")
    assert "4,000,000 rows" in folder.dq("clean", "--memory", "200MB", exit=3).out


def test_overlapping_runs_share_a_drop_folder(folder):
    spec(folder, **DROP, settle="0s")
    for n in range(4):
        folder.write(f"in/{n}.csv", csv_of(DIRTY[n:]))
    runs = [folder.start("clean") for _ in range(2)]
    printed = "".join(run.communicate()[0] for run in runs)
    assert [run.returncode for run in runs] == [0, 0]
    assert printed.count("Wrote") == len(list((folder.path / "out").iterdir())) == 4


@pytest.mark.parametrize("later", [csv_of(DIRTY).replace("1.50", "2.500"), csv_of(DIRTY[:3]), None])
def test_an_input_that_changes_meanwhile_is_not_replaced(folder, monkeypatch, later):
    path, search = folder.write("in.csv", csv_of(DIRTY)), cleaner.repair_by_search

    def edit_then_search(*arguments):
        path.write_text(later) if later else path.unlink()
        return search(*arguments)

    monkeypatch.setattr(cleaner, "repair_by_search", edit_then_search)
    spec(folder, changes="changes.csv")
    assert "changed while" in folder.dq("clean", "--in-place", exit=3).out
    assert visible(folder) == ["clean.yaml", "in.csv"][: 1 + bool(later)]
    assert not later or folder.read("in.csv") == later


@pytest.fixture(params=["lease", "list of open files"])
def detection(request, monkeypatch):
    """The second is as for a user who does not own the file."""
    if request.param != "lease":
        monkeypatch.setattr(fcntl, "F_SETLEASE", -1, raising=False)


def test_a_file_that_is_open_for_writing_is_not_replaced(folder, detection):
    spec(folder, changes="changes.csv")
    path = folder.write("in.csv", csv_of(DIRTY))
    with path.open("a") as writer:
        assert "open for writing" in folder.dq("clean", "--in-place", exit=3).out
        writer.write(LATE_ROW)
    assert visible(folder) == ["clean.yaml", "in.csv"]
    with path.open():
        folder.dq("clean", "--in-place")
    with path.open("a"):
        folder.dq("clean", "--in-place")  # There is nothing left to replace.
        assert "open for writing" in folder.dq("clean", "--undo", exit=3).err
    assert folder.read("in.csv") == csv_of(CLEAN) + LATE_ROW
    folder.dq("clean", "--undo")
    assert folder.read("in.csv") == csv_of(DIRTY) + LATE_ROW


def test_a_writer_that_arrives_during_the_renames_keeps_its_row(folder, monkeypatch):
    spec(folder)
    path, rename = folder.write("in.csv", csv_of(DIRTY)), files._rename
    writer = threading.Thread(target=append, args=(path, LATE_ROW))

    def open_then_rename(*arguments):
        writer.start()
        while "BREAKING" not in Path("/proc/locks").read_text():
            time.sleep(0.01)
        rename(*arguments)

    monkeypatch.setattr(files, "_rename", open_then_rename)
    folder.dq("clean", "--in-place", exit=3)
    writer.join()
    assert folder.read("in.csv") == csv_of(DIRTY) + LATE_ROW
    folder.dq("clean", "--undo", exit=2)


def test_an_undo_loses_no_row_that_is_added_meanwhile(folder, monkeypatch):
    spec(folder)
    path = folder.write("in.csv", csv_of(DIRTY))
    folder.dq("clean", "--in-place")
    monkeypatch.setattr(undo, "copyfileobj", lambda *_: append(path, LATE_ROW))
    folder.dq("clean", "--undo", exit=3)
    assert folder.read("in.csv") == csv_of(CLEAN) + LATE_ROW


def test_a_dropped_file_waits_until_its_writer_closes_it(folder, detection):
    spec(folder, **DROP, settle="0s")
    with folder.write("in/a.csv", csv_of(DIRTY)).open("a") as writer:
        assert "still being written" in folder.dq("clean").err
        writer.write(LATE_ROW)
    folder.dq("clean")
    assert folder.read("out/a.csv") == csv_of(CLEAN) + LATE_ROW


def test_rows_quarantined_in_place_outlive_later_runs(folder):
    spec(folder, "{method: complete, column: note}", quarantine="bad.csv")
    path = folder.write("in.csv", csv_of(CLEAN))
    for row in ("97,1,a,\n", "", "98,2,b,\n", "99,3,c,\n"):
        append(path, row)
        folder.dq("clean", "--in-place")
    kept = [folder.read(name).splitlines()[1][:2] for name in ("bad.1.csv", "bad.2.csv", "bad.csv")]
    assert kept == ["97", "98", "99"]


def test_a_closed_pipe_costs_no_output(folder):
    folder.write("in.csv", csv_of(DIRTY))
    spec(folder)
    run = folder.start("clean")
    run.stdout.close()
    assert "Traceback" not in run.stderr.read()
    run.stderr.close()
    assert run.wait() == 0
    assert folder.read("out.csv") == csv_of(CLEAN)


NOISY_GZIP = pytest.mark.xfail(
    sys.version_info >= (3, 14), reason="gzip prints a traceback after a failed close", strict=False
)


@pytest.mark.parametrize(
    "format", ["csv", pytest.param("csv.gz", marks=NOISY_GZIP), "parquet", "xlsx"]
)
def test_a_full_disk_leaves_the_old_outputs(folder, format):
    rows = "".join(f"{n},74103,Tulsa,{n**9}\n" for n in range(20, 20_000))
    folder.write("in.csv", csv_of(DIRTY) + rows)
    for name in (f"out.{format}", "changes.csv"):
        folder.write(name, "old")
    spec(folder, output=f"out.{format}", changes="changes.csv")

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    ended = folder.command("clean", exit=3, preexec_fn=small_disk)
    assert f"out.{format}: File too large" in ended.text
    assert folder.read(f"out.{format}") == folder.read("changes.csv") == "old"
    assert len(visible(folder)) == 4


def test_the_next_run_clears_what_a_killed_one_left(folder):
    folder.write("in.csv", csv_of(DIRTY * 3000))
    spec(folder, changes="changes.csv")
    run = folder.start("clean")
    while run.poll() is None and not any(folder.path.glob(".dq-*.draft")):
        time.sleep(0.002)
    run.kill()
    run.communicate()
    assert (folder.path / "out.csv").exists() == (folder.path / "changes.csv").exists()
    folder.write("in.csv", csv_of(DIRTY))
    folder.dq("clean")
    assert visible(folder) == ["changes.csv", "clean.yaml", "in.csv", "out.csv"]
