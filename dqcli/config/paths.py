"""Resolves the paths that users type, alone or in the URL of a database file."""

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote

from dqcli.model.errors import Position, SpecError

_FILE_URL = re.compile(r"((?:sqlite|duckdb)[\w+]*:///)(?!:memory:)([^?]+)(.*)", re.DOTALL)


def resolve_path(url: str, folder: Path) -> str:
    """Make the relative path in a file's path or database URL absolute, from the folder."""
    if "://" not in url:
        # Unlike Path's, this leaves alone a ~ that names no user.
        return str(folder / os.path.expanduser(local_path(url, folder)))  # noqa: PTH111
    if not (found := _FILE_URL.fullmatch(url)):
        return url
    path = folder / local_path(unquote(found[2]), folder)
    return f"{found[1]}{quote(os.fsencode(path))}{found[3]}"


def local_path(typed: str, folder: Path, position: Position | None = None) -> str:
    """Convert a Windows path's backslashes, unless a file of that very name exists."""
    if re.search(r"[\x00-\x1f]", typed):
        message = f"The path '{typed}' has a control character. Put backslashes in single quotes."
        raise SpecError(message, position)
    is_foreign = "\\" in typed and not os.path.lexists(folder / typed)
    return typed.replace("\\", os.sep) if is_foreign else typed
