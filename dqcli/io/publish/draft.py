"""Atomic writing of one file: a draft beside it is renamed into its place once it is complete."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from dqcli.io.file_modes import open_file
from dqcli.model.file_access import PUBLIC, Access

_TEXT: dict[str, Any] = {"encoding": "utf-8", "errors": "backslashreplace", "newline": ""}
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL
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
            flags = os.O_TMPFILE | os.O_WRONLY
            descriptor = open_file(draft.parent, flags, access, replacing=replacing)

    def create(*_: object) -> int:
        return descriptor or open_file(draft, _NEW_FILE, access, replacing=replacing)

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
