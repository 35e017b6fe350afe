"""Files that are past a limit, damaged, changing, or no files at all."""

import gzip
import os
import zlib

import openpyxl
import pytest
import xlsxwriter

from dqcli.io.formats import text_file
from dqcli.io.formats.excel import sheet_xml
from dqcli.model.errors import MeasureError

# Stored without compression, these are longer than the start that is read on opening.
TEXTS = {
    "t.csv.gz": b"a,b\n" + b"1,2\n" * 400_000,
    "t.jsonl.gz": b'{"a": 1}\n' * 200_000,
}


@pytest.mark.parametrize("name", TEXTS)
def test_a_damaged_archive_is_an_error(folder, name):
    packer = zlib.compressobj(0, wbits=31)
    start, end = packer.compress(TEXTS[name]) + packer.flush(zlib.Z_FULL_FLUSH), packer.flush()
    at = start.rindex(b"1")
    for damaged in (start, start[:at] + b"7" + start[at + 1 :] + end):
        with pytest.raises(MeasureError, match="could not be read"):
            folder.open(damaged, name).read(["a"])


def test_an_archive_that_swells_is_refused(folder, monkeypatch):
    monkeypatch.setattr(text_file, "MAX_GZIP_RATIO", 2)
    with pytest.raises(MeasureError, match="times its size, the limit"):
        folder.open(gzip.compress(b"1,2\n" * 600_000), "t.csv.gz")


def test_a_last_line_longer_than_any_buffer_is_not_dropped(folder):
    table = folder.open(b"a,b\n" + b"1,2\n" * 200 + b"3," + b"x" * 20 * text_file.MAX_LINE)
    with pytest.raises(MeasureError, match=r"line 202: .*limit"):
        table.read(["a", "b"])


def test_deep_json_is_text(folder):
    nested = "[" * 100_000 + "]" * 100_000
    assert folder.rows(folder.open(f'{{"n": 1, "a": {nested}}}', "t.json")) == [("1", nested)]


def test_a_sheet_with_a_far_off_cell_is_refused(folder):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["Z1048576"] = "x"
    book.save(folder.path / "t.xlsx")
    with pytest.raises(MeasureError, match="cells, the limit"):
        folder.open(name="t.xlsx")


def test_a_long_text_counts_for_every_cell_that_has_it(folder, monkeypatch):
    monkeypatch.setattr(sheet_xml, "MAX_UNPACKED_BYTES", 100_000)
    for name, times in (("once.xlsx", 1), ("often.xlsx", 9)):
        with xlsxwriter.Workbook(folder.path / name) as book:
            book.add_worksheet().write_column(0, 0, [*"abcdefghi", *["x" * 30_000] * times])
    assert folder.open(name="once.xlsx").names == ["a"]
    with pytest.raises(MeasureError, match="bytes, the limit"):
        folder.open(name="often.xlsx")


@pytest.mark.parametrize("later", ["a,b\n1,2\n3,4\n", "a,b\n1", "b,a\n2,1\n", None])
def test_a_file_that_grows_is_cut_replaced_or_removed_is_an_error(folder, later):
    table, path = folder.open("a,b\n1,2\n"), folder.path / "t.csv"
    if later is None:
        path.unlink()
    else:
        new = folder.write("new", later)
        os.utime(new, ns=(0, path.stat().st_mtime_ns))
        new.replace(path)
    with pytest.raises(MeasureError, match="changed while it was read"):
        table.read(["a"])


def test_a_full_temporary_folder_is_named(folder, monkeypatch):
    table = folder.open("Title\n\na,b\n1,2\n")
    monkeypatch.setattr(table.readers[0].context, "new_name", lambda: "full")
    if not os.access("/dev/full", os.W_OK):
        pytest.skip("This system has no device that is always full.")
    (folder.path / "full").symlink_to("/dev/full")
    with pytest.raises(MeasureError, match=r"No space left.*TMPDIR"):
        table.readers[0].select([0])


@pytest.mark.parametrize("make", [os.mkfifo, lambda path: path.symlink_to("gone")])
def test_a_glob_does_not_pass_over_a_pipe_or_a_broken_link(folder, make):
    folder.write("1.csv", "a\n1\n")
    make(folder.path / "2.csv")
    with pytest.raises(MeasureError, match=r"2\.csv is a broken link, a pipe"):
        folder.open(name="*.csv")


@pytest.mark.skipif(os.geteuid() == 0, reason="Root can read anything.")
@pytest.mark.parametrize("locked", ["2", "2/t.csv"])
def test_a_glob_does_not_pass_over_what_it_may_not_read(folder, locked):
    for name in ("1/t.csv", "2/t.csv"):
        folder.write(name, "a\n1\n")
    (folder.path / locked).chmod(0)
    with pytest.raises(MeasureError, match="Permission denied"):
        folder.open(name="*/*.csv")
    (folder.path / locked).chmod(0o700)


@pytest.mark.skipif(os.geteuid() == 0, reason="Root can read anything.")
@pytest.mark.parametrize(
    ("pattern", "mode"),
    [("*/*/t.csv", 0), ("*/*/t.csv", 0o100), ("*/may/t.csv", 0), ("**/t.csv", 0o400)],
)
def test_a_glob_does_not_pass_over_a_locked_folder_higher_up(folder, pattern, mode):
    for year in ("2025", "2026"):
        folder.write(f"{year}/may/t.csv", "a\n1\n")
    (folder.path / "2026").chmod(mode)
    with pytest.raises(MeasureError, match="Permission denied"):
        folder.open(name=pattern)
    # A folder that the pattern only passes through need not be listed.
    (folder.path / "2026").chmod(0o100)
    assert len(folder.open(name="*/may/t.csv").paths) == 2
    (folder.path / "2026").chmod(0o700)
