"""Builds the planned data sets as drafts, tests them, and publishes all of them or none."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from dqcli.checks.check import Check
from dqcli.commands.prepare import outputs
from dqcli.commands.prepare.config.datasets import Dataset, DatasetOutput
from dqcli.commands.prepare.config.prepare_file import PrepareFile
from dqcli.commands.prepare.fitted_params import FittedParams, SavedParams, params_json, read_params
from dqcli.commands.prepare.mask_propagation import masks_read_by, subqueries
from dqcli.commands.prepare.options import PrepareOptions
from dqcli.commands.prepare.query.cte import Cte
from dqcli.commands.prepare.sources import PrepareSources
from dqcli.commands.prepare.step_base import StepCheckFailed
from dqcli.commands.prepare.step_runner import StepRunner
from dqcli.commands.run.command import access_of, start_run
from dqcli.commands.run.policy_builder import inspect_inputs
from dqcli.commands.run.suite import Suite
from dqcli.io.publish.files import Files
from dqcli.io.publish.tables import Target, swap_all
from dqcli.io.sources.input_files import access_of_tables, creating_databases
from dqcli.masking.sql_names import files_in
from dqcli.model.display import printable
from dqcli.model.errors import MeasureError
from dqcli.model.file_access import Access
from dqcli.model.prepare_report import DatasetOutcome, PrepareReport
from dqcli.model.results import Status
from dqcli.model.tables import Table
from dqcli.sql.writers.writer import TableName


class Pipeline:
    """One run of `dq prepare`. It builds all planned data sets, and publishes the `wanted`."""

    def __init__(
        self, file: PrepareFile, wanted: Sequence[str], suite: Suite, options: PrepareOptions
    ) -> None:
        self.report = PrepareReport(
            run_id=options.run_id,
            suite=file.suite,
            results=suite.results,
            is_dry_run=options.dry_run,
        )
        self._file, self._suite, self._options = file, suite, options
        self._datasets = file.planned
        self.shared = start_run(self.report, [suite], options)
        self._policy, self._is_masked = self.shared.policy, bool(file.masks().masks)
        self._outputs = {n: d.output for n, d in file.planned.items() if d.output and n in wanted}
        self._uses = Counter(name for dataset in file.planned.values() for name in dataset.needs())
        self._tested = {t.name for c in suite.checks for t in (c.table, c.parent) if t}
        self._given = read_params(options.apply) if options.apply else None
        self._fitted: SavedParams = {}
        self._dry_run_sql: dict[str, str] = {}
        self._inputs = [
            t for d in file.planned.values() for t in d.inputs() if isinstance(t, Table)
        ]
        self._inputs += [check.parent for check in suite.checks if check.parent]
        self._places = {} if options.dry_run else _places_by_source(self._outputs.values())
        self._sources = self._open_sources()
        self._paths = [output.path for output in self._outputs.values() if output.kind == "file"]
        self._paths += [options.save] if options.save else []
        self._files = Files([] if options.dry_run else self._paths)
        self._outcomes = {name: DatasetOutcome(name=name) for name in file.planned}
        for name, output in self._outputs.items():
            self._outcomes[name].output, self._outcomes[name].kind = str(output.table), output.kind
        self.report.datasets = list(self._outcomes.values())

    def run(self) -> None:
        file, options = self._file, self._options
        sql = [q for d in self._datasets.values() for step, _ in d.steps for q in subqueries(step)]
        access = access_of_tables([*self._inputs, *files_in(sql)], file.source_url)
        access &= access_of(self._suite)
        self.report.access = self._files.access = access & Access.of(filter(None, [options.apply]))
        self._is_masked |= inspect_inputs(self._policy, self._inputs, file, options, sql)
        self._is_masked |= any(masks_read_by(query, self._policy) for query in sql)
        try:
            with (
                creating_databases(map(file.source_url, self._places), self.report.access),
                self._files,
                self._sources as sources,
            ):
                if sources.stoppable(self._build_all) and not options.dry_run:
                    self._publish()
        except MeasureError as error:
            self.report.problems.append(self._explained(error))
        if options.dry_run:
            self.report.statements += self._dry_run_sql.values()
        elif not self._is_masked:  # The SQL holds fitted values, which come from the data.
            self.report.statements = self._sources.statements

    def _open_sources(self) -> PrepareSources:
        read = {table.source for table in self._inputs if table.source}
        written = set(self._places)
        urls = {source: self._file.source_url(source) for source in read | written}
        settings = self._file.settings(self._options.settings)
        return PrepareSources(
            urls,
            settings,
            self._places,
            written - read,
            replace=self._options.replace,
            frames=self._options.frames,
        )

    def _build_all(self) -> bool:
        for source in self._places:
            self._sources.target(source)  # Opening it claims its places.
        for done, outcome in enumerate(self.report.datasets):
            if self._options.progress:
                self._options.progress(done, len(self._datasets))
            if not self._is_inlined(outcome.name) and not self._build_and_test(outcome):
                return False
        return True

    def _is_inlined(self, name: str) -> bool:
        """Tell whether a data set is needed only as part of the query of one other."""
        is_fitted_on = any(dataset.like == name for dataset in self._datasets.values())
        is_needed_itself = name in self._outputs or name in self._tested or is_fitted_on
        return self._uses[name] == 1 and not is_needed_itself

    def _with_inlined(self, name: str) -> list[Dataset]:
        """List a data set after those that are inlined in it. They share one snapshot."""
        inlined = filter(self._is_inlined, self._datasets[name].needs())
        return [*(d for each in inlined for d in self._with_inlined(each)), self._datasets[name]]

    def _build_and_test(self, outcome: DatasetOutcome) -> bool:
        """Build a data set, release its inputs, and test it. Return whether the run may go on."""
        group = self._with_inlined(outcome.name)
        current = outcome  # The data set that an error is put down to.
        output = None if self._options.dry_run else self._outputs.get(outcome.name)

        def build() -> None:
            nonlocal current
            for dataset in group:
                self._build(dataset, current := self._outcomes[dataset.name])

        try:
            tables = (t for dataset in group for t in dataset.inputs() if isinstance(t, Table))
            self._sources.in_snapshot(tables, build)
            if output and output.kind == "file":
                rows = self._for_file(self._sources.built[outcome.name])
                outcome.rows = outputs.draft_file(rows, output, self._files)
            if outcome.rows == 0:
                outcome.warnings.append("it has no rows")
                outcome.status = Status.WARN
            self._sources.check_files()
            for dataset in () if self._options.dry_run else group:
                self._test(dataset, current := self._outcomes[dataset.name])
        except MeasureError as error:
            current.status = Status.FAIL if isinstance(error, StepCheckFailed) else Status.ERROR
            current.error = self._explained(error)
        return not any(self._outcomes[dataset.name].error for dataset in group)

    def _build(self, dataset: Dataset, outcome: DatasetOutcome) -> None:
        params, policy = self._params_for(dataset), self._policy
        for ctes in self._sources.cte_builders():
            ctes.warnings.clear()
        rows = StepRunner(dataset, self._sources, self._options, params, outcome, policy).rows()
        self._sources.built[dataset.name], self._fitted[dataset.name] = rows, params.fitted
        outcome.columns = policy.shown_names(Table(dataset.name), rows.names)
        output = self._outputs.get(dataset.name)
        if not self._options.dry_run:
            self._store(dataset, rows, output, outcome)
        elif output or not self._uses[dataset.name]:
            about = f" -> {outcome.kind} {outcome.output}" if output else ""
            title = printable(f"-- {dataset.name}{about}")
            self._dry_run_sql[dataset.name] = f"{title}\n{outputs.dry_run_sql(rows, output)}"
        warnings = (text for ctes in self._sources.cte_builders() for text in ctes.warnings)
        outcome.warnings = list(map(policy.without_names, dict.fromkeys(warnings)))
        outcome.notes = list(map(policy.without_names, outcome.notes))
        outcome.status = Status.WARN if outcome.warnings else Status.PASS

    def _params_for(self, dataset: Dataset) -> FittedParams:
        if self._given is not None:
            return FittedParams(self._given.get(dataset.like or dataset.name, {}))
        return FittedParams(self._fitted[dataset.like] if dataset.like else None)

    def _store(
        self, dataset: Dataset, rows: Cte, output: DatasetOutput | None, outcome: DatasetOutcome
    ) -> None:
        """Draft a table or view, and materialize rows that would be computed again or too late."""
        sources, source, session = self._sources, output and output.table.source, rows.ctes.session
        readers = self._uses[dataset.name] + bool(self._checks(dataset))
        is_drafted_here = outcome.kind == "table" and sources.ctes(source) is rows.ctes
        if isinstance(session, Target) and session.writer.has_snapshots:
            # The snapshot ends with this build, so even one later reader needs a copy.
            is_read_later = readers > 0 or dataset.name in self._tested
            needs_copy = is_read_later and not self._is_inlined(dataset.name)
        else:
            needs_copy = readers + (output is not None) > 1
        if needs_copy and not is_drafted_here:
            rows.ctes.materialize(rows.alias)
        if output is None:
            return
        if source is None:
            self._for_file(rows)  # Fetched now, while the snapshot lasts.
        elif output.is_view:
            outputs.draft_view(rows, output, sources.target(source))
        else:
            there, target = sources.transferred(rows, sources.ctes(source)), sources.target(source)
            outcome.rows = outputs.draft_table(there, output, target, is_read_again=readers > 0)

    def _for_file(self, rows: Cte) -> Cte:
        sources = self._sources
        return (
            rows if rows.generator.writes_files else sources.transferred(rows, sources.ctes(None))
        )

    def _checks(self, dataset: Dataset) -> list[Check]:
        return [check for check in self._suite.checks if check.table.name == dataset.name]

    def _test(self, dataset: Dataset, outcome: DatasetOutcome) -> None:
        results, before = self._suite.results, len(self._suite.results)
        if checks := self._checks(dataset):
            self._suite.measure_some(checks, self._sources, self.shared)
        statuses = [result.status for result in results[before:]]
        outcome.status = Status.worst([outcome.status, *statuses])
        if outcome.status in (Status.ERROR, Status.FAIL):
            outcome.error = "Its tests did not pass."
        elif outcome.status is Status.WARN and self._options.strict:
            outcome.error = "With --strict, a warning stops it."

    def _publish(self) -> None:
        """Swap all outputs in before any is committed, as a swap is what may be refused."""
        targets = list(dict.fromkeys(map(self._sources.target, self._places)))
        if save := self._options.save:
            earlier = read_params(save) if self._options.select and save.exists() else {}
            with self._files.writing(save) as draft:
                draft.write(params_json(earlier | self._fitted))
        # A swap that commits by itself is put off, so that no stop can part it from the others.
        is_alone = len(targets) == 1 and not self._paths
        is_early = is_alone or all(target.writer.is_transactional for target in targets)
        if is_early:
            swap_all(targets)

        def commit() -> None:
            if not is_early:
                swap_all(targets)
            for target in targets:
                target.commit()

        self._files.commit(first=commit)
        for outcome in self.report.datasets:
            outcome.published = outcome.output is not None

    def _explained(self, error: MeasureError) -> str:
        """Return an error's message, and note its form without data for logs and alerts."""
        hide = self._file.reader.variables.secrets.hide
        redacted = hide(self._policy.without_names(error.redacted))
        shown = redacted if self._is_masked else hide(str(error))
        self.report.redactions[shown] = redacted
        return shown


def _places_by_source(published: Iterable[DatasetOutput]) -> dict[str, list[TableName]]:
    """List the tables and views by source, sorted so that no two runs can wait for each other."""
    places = defaultdict(list)
    for output in published:
        if output.table.source:
            places[output.table.source].append(output.place)
    return dict(sorted(places.items()))
