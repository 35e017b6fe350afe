"""The resources that one cleaning holds open: its sources and its locked outputs."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from dqcli.commands.clean.data.database import place_of
from dqcli.commands.clean.job.options import CleanOptions
from dqcli.commands.clean.job.undo import FileUndoLog, TableUndoLog
from dqcli.commands.clean.spec.file import CleanSpec
from dqcli.commands.clean.spec.locations import JobLocations, path_of
from dqcli.io.file_version import FileVersion, file_version
from dqcli.io.publish.files import Files
from dqcli.io.publish.tables import Target
from dqcli.io.sessions.session import Session
from dqcli.io.sources.input_files import access_of_tables, creating_databases
from dqcli.io.sources.open_sources import Sources
from dqcli.io.sources.table import OpenTable
from dqcli.model.errors import MeasureError
from dqcli.model.file_access import Access
from dqcli.model.tables import Table

# Peak memory use, measured on a table of short cells.
_BYTES_A_CELL = 60


class CleanContext(Sources):
    """Sources and outputs. The output's database is read through `target`, which locks it."""

    files: Files
    target: Target | None = None

    def __init__(self, spec: CleanSpec, locations: JobLocations, options: CleanOptions) -> None:
        super().__init__(spec.source_url, spec.settings(options.settings), options.frames)
        self.spec, self.locations, self.options = spec, locations, options
        self._versions: dict[Path, FileVersion | None] = {}

    def watch(self, inputs: list[Path]) -> None:
        """Record the input files' state, before they are read, to detect later changes."""
        self._versions = {path: file_version(path) for path in inputs}

    def check_unchanged(self) -> None:
        for path, before in self._versions.items():
            if file_version(path) != before:
                raise MeasureError(
                    f"{display_path(path)} changed while it was cleaned, so nothing was written. "
                    "Run again once it is complete."
                )

    def most_cells(self) -> int:
        """Return how many cells fit in the memory limit, or else in the machine's memory."""
        return (self._settings.memory or 2 * self.local().budget) // _BYTES_A_CELL

    def holds(self, table: Table) -> bool:
        """Whether the table is in the output's database."""
        url = self.spec.source_url
        return bool(self.target and table.source and url(table.source) == url(self.target.name))

    def session(self, source: str) -> Session:
        is_target = self.holds(Table("", source))
        return self.target if self.target and is_target else super().session(source)

    def check_exists(self, table: Table) -> None:
        """Raise if the table's database file is missing, which opening it to write would hide."""
        if table.source:
            self._existing_file(table.source, self.spec.source_url(table.source))

    def stand_in(self, table: Table, other: OpenTable) -> None:
        """Redirect later measurements of `table` to `other`."""
        self._tables[table] = other

    def commit(self, mark: Path | None, input: str) -> None:
        """Publish the outputs. A drop folder's mark goes last, so it implies all the others."""
        if mark:
            with self.files.writing(mark) as draft:
                draft.write(os.fsencode(input))
        self.files.commit(first=self._last_steps)
        self._versions = {}

    def undo(self) -> None:
        """Take back the newest in-place run, unless the input has changed since."""
        input = self.locations.input
        if self.target:
            TableUndoLog(self.target, input, self.spec.keys.key).undo()
        else:
            self.watch([path_of(input)])
            FileUndoLog(self.files, path_of(input)).undo(self.check_unchanged)
            self._versions = {}

    def _last_steps(self) -> None:
        self.check_unchanged()
        if self.target:
            self.target.commit()


@contextmanager
def open_context(
    spec: CleanSpec, locations: JobLocations, options: CleanOptions, mark: Path | None = None
) -> Iterator[CleanContext]:
    """Open a context. Outputs are locked before the input is read, so that runs take turns."""
    paths = [] if options.dry_run else [*locations.files().values(), *filter(None, [mark])]
    source = None if options.dry_run else locations.output.source
    with ExitStack() as held:
        context = held.enter_context(CleanContext(spec, locations, options))
        context.files = held.enter_context(
            Files(paths, lambda _: options.tell("Reading", "once another run is done"))
        )
        access = access_of_tables(inputs_of(spec, locations), spec.source_url)
        context.files.access = access = access & Access.of(filter(None, [options.apply]))
        if source is not None:
            held.enter_context(creating_databases([spec.source_url(source)], access))
            context.check_exists(locations.input)
            url, settings = spec.source_url(source), spec.settings(options.settings)
            target = Target(source, url, settings, context.statements, replace=options.replace)
            context.target = held.enter_context(target)
            if not options.in_place:
                target.claim([place_of(locations.output)])
        try:
            yield context
        except Exception:
            context.check_unchanged()  # If an input changed, report that as the cause.
            raise


def inputs_of(spec: CleanSpec, locations: JobLocations) -> list[Table]:
    """Return all the tables that one cleaning reads."""
    parents = (term.check.parent for term in spec.terms)
    return [table for table in (locations.input, spec.examples, *parents) if table]


def display_path(path: Path) -> str:
    """Return a path relative to the working directory, if it is inside it."""
    whole, here = path.parent.resolve() / path.name, Path.cwd()
    return str(whole.relative_to(here) if whole.is_relative_to(here) else whole)
