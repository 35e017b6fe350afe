"""Stages the cleaned table and the reports, for the context to commit together."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from dqcli.commands.clean.data.database import WorkingCopy, place_of, sql_types
from dqcli.commands.clean.data.output_file import CleanedRows, write_revision
from dqcli.commands.clean.data.table_changes import Revision
from dqcli.commands.clean.job import report_files
from dqcli.commands.clean.job.column_roles import ColumnRoles
from dqcli.commands.clean.job.context import CleanContext, display_path
from dqcli.commands.clean.job.measurement import Rejects
from dqcli.commands.clean.job.replay_filter import saved
from dqcli.commands.clean.job.undo import FileUndoLog, TableUndoLog
from dqcli.commands.clean.repairs import CellChange, Repair, by_column
from dqcli.commands.clean.spec.locations import IN_MEMORY, path_of
from dqcli.commands.clean.spec.plan_file import PlanOrigin
from dqcli.io.formats.paths import find_paths
from dqcli.model.tables import FileOptions


class Outputs:
    """Stages outputs. Create it before reading. `copy` is set within one database."""

    def __init__(self, context: CleanContext) -> None:
        spec, locations, options = context.spec, context.locations, context.options
        self._spec, self._locations, self._context = spec, locations, context
        self._in_place = options.in_place
        if not (locations.input.source or spec.is_of_frame):
            context.watch(find_paths(locations.input))
        self.copy: WorkingCopy | None = None
        self.frame: Any = None
        if context.target and context.holds(locations.input):
            if options.in_place:
                self._history = TableUndoLog(context.target, locations.input, spec.keys.key)
            self.copy = WorkingCopy(context.target, locations.input)
            if options.in_place:
                self._history.remember(self.copy)

    def revise_copy(self, changes: Sequence[CellChange]) -> None:
        if self.copy is None:
            return
        for column, own in by_column(changes).items():
            self.copy.set_cells(column, [c.row for c in own], [c.new for c in own])

    def stage(
        self, revision: Revision, rejects: Rejects, plan: Sequence[Repair], roles: ColumnRoles
    ) -> list[str]:
        """Stage every output and return the names. The table goes last, so it implies the rest."""
        input, paths = revision.input, dict(self._locations.reports)
        if self._in_place and "quarantine" in paths and paths["quarantine"].exists():
            # Its rows have left the input, so no later run would write them again.
            if rejects:
                self._set_aside(paths["quarantine"])
            else:
                del paths["quarantine"]
        for key, path in paths.items():
            with self._context.files.writing(path) as draft:
                if key == "changes":
                    report_files.write_changes(revision, roles, draft, path)
                elif key == "quarantine":
                    report_files.write_quarantine(revision, roles, rejects, draft, path)
                else:
                    origin = PlanOrigin(input.count, input.fingerprint(roles.identifying))
                    report_files.write_plan(saved(plan, origin, roles), draft)
        if self._spec.is_of_frame:
            from dqcli.commands.clean.data.repaired_frame import revised_frame

            self.frame = revised_frame(self._context.frames[self._spec.input], revision)
        is_unchanged = not revision.changes and len(revision.rows) == input.count
        is_needless = (self._in_place and is_unchanged) or self._locations.output == IN_MEMORY
        if not is_needless:
            (self._stage_table if self._context.target else self._stage_file)(revision)
        names = [display_path(path) for path in paths.values()]
        output = self._locations.files().get("output")
        name = display_path(output) if output else str(self._locations.output)
        return names if is_needless else [name, *names]

    def _set_aside(self, path: Path) -> None:
        """Keep a file under the first free number: `bad.csv` becomes `bad.1.csv`."""
        stem, dot, endings = path.name.partition(".")
        names = (path.with_name(f"{stem}.{number}{dot}{endings}") for number in count(1))
        free = next(name for name in names if not name.exists())
        self._context.files.add(free)
        self._context.files.keep(path, free)

    def _stage_file(self, revision: Revision) -> None:
        output, path = self._locations.output, path_of(self._locations.output)
        history = FileUndoLog(self._context.files, path) if self._in_place else None
        with history.replacing() if history else self._context.files.writing(path) as draft:
            write_revision(revision, draft, path, FileOptions() if history else output.file)

    def _stage_table(self, revision: Revision) -> None:
        target, place = self._context.target, place_of(self._locations.output)
        assert target is not None
        if self.copy is None:
            rows = CleanedRows(revision).to_arrow(target.writer.exact_digits)
            target.load(place, rows, sql_types(rows.schema))
        elif self._in_place:
            self._history.update(self.copy, revision.changes)
        else:
            self.copy.publish(place, np.flatnonzero(~revision.is_kept()).tolist())
