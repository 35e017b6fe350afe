"""The run log: one line of JSON for each run."""

import errno
import os
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

from dqcli.io.file_modes import open_file
from dqcli.model.file_access import Access
from dqcli.model.json_codec import plain_json
from dqcli.model.results import Report

LOG = Path(".dq/dq.log")
MOST_BYTES = 10_000_000
OLD_LOGS = 3


def append_to_log(report: Report, now: datetime, folders: Iterable[Path]) -> None:
    """Log the run in the first writable folder, since cron may start a job anywhere."""
    entry = {
        "run_id": report.run_id,
        "measured_at": now,
        "finished_at": datetime.now(UTC),
        "seconds": round(report.seconds, 3),
        "status": report.status,
        "problems": report.problems,
        "sql": report.statements,
        **report.contents(),
    }
    line = f"{plain_json(entry)}\n".encode()
    *others, last = folders
    for folder in others:
        with suppress(OSError):
            return _append(folder / LOG, line, report.access)
    return _append(last / LOG, line, report.access)


def _append(path: Path, line: bytes, access: Access) -> None:
    path.parent.mkdir(exist_ok=True)
    if _size(path) > MOST_BYTES:
        _rotate(path)
    # One write to a file opened for appending is not interleaved with another process's.
    descriptor = open_file(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, access)
    with os.fdopen(descriptor, "a+b", buffering=0) as file:
        file.seek(max(0, file.tell() - 1))
        # A line that a full disk cut short must not spoil the next.
        line = line if file.read(1) in (b"", b"\n") else b"\n" + line
        if file.write(line) < len(line):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))


def _rotate(path: Path) -> None:
    from filelock import FileLock

    with FileLock(path.with_suffix(".lock")):
        if _size(path) > MOST_BYTES:
            names = [path, *(path.with_name(f"{path.name}.{n}") for n in range(1, OLD_LOGS + 1))]
            for newer, older in reversed(list(pairwise(names))):
                with suppress(FileNotFoundError):
                    newer.replace(older)


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
