import os
import signal
import subprocess
import sys

import pytest

from dqcli.io.publish.errors import PublishError
from dqcli.io.publish.files import Files

# Publishes a.txt and b.txt, and is killed just before its Nth rename.
KILLED = """
import os, signal, sys
from pathlib import Path
from dqcli.io.publish.files import Files

renames, replace = iter(range(9)), Path.replace
def dying(draft, path):
    if next(renames) == int(sys.argv[1]):
        os.kill(os.getpid(), int(sys.argv[2]))
    return replace(draft, path)
Path.replace = dying
paths = [Path("a.txt"), Path("b.txt")]
with Files(paths) as files:
    for path in paths:
        with files.writing(path) as draft:
            draft.write(b"new")
    files.commit()
"""
COUNTING = """
from pathlib import Path
from dqcli.io.publish.files import Files

path = Path("count")
for _ in range(40):
    with Files([path]) as files:
        with files.writing(path) as draft:
            draft.write(path.read_bytes() + b".")
        files.commit()
"""


@pytest.fixture
def paths(folder):
    return [folder.write(name, "old") for name in ("a.txt", "b.txt")]


def contents(folder):
    return {path.name: path.read_text() for path in folder.path.rglob("*")}


def write(files, paths):
    for path in paths:
        with files.writing(path) as draft:
            draft.write(b"new")


def kill_at(rename, stop=signal.SIGKILL):
    assert subprocess.run([sys.executable, "-c", KILLED, str(rename), str(stop.value)]).returncode


def test_files_appear_at_the_commit_and_keep_their_permissions(folder, paths):
    paths[0].chmod(0o600)
    with Files(paths) as files:
        write(files, paths)
        assert paths[0].read_text() == "old"
        files.commit()
    assert contents(folder) == {"a.txt": "new", "b.txt": "new"}
    assert paths[0].stat().st_mode & 0o777 == 0o600


def test_without_a_commit_nothing_is_left(folder, paths):
    paths.append(folder.path / "made" / "for" / "c.txt")
    with Files(paths) as files:
        write(files, paths)
    assert contents(folder) == {"a.txt": "old", "b.txt": "old"}


def test_a_rename_that_fails_takes_back_the_others(folder, paths):
    blocked = folder.path / "c.txt"
    with pytest.raises(PublishError, match=r"c\.txt"), Files([*paths, blocked]) as files:
        write(files, [*paths, blocked])
        files.commit(first=blocked.mkdir)
    blocked.rmdir()
    assert contents(folder) == {"a.txt": "old", "b.txt": "old"}


@pytest.mark.parametrize("rename", [0, 1])
def test_the_next_run_completes_a_killed_commit(folder, paths, rename):
    kill_at(rename)
    with Files(paths):
        pass
    assert contents(folder) == {"a.txt": "new", "b.txt": "new"}


def test_recovery_spares_a_file_that_was_edited_since(folder, paths):
    kill_at(1)
    paths[1].write_text("edited")
    with Files(paths):
        pass
    assert contents(folder) == {"a.txt": "new", "b.txt": "edited"}


def test_a_request_to_stop_waits_for_the_renames(paths):
    kill_at(1, signal.SIGTERM)
    assert [path.read_text() for path in paths] == ["new", "new"]


def test_runs_take_turns(folder):
    folder.write("count", "")
    runs = [subprocess.Popen([sys.executable, "-c", COUNTING]) for _ in range(3)]
    assert [run.wait() for run in runs] == [0, 0, 0]
    assert contents(folder) == {"count": "." * 120}


def test_a_link_is_followed_and_a_device_refused(folder, paths):
    link = folder.path / "link.txt"
    link.symlink_to(paths[0])
    with Files([link]) as files:
        write(files, [link])
        files.commit()
    assert link.is_symlink() and paths[0].read_text() == "new"
    os.mkfifo("pipe")
    with pytest.raises(PublishError, match="not a file"), Files([folder.path / "pipe"]):
        pass
