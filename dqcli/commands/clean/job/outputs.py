"""Stages the cleaned table and the reports, for the context to commit together."""

from itertools import count
from pathlib import Path

import numpy as np

from dqcli.commands.clean.data.database import WorkingCopy, place_of, sql_types
from dqcli.commands.clean.data.output_file import CleanedRows, write_revision
from dqcli.commands.clean.data.table_changes import Revision
from dqcli.commands.clean.job import report_files
from dqcli.commands.clean.job.column_roles import ColumnRoles
from dqcli.commands.clean.job.context import CleanContext
from dqcli.commands.clean.job.measurement import Rejects
from dqcli.commands.clean.job.undo import FileUndoLog, TableUndoLog
from dqcli.commands.clean.repairs import Plan
from dqcli.commands.clean.spec.locations import IN_MEMORY, display_path, path_of
from dqcli.io.formats.paths import find_paths
from dqcli.io.publish.tables import Target
from dqcli.model.tables import FileOptions


class Outputs:
    """Stages the outputs. Create it before the input is read, as it notes the input's state.

    `copy` is the working copy of an input that is in the output's database.
    """

    def __init__(self, context: CleanContext) -> None:
        spec, input = context.spec, context.locations.input
        self._context, self._locations = context, context.locations
        self._in_place = context.options.in_place
        if not (input.source or spec.is_of_frame):
            context.watch(find_paths(input))
        self.copy: WorkingCopy | None = None
        if context.target and self._in_place:
            self._undo_log = TableUndoLog(context.target, input, spec.keys.key)
            self.copy = WorkingCopy(context.target, input)
            self._undo_log.remember(self.copy)
        elif context.target and context.is_target(input.source):
            self.copy = WorkingCopy(context.target, input)

    def stage(
        self, revision: Revision, rejects: Rejects, plan: Plan, roles: ColumnRoles
    ) -> list[str]:
        """Stage every output and return the names. The table goes last, so it implies the rest."""
        paths, output = dict(self._locations.reports), self._locations.output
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
                    report_files.write_plan(revision.input, roles, plan, draft)
        reports = [display_path(path) for path in paths.values()]
        is_unchanged = not revision.changes and len(revision.rows) == revision.input.count
        if output == IN_MEMORY or (self._in_place and is_unchanged):
            return reports
        if target := self._context.target:
            self._stage_table(target, revision)
            return [str(output), *reports]
        self._stage_file(revision)
        return [display_path(path_of(output)), *reports]

    def _set_aside(self, path: Path) -> None:
        """Keep a file under the first free number: `bad.csv` becomes `bad.1.csv`."""
        stem, dot, endings = path.name.partition(".")
        names = (path.with_name(f"{stem}.{number}{dot}{endings}") for number in count(1))
        free = next(name for name in names if not name.exists())
        self._context.files.add(free)
        self._context.files.keep(path, free)

    def _stage_file(self, revision: Revision) -> None:
        output, path = self._locations.output, path_of(self._locations.output)
        undo_log = FileUndoLog(self._context.files, path) if self._in_place else None
        with undo_log.replacing() if undo_log else self._context.files.writing(path) as draft:
            write_revision(revision, draft, path, FileOptions() if undo_log else output.file)

    def _stage_table(self, target: Target, revision: Revision) -> None:
        place = place_of(self._locations.output)
        if self.copy is None:
            rows = CleanedRows(revision).to_arrow(target.writer.exact_digits)
            target.load(place, rows, sql_types(rows.schema))
        elif self._in_place:
            self._undo_log.update(self.copy, revision.changes)
        else:
            self.copy.publish(place, np.flatnonzero(~revision.is_kept()).tolist())
