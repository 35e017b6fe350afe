"""Cleans one input: reads it, repairs it, checks the result, and stages the outputs."""

from collections.abc import Collection
from functools import partial

import numpy as np
from msgspec.structs import replace

from dqcli.commands.clean.array_ops import ints
from dqcli.commands.clean.data.input import InputTable, check_size
from dqcli.commands.clean.data.output_file import can_rewrite
from dqcli.commands.clean.data.staging_table import StagingTable
from dqcli.commands.clean.data.table_changes import Revision
from dqcli.commands.clean.job import summary
from dqcli.commands.clean.job.column_roles import ColumnRoles
from dqcli.commands.clean.job.context import CleanContext
from dqcli.commands.clean.job.dedupe import drop_duplicates
from dqcli.commands.clean.job.measurement import (
    Rejects,
    check_expectations,
    measure_quality,
    violating_rows,
)
from dqcli.commands.clean.job.memory_repair import (
    Repaired,
    problem_for,
    repair_by_plan,
    repair_by_search,
)
from dqcli.commands.clean.job.outputs import Outputs
from dqcli.commands.clean.job.redaction import masked_columns
from dqcli.commands.clean.job.replay_filter import Replay
from dqcli.commands.clean.job.sql_replay import replay_in_database
from dqcli.commands.clean.search.problem import SearchProgress
from dqcli.commands.clean.spec.locations import IN_MEMORY, path_of
from dqcli.commands.clean.spec.plan_file import SavedPlan
from dqcli.io.sources.file import OpenFile
from dqcli.masking.masks import Mask
from dqcli.masking.policy import MaskingPolicy
from dqcli.methods.registry import METHODS
from dqcli.model.clean_report import Cleaning
from dqcli.model.display import plural
from dqcli.model.results import Status


