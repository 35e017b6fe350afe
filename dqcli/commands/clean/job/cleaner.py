"""Cleans one input: reads it, repairs it, checks the result, and stages the outputs."""

from collections.abc import Collection, Sequence
from functools import partial
from operator import mul

import numpy as np
from msgspec.structs import replace

from dqcli.commands.clean.array_ops import ints
from dqcli.commands.clean.data.input import InputTable, check_size
from dqcli.commands.clean.data.output_file import can_rewrite
from dqcli.commands.clean.data.staging_table import MemoryTable
from dqcli.commands.clean.data.table_changes import Revision
from dqcli.commands.clean.job import summary
from dqcli.commands.clean.job.column_roles import ColumnRoles
from dqcli.commands.clean.job.context import CleanContext
from dqcli.commands.clean.job.dedupe import deduped
from dqcli.commands.clean.job.measurement import Rejects, TermMeasurer
from dqcli.commands.clean.job.memory_repair import Repaired, problem_for, replayed, searched
from dqcli.commands.clean.job.outputs import Outputs
from dqcli.commands.clean.job.replay_filter import Replay
from dqcli.commands.clean.job.sql_replay import replay_in_database
from dqcli.commands.clean.search.problem import SearchProgress
from dqcli.commands.clean.spec.file import CleanSpec
from dqcli.commands.clean.spec.locations import IN_MEMORY, JobLocations, path_of
from dqcli.commands.clean.spec.plan_file import SavedPlan
from dqcli.io.sources.file import OpenFile
from dqcli.masking.masks import Mask
from dqcli.masking.policy import MaskingPolicy
from dqcli.methods.registry import METHODS
from dqcli.model.clean_report import Cleaning, Quality
from dqcli.model.display import plural
from dqcli.model.results import Status


