"""From a table's name to its files."""

import glob
import os
from pathlib import Path

from dqcli.engine.files.workspace import literal
from dqcli.model.errors import MeasureError
from dqcli.model.tables import Table


def find_paths(table: Table) -> list[Path]:
    if not (paths := matching_paths(table)):
        problem = "No file matches" if "*" in table.name else "There is no file"
        raise MeasureError(f"{problem} '{table.name}' in {Path(table.folder).absolute()}.")
    return paths


def matching_paths(table: Table) -> list[Path]:
    """The file of that very name, or else those that the name matches as a glob, in order."""
    try:
        return _files_named(table.name, Path(table.folder).absolute())
    except (OSError, ValueError) as error:
        raise MeasureError(f"{table.name} could not be read: {error}") from error


def _files_named(name: str, folder: Path) -> list[Path]:
    if (folder / name).is_file():
        return [folder / name]
    # Spark and Hive write a table as a folder of parts that is named like a file.
    is_folder = (folder / name).is_dir()
    pattern = f"{glob.escape(name)}/**/*{Path(name).suffix}" if is_folder else name
    # Unlike Path.glob, this takes absolute patterns and passes over hidden files.
    matches = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    return sorted({folder / match for match in matches if (folder / match).is_file()})


def version(path: Path) -> tuple[int, int] | None:
    """A value that changes when the file does."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def path_sql(path: Path) -> str:
    """The path for DuckDB, which takes every path as a glob."""
    # It wants UTF-8, whatever the locale made of the name.
    return literal(glob.escape(os.fsencode(path).decode(errors="replace")))


def file_arguments(path: Path) -> str:
    """The arguments that make one of DuckDB's text readers read this file and add nothing."""
    compression = "gzip" if is_gzip(path) else "uncompressed"
    return f"{path_sql(path)}, compression = '{compression}', hive_partitioning = false"
