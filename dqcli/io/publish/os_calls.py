"""The operating system's calls that publishing needs: links, syncs, folders and signals."""

import os
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dqcli.io.publish.draft import open_draft
from dqcli.model.file_access import PUBLIC


def link(source: Path, path: Path) -> None:
    """Hard-link a file, or copy it if the file system has no links."""
    try:
        path.hardlink_to(source)
    except OSError:
        with open_draft(path, source, PUBLIC) as copy, source.open("rb") as file:
            shutil.copyfileobj(file, copy)
        found = source.stat()
        os.utime(path, ns=(found.st_atime_ns, found.st_mtime_ns))


def sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Not every system can.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def folder_for(path: Path) -> Iterator[None]:
    """Create a file's folder, and remove it afterwards if it is still empty."""
    made = [folder for folder in path.parents if not folder.exists()]
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        with suppress(OSError):
            for folder in made:
                folder.rmdir()


@contextmanager
def signals_deferred() -> Iterator[None]:
    """Delay SIGINT and SIGTERM until the block ends."""
    caught: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    handlers = {
        stop: signal.signal(stop, lambda number, _: caught.append(number))
        for stop in (signal.SIGINT, signal.SIGTERM)
        if is_main
    }
    try:
        yield
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
        if caught:
            signal.raise_signal(caught[0])