class Cleaner:
    """Runs the stages of cleaning for one input. The caller commits what it stages."""

    def __init__(
        self, context: CleanContext, plan: SavedPlan | None, policy: MaskingPolicy
    ) -> None:
        self._spec, self._locations = spec, locations = context.spec, context.locations
        self._options, self._context = context.options, context
        self._options.tell("Reading", str(locations.input))
        self._outputs = Outputs(context)
        self._copy = self._outputs.copy
        self._table = self._copy or context.stoppable(partial(context.table, locations.input))
        names = self._table.names
        masked = _masked(policy, spec, locations, names)
        shown = dict(zip(names, policy.shown_names(locations.input, names), strict=True))
        # The terms are measured on the spec's input, which may be a pattern for this file.
        own = [Mask(spec.input, (name, shown[name])) for name in masked]
        self._policy = MaskingPolicy([*policy.masks, *own])
        self._roles = ColumnRoles(spec, shown, masked)
        self._replay = plan and Replay(plan, self._roles, self._table.names)
        self._measurer = TermMeasurer(context)
        self.notes: list[str] = []

    @property
    def frame(self) -> object:
        """The cleaned frame, if the input is a frame and the guards passed."""
        return self._outputs.frame

    def clean(self, cleaning: Cleaning) -> None:
        """Fill in the results in `cleaning`, and stage the outputs unless a guard fails."""
        spec, roles = self._spec, self._roles
        in_database = self._replayed_in_database()
        repaired = in_database or self._repaired_in_memory()
        self.notes += [*repaired.notes, *(self._replay.notes if self._replay else ())]
        self._options.tell("Checking")
        rejects = self._context.stoppable(partial(self._rejects, repaired.revision))
        kept = repaired.revision.without(rejects)
        summary.fill_in(cleaning, repaired, roles, rejects)
        cleaning.results = summary.figure_results(cleaning, spec, self._options)
        if cleaning.kept and any(term.check.expect for term in roles.terms):
            if not in_database:
                self._substitute(kept, is_numbered=False)
            measure = partial(self._measurer.expectations, roles.terms, self._policy)
            cleaning.results += self._context.stoppable(measure)
        if cleaning.status in (Status.PASS, Status.WARN) and not self._options.dry_run:
            self._options.tell("Writing", str(self._locations.output))
            if not in_database:
                self._outputs.revise_copy(kept.changes)
            cleaning.written = self._outputs.stage(kept, rejects, repaired.plan, roles)

    def _read(self, columns: Collection[str]) -> Revision:
        order = self._copy.row if self._copy else None
        stoppable = self._context.stoppable
        stoppable(partial(check_size, self._table, columns, self._context.most_cells()))
        input = stoppable(partial(InputTable, self._table, columns, order))
        return Revision(input, np.arange(input.count), [])

    def _repaired_in_memory(self) -> Repaired:
        roles, dedupe = self._roles, self._spec.keys.dedupe
        if self._replay:
            roles.also_search(self._replay.columns)
        needed = [*roles.searched, *roles.key, *roles.dedupe]
        wanted = self._table.names if self._needs_whole_rows() else needed
        keep = dedupe.keep if dedupe else "first"
        revision = deduped(self._read(wanted), roles.dedupe, keep)
        problem = self._context.stoppable(partial(problem_for, self._context, roles, revision))
        self._options.tell("Repairing")
        if self._replay:
            fingerprint = partial(revision.input.fingerprint, roles.identifying)
            plan = self._replay.repairs_for(revision.input.count, fingerprint)
            repaired = replayed(problem, revision, plan)
        else:
            repaired = searched(problem, revision, self._tell_progress)
        # A repair may have made two rows the same.
        return replace(repaired, revision=deduped(repaired.revision, roles.dedupe, keep))

    def _needs_whole_rows(self) -> bool:
        """Whether every column must be read, because the input cannot just be copied and edited."""
        output, table = self._locations.output, self._table
        if "quarantine" in self._locations.reports:
            return True
        if self._copy or self._options.dry_run or output == IN_MEMORY:
            return False
        if output.source or not isinstance(table, OpenFile):
            return True
        return not can_rewrite(table.file.paths, path_of(output), output.file)

    def _replayed_in_database(self) -> Repaired | None:
        """Replay the plan as SQL, or return None if some of the work must be done in memory."""
        copy, replay, terms = self._copy, self._replay, self._roles.terms
        drops_rows = self._roles.dedupe or "quarantine" in self._locations.reports
        if not (copy and replay) or drops_rows or any(t.method.name not in METHODS for t in terms):
            return None
        revision = self._read(self._roles.key)
        if replay.may_be_origin(revision.input.count) or not revision.input.count:
            return None
        self._options.tell("Repairing")
        self._context.stand_in(self._spec.input, copy)
        before = self._measurer.figures(terms)
        changes = replay_in_database(copy, replay.repairs_for(revision.input.count, str))
        after = self._measurer.figures(terms)
        weights = [term.weight for term in terms]
        total = Quality(*(sum(map(mul, weights, figures)) for figures in (before, after)))
        return Repaired(replace(revision, changes=changes), total, [*map(Quality, before, after)])

    def _rejects(self, revision: Revision) -> Rejects:
        """Return the rows to quarantine, by input row, with a reason for each term."""
        if "quarantine" not in self._locations.reports or not len(revision.rows):
            return {}
        self._substitute(revision, is_numbered=True)
        found = self._measurer.violating_rows(self._roles.terms)
        return dict(zip(revision.rows[ints(list(found))].tolist(), found.values(), strict=True))

    def _substitute(self, revision: Revision, *, is_numbered: bool) -> None:
        """Make the cleaned rows measurable in place of the input."""
        input, columns = self._locations.input, self._roles.searched
        table = MemoryTable(self._context, input, revision, columns, is_numbered)
        self._context.stand_in(self._spec.input, table)

    def _tell_progress(self, progress: SearchProgress) -> None:
        found = f"{plural(progress.repairs, 'repair')}, quality {progress.quality:,.6g}"
        self._options.tell("Repairing", f"(round {progress.round}: {found})")


def _masked(
    policy: MaskingPolicy, spec: CleanSpec, locations: JobLocations, names: Sequence[str]
) -> frozenset[str]:
    """Return the input's hidden columns, with those that a repair may fill from a hidden one."""
    masked = policy.hidden(locations.input, names)
    for table in filter(None, (locations.output, spec.examples)):
        masked |= policy.hidden_by_name(table, names)
    for term in spec.terms:
        if (parent := term.method.parent()) and term.check.parent:
            hidden = policy.hidden(term.check.parent, parent.column)
            pairs = zip(term.method.named_columns(), parent.column, strict=True)
            own = tuple(column for column, its in pairs if its in hidden)
            masked |= Mask(spec.input, own).among(names)
    return masked
