"""Finds the files that a table's name or glob stands for."""

import glob
import os
from pathlib import Path

from dqcli.model.errors import MeasureError
from dqcli.model.tables import Table


def find_paths(table: Table) -> list[Path]:
    """Return a table's files. Raise if there are none, or one is not a regular file."""
    if not (paths := matching_paths(table)):
        problem = "No file matches" if "*" in table.name else "There is no file"
        raise MeasureError(f"{problem} '{table.name}' in {Path(table.folder).absolute()}.")
    if odd := next((path for path in paths if not path.is_file()), None):
        raise MeasureError(
            f"{odd} is a broken link, a pipe or a device. Data is read more than once, "
            "so it must be saved in a file."
        )
    return paths


def matching_paths(table: Table) -> list[Path]:
    """Return the file of that exact name, or else the sorted matches of it as a glob."""
    try:
        return _files_named(table.name, Path(table.folder).absolute())
    except (OSError, ValueError) as error:
        raise MeasureError(f"{table.name} could not be read: {error}") from error


def _files_named(name: str, folder: Path) -> list[Path]:
    # Spark and Hive write a table as a folder of parts that is named like a file.
    is_folder = (folder / name).is_dir()
    if (folder / name).exists() and not is_folder:
        return [folder / name]
    pattern = f"{glob.escape(name)}/**/*{Path(name).suffix}" if is_folder else name
    _check_folders(Path(pattern), folder)
    # Excel keeps a lock file beside a workbook that is open.
    paths = (path for path in _matches(pattern, folder) if not path.name.startswith("~$"))
    return sorted(path for path in paths if not path.is_dir())


def _check_folders(pattern: Path, folder: Path) -> None:
    """Raise for a folder on the way that may not be read. A glob would skip it in silence."""
    for step in (pattern, *pattern.parents[:-1]):
        is_wildcard = glob.escape(step.name) != step.name
        for parent in _matches(f"{step.parent}/", folder):
            os.lstat(f"{parent}/.")  # It fails unless the folder may be entered.
            if is_wildcard or step == pattern:
                os.scandir(parent).close()


def _matches(pattern: str, folder: Path) -> set[Path]:
    # Unlike Path.glob, this takes absolute patterns and passes over hidden files.
    matches = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    return {folder / match for match in matches}


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"
