"""Resolves the input and outputs of a cleaning, and checks that they do not overlap."""

import re
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dqcli.commands.clean.spec.file import CleanSpec
from dqcli.config.paths import local_path
from dqcli.model.errors import MeasureError
from dqcli.model.tables import Table, fold_name
from dqcli.sql.connect import file_of, parse_url

_NAME = "{name}"
IN_MEMORY = Table("a new frame")
_WILDCARD = re.compile(r"[*?\[]")
_REPORTS = ("changes", "quarantine", "plan")


class JobLocations(Struct, frozen=True):
    """The input, the output, and the report files by their keys in the spec."""

    input: Table
    output: Table
    reports: dict[str, Path]

    def files(self) -> dict[str, Path]:
        """Return every file that is written, by its key in the spec."""
        is_file = not self.output.source and self.output != IN_MEMORY
        return self.reports | ({"output": path_of(self.output)} if is_file else {})

    def for_file(self, path: Path) -> "JobLocations":
        """Return the locations for one input file, with its name substituted for `{name}`."""
        name = _name_of(path, self.input)
        folder = Path(self.input.folder)
        shown = path.relative_to(folder) if path.is_relative_to(folder) else path
        return JobLocations(
            replace(self.input, name=str(shown)),
            replace(self.output, name=self.output.name.replace(_NAME, name)),
            {key: Path(str(report).replace(_NAME, name)) for key, report in self.reports.items()},
        )

    @property
    def has_placeholder(self) -> bool:
        return _NAME in self.output.name or any(_NAME in str(p) for p in self.reports.values())

    @property
    def is_drop_folder(self) -> bool:
        return self.has_placeholder and _is_glob(self.input)


def path_of(table: Table) -> Path:
    return Path(table.folder, table.name)


def _is_glob(table: Table) -> bool:
    has_wildcard = table.source is None and _WILDCARD.search(table.name)
    return bool(has_wildcard) and not path_of(table).is_file()


def display_path(path: Path) -> str:
    """Return a path relative to the working directory, if it is inside it."""
    whole, here = path.parent.resolve() / path.name, Path.cwd()
    return str(whole.relative_to(here) if whole.is_relative_to(here) else whole)


def locations_of(spec: CleanSpec, *, in_place: bool, replayed: Path | None) -> JobLocations:
    """Resolve the spec's locations. Raise if an output would overwrite something that is read."""
    if in_place:
        _check_in_place(spec)
    output = spec.input if in_place else spec.output or (IN_MEMORY if spec.is_of_frame else None)
    if output is None:
        raise spec.root.mistake("The file needs the key 'output': where the cleaned table goes.")
    named = {key: getattr(spec.keys, key) for key in _REPORTS if key != "plan" or not replayed}
    reports = {
        key: spec.folder / local_path(name, spec.folder, spec.node(key).position)
        for key, name in named.items()
        if name
    }
    locations = JobLocations(spec.input, output, reports)
    if locations.is_drop_folder:
        _check_templates(spec, locations)
    elif locations.has_placeholder:
        if spec.input.source:
            raise spec.mistake("output", f"{_NAME} stands for a file's name; the input is a table.")
        locations = locations.for_file(path_of(spec.input))
    check_overlap(spec, locations, in_place=in_place, replayed=replayed)
    return locations


def check_overlap(
    spec: CleanSpec, locations: JobLocations, *, replayed: Path | None, in_place: bool = False
) -> None:
    """Raise if a file or table that is written is also read, or written twice."""
    read = {"'examples'": spec.examples}
    read |= {f"what '{term.check.id}' refers to": term.check.parent for term in spec.terms}
    config = {"the spec": spec.path, "the plan": replayed}
    read |= {what: Table(str(path.absolute())) for what, path in config.items() if path}
    written = {key: Table(str(path)) for key, path in locations.reports.items()}
    for key, table in {"output": locations.output, **written}.items():
        replaces_input = in_place and key == "output"
        if not replaces_input and _overlaps(spec, spec.input, table):
            remedy = ", or pass --in-place" if key == "output" else ""
            raise spec.mistake(key, f"'{key}' would overwrite the input. Rename it{remedy}.")
        for what, other in read.items():
            is_own_parent = replaces_input and other == spec.input
            if other and not is_own_parent and _overlaps(spec, other, table):
                raise spec.mistake(key, f"'{key}' would overwrite {what}. Rename it.")
        read[f"'{key}'"] = table


def writes_elsewhere(spec: CleanSpec) -> bool:
    """Whether the spec has an output that is not its input."""
    return spec.output is not None and not _overlaps(spec, spec.input, spec.output)


def _overlaps(spec: CleanSpec, read: Table, written: Table) -> bool:
    """Whether `written` is the table `read`, or would be a file of that glob or folder."""
    if read.source and written.source:
        is_one_source = spec.source_url(read.source) == spec.source_url(written.source)
        return is_one_source and _table_name(read) == _table_name(written)
    if written.source or (one := _file_of(spec, read)) is None:
        return False
    other = path_of(written)
    if one.exists() and other.exists() and one.samefile(other):
        return True
    one, other = one.resolve(), other.resolve()
    if "**" in read.name or one.is_dir():
        pattern = str(one).replace("**/", "*")
        return fnmatchcase(str(other), f"{pattern}/*" if one.is_dir() else pattern)
    return one == other or (_is_glob(read) and other.match(str(one)))


def _file_of(spec: CleanSpec, table: Table) -> Path | None:
    """Return a table's file or glob, or the file of its database if that has one."""
    if table.source is None:
        return path_of(table)
    with suppress(MeasureError):  # Opening the database meets the error again.
        return file_of(parse_url(spec.source_url(table.source)))
    return None


def _table_name(table: Table) -> list[str]:
    """Return the parts of a table's name, without a default schema."""
    return [part for part in fold_name(str(table)).split(".") if part not in ("main", "public")]


def _check_in_place(spec: CleanSpec) -> None:
    if spec.is_of_frame:
        raise spec.mistake("input", "A frame is never changed in place. Use the report's 'table'.")
    if spec.input.source is None:
        if _is_glob(spec.input) or path_of(spec.input).is_dir():
            raise spec.mistake("input", "--in-place takes one file. Name it, or give an 'output'.")
        return
    for key in ("dedupe", "quarantine"):
        if getattr(spec.keys, key):
            problem = "--in-place deletes no row of a table, as other tables may depend on it."
            raise spec.mistake(key, f"{problem} Remove '{key}', or write to an 'output'.")


def _check_templates(spec: CleanSpec, locations: JobLocations) -> None:
    for key, name in {"output": locations.output.name, **locations.reports}.items():
        if _NAME not in str(name):
            raise spec.mistake(key, f"Each file needs its own '{key}'. Put {_NAME} in its name.")


def _name_of(path: Path, input: Table) -> str:
    """Return a file's `{name}`: its path below the glob's fixed part, without its extension."""
    parts = Path(input.name).parts
    fixed = next((at for at, part in enumerate(parts) if _WILDCARD.search(part)), -1)
    below = path.relative_to(Path(input.folder, *parts[:fixed]))
    return re.sub(r"(?i)\.\w+(\.gz)?$", "", below.as_posix())
