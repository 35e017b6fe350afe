"""Files that appear whole or not at all, and cells that a spreadsheet will not run."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from dqcli.model import notation

_NUMBER = re.compile(notation.NUMBER)


@contextmanager
def written_whole(path: Path) -> Iterator[TextIO]:
    """A UTF-8 file that takes the path's place once it is complete."""
    if path.exists() and not path.is_file():
        with path.open("w", encoding="utf-8", newline="") as device:
            yield device
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".dq-{os.urandom(6).hex()}.part")
    try:
        with draft.open("x", encoding="utf-8", errors="backslashreplace", newline="") as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def inert(cell: str | None) -> str | None:
    """The cell, behind an apostrophe if a spreadsheet would take it for a formula."""
    is_formula = cell and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if cell and is_formula and not _NUMBER.fullmatch(cell) else cell
