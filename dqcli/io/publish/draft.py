"""Atomic writing of one file: a draft beside it is renamed into its place once it is complete."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from dqcli.model.file_access import NEW_FILE, PUBLIC, Access

_TEXT: dict[str, Any] = {"encoding": "utf-8", "errors": "backslashreplace", "newline": ""}
_OPEN_FILES = "/proc/self/fd"


@contextmanager
def open_draft(
    draft: Path, replacing: Path, access: Access, *, unnamed: bool = False
) -> Iterator[BinaryIO]:
    """Create a draft with the permissions of the file it replaces, as far as `access` allows.

    If `unnamed`, Linux gives it its name only after the block, so that a kill leaves nothing.
    """
    descriptor = None
    if unnamed and sys.platform == "linux" and Path(_OPEN_FILES).is_dir():
        with suppress(OSError):
            descriptor = access.open(draft.parent, os.O_TMPFILE | os.O_WRONLY, replacing=replacing)

    def create(*_: object) -> int:
        return descriptor or access.open(draft, NEW_FILE, replacing=replacing)

    with open(draft, "xb", opener=create) as file:
        yield file
        file.flush()
        if descriptor:
            # `link` follows the symbolic link only if it has a `src_dir_fd`, which it ignores.
            os.link(f"{_OPEN_FILES}/{descriptor}", draft, src_dir_fd=descriptor)


@contextmanager
def atomic_write(path: Path, access: Access = PUBLIC) -> Iterator[TextIO]:
    """Write a UTF-8 file that replaces the path once it is complete. A device is just written."""
    if path.exists() and not path.is_file():
        with path.open("w", **_TEXT) as device:
            yield device
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".dq-{os.urandom(6).hex()}.part")
    try:
        with open_draft(draft, path, access, unnamed=True) as file:
            yield (text := io.TextIOWrapper(file, **_TEXT))
            text.detach()
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
