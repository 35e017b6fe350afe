"""The resources that one cleaning holds open: its sources and its locked outputs."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from dqcli.commands.clean.data.database import place_of
from dqcli.commands.clean.job.options import CleanOptions
from dqcli.commands.clean.job.undo import FileUndoLog, TableUndoLog
from dqcli.commands.clean.spec.file import CleanSpec
from dqcli.commands.clean.spec.locations import JobLocations, display_path, path_of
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
_BYTES_PER_CELL = 60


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

    def max_cells(self) -> int:
        """Return how many cells fit in the memory limit, or else in the machine's memory."""
        return (self._settings.memory or 2 * self.local().budget) // _BYTES_PER_CELL

    def is_target(self, source: str | None) -> bool:
        """Whether this source is the output's database."""
        return bool(self.target and source and self.url(source) == self.url(self.target.name))

    def session(self, source: str) -> Session:
        return self.target if self.target and self.is_target(source) else super().session(source)

    def check_exists(self, table: Table) -> None:
        """Raise if the table's database file is missing, which opening it to write would hide."""
        if table.source:
            self._existing_file(table.source, self.url(table.source))

    def redirect_input(self, table: OpenTable) -> None:
        """Make later measurements of the input read this table."""
        self._tables[self.locations.input] = table

    def commit(self, marker: Path | None) -> None:
        """Publish the outputs. A drop folder's marker goes last, so it implies all the others."""
        if marker:
            with self.files.writing(marker) as draft:
                draft.write(os.fsencode(str(self.locations.input)))
        self.files.commit(first=self._before_renames)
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

    def _before_renames(self) -> None:
        self.check_unchanged()
        if self.target:
            self.target.commit()


@contextmanager
def open_context(
    spec: CleanSpec, locations: JobLocations, options: CleanOptions, marker: Path | None = None
) -> Iterator[CleanContext]:
    """Open a context. Outputs are locked before the input is read, so that runs take turns."""
    paths = [] if options.dry_run else [*locations.files().values(), *filter(None, [marker])]
    source = None if options.dry_run else locations.output.source
    with ExitStack() as held:
        context = held.enter_context(CleanContext(spec, locations, options))
        context.files = held.enter_context(
            Files(paths, lambda _: options.announce("Reading", "once another run is done"))
        )
        access = access_of_tables([locations.input, *spec.lookup_tables()], spec.source_url)
        context.files.access = access = access & Access.of(filter(None, [options.apply]))
        if source is not None:
            url, settings = spec.source_url(source), spec.settings(options.settings)
            held.enter_context(creating_databases([url], access))
            context.check_exists(locations.input)
            target = Target(source, url, settings, context.statements, replace=options.replace)
            context.target = held.enter_context(target)
            if not options.in_place:
                target.claim([place_of(locations.output)])
        try:
            yield context
        except Exception:
            context.check_unchanged()  # If an input changed, report that as the cause.
            raise