class Cleaner:
    """Runs the stages of cleaning for one input. The caller commits what it stages."""

    def __init__(
        self, context: CleanContext, plan: SavedPlan | None, policy: MaskingPolicy
    ) -> None:
        self._spec, self._locations = spec, locations = context.spec, context.locations
        self._options, self._context = context.options, context
        self._options.announce("Reading", str(locations.input))
        self._outputs = Outputs(context)
        self._copy = self._outputs.copy
        self._table = self._copy or context.stoppable(partial(context.table, locations.input))
        names = self._table.names
        masked = masked_columns(policy, spec, locations, names)
        display_names = dict(zip(names, policy.shown_names(locations.input, names), strict=True))
        # The terms are measured on the spec's input, which may be a pattern for this file.
        own = [Mask(spec.input, (name, display_names[name])) for name in masked]
        self._policy = MaskingPolicy([*policy.masks, *own])
        self._roles = ColumnRoles(spec, display_names, masked)
        self._replay = plan and Replay(plan, self._roles)
        self._quarantines = "quarantine" in locations.reports
        self.notes: list[str] = []
        self.frame: object = None
        """The cleaned frame, if the input is a frame and the guards passed."""

    def clean(self, cleaning: Cleaning) -> None:
        """Fill in the results in `cleaning`, and stage the outputs unless a guard fails."""
        context, roles = self._context, self._roles
        in_database = self._repair_in_database()
        repaired = in_database or self._repair_in_memory()
        self.notes += [*repaired.notes, *(self._replay.notes if self._replay else ())]

        self._options.announce("Checking")
        rejects = context.stoppable(partial(self._find_rejects, repaired.revision))
        kept = repaired.revision.without(rejects)
        summary.fill_in(cleaning, repaired, roles, rejects)
        cleaning.results = summary.quality_results(cleaning, self._spec, self._options)
        if cleaning.kept and any(term.check.expect for term in roles.terms):
            if not in_database:
                self._load_for_measuring(kept, is_numbered=False)
            check = partial(check_expectations, context, roles.terms, self._policy)
            cleaning.results += context.stoppable(check)
        if self._options.dry_run or cleaning.status not in (Status.PASS, Status.WARN):
            return

        self._options.announce("Writing", str(self._locations.output))
        if self._copy and not in_database:
            self._copy.apply(kept.changes)
        if self._spec.is_of_frame:
            from dqcli.commands.clean.data.repaired_frame import revised_frame

            self.frame = revised_frame(context.frames[self._spec.input], kept)
        cleaning.written = self._outputs.stage(kept, rejects, repaired.plan, roles)

    def _read(self, columns: Collection[str]) -> Revision:
        order = self._copy.row if self._copy else None
        stoppable = self._context.stoppable
        stoppable(partial(check_size, self._table, columns, self._context.max_cells()))
        input = stoppable(partial(InputTable, self._table, columns, order))
        return Revision(input, np.arange(input.count), [])

    def _repair_in_memory(self) -> Repaired:
        roles, dedupe = self._roles, self._spec.keys.dedupe
        if self._replay:
            roles.also_search(self._replay.columns)
        needed = [*roles.measured(), *roles.key, *roles.dedupe]
        revision = self._read(roles.names if self._needs_whole_rows() else needed)
        keep = dedupe.keep if dedupe else "first"
        revision = drop_duplicates(revision, roles.dedupe, keep)
        problem = self._context.stoppable(partial(problem_for, self._context, roles, revision))
        self._options.announce("Repairing")
        if self._replay:
            repaired = repair_by_plan(problem, revision, self._replay.repairs_for(revision.input))
        else:
            repaired = repair_by_search(problem, revision, self._announce_round)
        # A repair may have made two rows the same.
        return replace(repaired, revision=drop_duplicates(repaired.revision, roles.dedupe, keep))

    def _needs_whole_rows(self) -> bool:
        """Whether every column must be read, because the input cannot just be copied and edited."""
        output, table = self._locations.output, self._table
        if self._quarantines:
            return True
        if self._copy or self._options.dry_run or output == IN_MEMORY:
            return False
        if output.source or not isinstance(table, OpenFile):
            return True
        return not can_rewrite(table.file.paths, path_of(output), output.file)

    def _repair_in_database(self) -> Repaired | None:
        """Replay the plan as SQL, or return None if some of the work must be done in memory."""
        copy, replay, terms = self._copy, self._replay, self._roles.terms
        drops_rows = self._roles.dedupe or self._quarantines
        if not (copy and replay) or drops_rows or any(t.method.name not in METHODS for t in terms):
            return None
        revision = self._read(self._roles.key)
        if replay.may_be_origin(revision.input.count) or not revision.input.count:
            return None
        self._options.announce("Repairing")
        self._context.redirect_input(copy)
        before = measure_quality(self._context, terms)
        changes = replay_in_database(copy, replay.repairs_for(revision.input))
        after = measure_quality(self._context, terms)
        return Repaired(replace(revision, changes=changes), before, after)

    def _find_rejects(self, revision: Revision) -> Rejects:
        """Return the rows to quarantine, by input row, with a reason for each term."""
        if not self._quarantines or not len(revision.rows):
            return {}
        self._load_for_measuring(revision, is_numbered=True)
        found = violating_rows(self._context, self._roles.terms)
        return dict(zip(revision.rows[ints(list(found))].tolist(), found.values(), strict=True))

    def _load_for_measuring(self, revision: Revision, *, is_numbered: bool) -> None:
        """Load the cleaned rows into DuckDB, in place of the input."""
        input, columns = self._locations.input, self._roles.measured()
        table = StagingTable(self._context, input, revision, columns, is_numbered)
        self._context.redirect_input(table)

    def _announce_round(self, progress: SearchProgress) -> None:
        found = f"{plural(progress.repairs, 'repair')}, quality {progress.quality:,.6g}"
        self._options.announce("Repairing", f"(round {progress.round}: {found})")
