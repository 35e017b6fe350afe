"""Tells whether a file has changed, without reading it."""

from pathlib import Path
from typing import NamedTuple


class FileVersion(NamedTuple):
    inode: int
    size: int
    modified_ns: int


def file_version(path: Path) -> FileVersion | None:
    """Return a value that changes when the file does, or None if there is no such file."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return FileVersion(status.st_ino, status.st_size, status.st_mtime_ns)
