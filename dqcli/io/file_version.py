"""Tells whether a file has changed, without the cost of importing a reader."""

from pathlib import Path


def file_version(path: Path) -> tuple[int, ...] | None:
    """A value that changes when the file does."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
