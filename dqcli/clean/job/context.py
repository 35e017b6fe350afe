"""All that one cleaning holds open: its locked outputs, and its sources."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from stat import S_IROTH

from dqcli.clean.data.database import place_of
from dqcli.clean.job.options import CleanOptions
from dqcli.clean.job.undo import FileUndoLog
from dqcli.clean.spec.file import CleanSpec
from dqcli.clean.spec.locations import JobLocations
from dqcli.engine.session import Session
from dqcli.engine.sources import Sources
from dqcli.engine.tables import OpenTable
from dqcli.model.errors import MeasureError
from dqcli.model.tables import Table
from dqcli.publish.files import Files, Stamp, stamp
from dqcli.publish.tables import Target

# At the peak of a cleaning, measured on a table of short cells.
_BYTES_A_CELL = 60


class CleanContext(Sources):
    """The output's own database is read through `target`, which would otherwise lock it out."""

    files: Files
    target: Target | None = None

    def __init__(self, spec: CleanSpec, options: CleanOptions) -> None:
        super().__init__(spec.source_url, spec.settings(options.settings), options.frames)
        self._spec = spec
        self._stamps: dict[Path, Stamp | None] = {}
        self.private_input: Path | None = None

    def watch(self, inputs: list[Path]) -> None:
        """Call it before they are read."""
        self._stamps = {path: stamp(path) for path in inputs}
        self.private_input = next((p for p in inputs if not p.stat().st_mode & S_IROTH), None)

    def check_unchanged(self) -> None:
        for path, before in self._stamps.items():
            if stamp(path) != before:
                raise MeasureError(
                    f"{display_path(path)} changed while it was cleaned, so nothing was written. "
                    "Run again once it is complete."
                )

    def most_cells(self) -> int:
        """As many as fit in the memory that was granted, or else in all that there is."""
        return (self._settings.memory or 2 * self.local().budget) // _BYTES_A_CELL

    def holds(self, table: Table) -> bool:
        """Whether the table is in the output's database."""
        url = self._spec.source_url
        return bool(self.target and table.source and url(table.source) == url(self.target.name))

    def session(self, source: str) -> Session:
        is_target = self.holds(Table("", source))
        return self.target if self.target and is_target else super().session(source)

    def check_exists(self, table: Table) -> None:
        """Opening its database for writing would create a file that is missing."""
        if table.source:
            self._existing_file(table.source, self._spec.source_url(table.source))

    def stand_in(self, table: Table, other: OpenTable) -> None:
        """From now on, what is measured on the table is measured on the other."""
        self._tables[table] = other

    def commit(self, mark: Path | None, input: str) -> None:
        """A drop folder's mark goes last, so that it vouches for all the outputs."""
        if mark:
            with self.files.writing(mark) as draft:
                draft.write(os.fsencode(input))
        self.files.commit(first=self._last_steps)
        self._stamps = {}

    def undo_file(self, path: Path) -> None:
        """Put back the file's newest original, unless the file changes meanwhile."""
        self._stamps = {path: stamp(path)}
        FileUndoLog(self.files, path).undo(self.check_unchanged)
        self._stamps = {}

    def _last_steps(self) -> None:
        self.check_unchanged()
        if self.target:
            self.target.commit()


@contextmanager
def open_context(
    spec: CleanSpec, locations: JobLocations, options: CleanOptions, mark: Path | None = None
) -> Iterator[CleanContext]:
    """Outputs are locked before the input is read, so that overlapping runs take turns."""
    paths = [] if options.dry_run else [*locations.files().values(), *filter(None, [mark])]
    source = None if options.dry_run else locations.output.source
    with ExitStack() as held:
        context = held.enter_context(CleanContext(spec, options))
        context.files = held.enter_context(
            Files(paths, lambda _: options.tell("Reading", "once another run is done"))
        )
        if source is not None:
            context.check_exists(locations.input)
            url, settings = spec.source_url(source), spec.settings(options.settings)
            target = Target(source, url, settings, context.statements, replace=options.replace)
            context.target = held.enter_context(target)
            if not options.in_place:
                target.claim([place_of(locations.output)])
        try:
            yield context
        except Exception:
            context.check_unchanged()  # A file that changed is the cause of whatever went wrong.
            raise


def display_path(path: Path) -> str:
    """As it is found from the working directory."""
    whole, here = path.parent.resolve() / path.name, Path.cwd()
    return str(whole.relative_to(here) if whole.is_relative_to(here) else whole)
