"""Files that appear whole or not at all, and cells that a spreadsheet will not run."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from dqcli.model import notation
from dqcli.model.file_access import NEW_FILE, PUBLIC, Access

_NUMBER = re.compile(notation.NUMBER)
_TEXT: dict[str, Any] = {"encoding": "utf-8", "errors": "backslashreplace", "newline": ""}
_OPEN_FILES = "/proc/self/fd"


@contextmanager
def atomic_write(path: Path, access: Access = PUBLIC) -> Iterator[TextIO]:
    """Write a UTF-8 file that replaces the path once it is complete."""
    if path.exists() and not path.is_file():
        with path.open("w", **_TEXT) as device:
            yield device
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft, nameless = path.with_name(f".dq-{os.urandom(6).hex()}.part"), _nameless(path, access)
    try:
        descriptor = nameless or access.open(draft, NEW_FILE, replacing=path)
        with os.fdopen(descriptor, "w", **_TEXT) as file:
            yield file
            file.flush()
            if nameless:
                # Only with a `src_dir_fd`, which it has no use for, does `link` follow the link.
                os.link(f"{_OPEN_FILES}/{nameless}", draft, src_dir_fd=nameless)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _nameless(path: Path, access: Access) -> int | None:
    """Open a draft that not even a kill leaves behind, where the system has those."""
    if sys.platform == "linux" and Path(_OPEN_FILES).is_dir():
        with suppress(OSError):
            return access.open(path.parent, os.O_TMPFILE | os.O_WRONLY, replacing=path)
    return None


def escape_formula(cell: str | None) -> str | None:
    """The cell, behind an apostrophe if a spreadsheet would take it for a formula."""
    is_formula = cell and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if cell and is_formula and not _NUMBER.fullmatch(cell) else cell
