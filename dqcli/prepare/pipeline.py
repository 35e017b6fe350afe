"""Builds the planned data sets as drafts, tests them, and publishes all of them or none."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from dqcli.checks import Check
from dqcli.engine.inputs import access_of_tables, creating_databases
from dqcli.model.access import Access
from dqcli.model.errors import MeasureError
from dqcli.model.preparations import Outcome, Preparation
from dqcli.model.results import Status
from dqcli.model.tables import Table
from dqcli.model.wording import printable
from dqcli.prepare import outputs
from dqcli.prepare.config.datasets import Dataset, DatasetOutput
from dqcli.prepare.config.prepare_file import PrepareFile
from dqcli.prepare.fitted_params import FittedParams, SavedParams, params_json, read_params
from dqcli.prepare.options import PrepareOptions
from dqcli.prepare.query.cte import Cte
from dqcli.prepare.sources import PrepareSources
from dqcli.prepare.step_base import StepCheckFailed
from dqcli.prepare.step_runner import StepRunner
from dqcli.publish.files import Files
from dqcli.publish.tables import Place
from dqcli.runner import access_of, start_run
from dqcli.runner.masking import inspect_inputs
from dqcli.runner.suite import Suite


class Pipeline:
    """Only the `wanted` data sets are published. Those that they need are computed afresh."""

    def __init__(
        self, file: PrepareFile, wanted: Sequence[str], suite: Suite, options: PrepareOptions
    ) -> None:
        self.report = Preparation(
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
        self._given = read_params(options.apply) if options.apply else None
        self._fitted: SavedParams = {}
        self._inputs = [
            t for d in file.planned.values() for t in d.inputs() if isinstance(t, Table)
        ]
        self._inputs += [check.parent for check in suite.checks if check.parent]
        self._sources = self._open_sources()
        self._paths = [output.path for output in self._outputs.values() if output.kind == "file"]
        self._paths += [options.save] if options.save else []
        self._files = Files([] if options.dry_run else self._paths)
        for name in file.planned:
            output = self._outputs.get(name)
            described = {"output": str(output.table), "kind": output.kind} if output else {}
            self.report.datasets.append(Outcome(name=name, **described))  # type: ignore[arg-type]

    def run(self) -> None:
        file, options = self._file, self._options
        access = access_of_tables(self._inputs, file.source_url) & access_of(self._suite)
        self.report.access = self._files.access = access & Access.of(filter(None, [options.apply]))
        self._is_masked |= inspect_inputs(self._policy, self._inputs, file, options)
        try:
            with (
                creating_databases(map(file.source_url, self._places()), self.report.access),
                self._files,
                self._sources as sources,
            ):
                if sources.stoppable(self._build_all) and not options.dry_run:
                    self._publish()
        except MeasureError as error:
            self.report.problems.append(self._explained(error))
        # The SQL holds values that steps have learned.
        if not options.dry_run and not self._is_masked:
            self.report.statements = self._sources.statements

    def _open_sources(self) -> PrepareSources:
        read, written = (
            {table.source for table in self._inputs if table.source},
            set(self._places()),
        )
        urls = {source: self._file.source_url(source) for source in read | written}
        settings = self._file.settings(self._options.settings)
        return PrepareSources(
            urls,
            settings,
            self._places(),
            written - read,
            replace=self._options.replace,
            frames=self._options.frames,
        )

    def _places(self) -> dict[str, list[Place]]:
        """By source, in an order in which no two runs can wait for each other."""
        places = defaultdict(list)
        for output in self._outputs.values():
            if output.table.source and not self._options.dry_run:
                places[output.table.source].append(output.place)
        return dict(sorted(places.items()))

    def _build_all(self) -> bool:
        for source in self._places():
            self._sources.target(source)  # Opening it claims its places.
        for done, outcome in enumerate(self.report.datasets):
            if self._options.progress:
                self._options.progress(done, len(self._datasets))
            try:
                self._build(self._datasets[outcome.name], outcome)
            except MeasureError as error:
                outcome.status = Status.FAIL if isinstance(error, StepCheckFailed) else Status.ERROR
                outcome.error = self._explained(error)
            if outcome.error:
                return False
        return True

    def _build(self, dataset: Dataset, outcome: Outcome) -> None:
        params = self._params_for(dataset)
        rows = StepRunner(
            dataset, self._sources, self._options, params, outcome, self._policy
        ).rows()
        self._sources.built[dataset.name], self._fitted[dataset.name] = rows, params.fitted
        outcome.columns = self._policy.shown_names(Table(dataset.name), rows.names)
        output = self._outputs.get(dataset.name)
        if not self._options.dry_run:
            self._store(dataset, rows, output, outcome)
        elif output or not self._uses[dataset.name]:
            about = f" -> {outcome.kind} {outcome.output}" if output else ""
            title = printable(f"-- {dataset.name}{about}")
            self.report.statements.append(f"{title}\n{outputs.dry_run_sql(rows, output)}")
        for ctes in self._sources.cte_builders():
            outcome.warnings += dict.fromkeys(ctes.warnings)
            ctes.warnings.clear()
        for texts in (outcome.warnings, outcome.notes):
            texts[:] = map(self._policy.without_names, texts)
        outcome.status = Status.WARN if outcome.warnings else Status.PASS
        self._sources.check_files()
        if not self._options.dry_run:
            self._test(dataset, outcome)

    def _params_for(self, dataset: Dataset) -> FittedParams:
        if self._given is not None:
            return FittedParams(self._given.get(dataset.like or dataset.name, {}))
        return FittedParams(self._fitted[dataset.like] if dataset.like else None)

    def _store(
        self, dataset: Dataset, rows: Cte, output: DatasetOutput | None, outcome: Outcome
    ) -> None:
        """Rows that are read more than once are computed once: in their draft, or else held."""
        sources, source = self._sources, output and output.table.source
        readers = self._uses[dataset.name] + bool(self._checks(dataset))
        is_drafted_here = outcome.kind == "table" and sources.ctes(source) is rows.ctes
        if readers + (output is not None) > 1 and not is_drafted_here:
            rows.ctes.materialize(rows.alias)
        if output is None:
            return
        if source is None:
            here = (
                rows if rows.builder.writes_files else sources.transferred(rows, sources.ctes(None))
            )
            outcome.rows = outputs.draft_file(here, output, self._files)
        elif output.is_view:
            outputs.draft_view(rows, output, sources.target(source))
        else:
            there, target = sources.transferred(rows, sources.ctes(source)), sources.target(source)
            outcome.rows = outputs.draft_table(there, output, target, is_read_again=readers > 0)
        if outcome.rows == 0:
            outcome.warnings.append("it has no rows")

    def _checks(self, dataset: Dataset) -> list[Check]:
        return [check for check in self._suite.checks if check.table.name == dataset.name]

    def _test(self, dataset: Dataset, outcome: Outcome) -> None:
        results, before = self._suite.results, len(self._suite.results)
        if checks := self._checks(dataset):
            self._suite.measure_some(checks, self._sources, self.shared)
        statuses = [result.status for result in results[before:]]
        outcome.status = Status.gravest([outcome.status, *statuses])
        stopping = (Status.ERROR, Status.FAIL, *([Status.WARN] if self._options.strict else []))
        if outcome.status in stopping:
            is_warned = outcome.status is Status.WARN
            outcome.error = (
                "With --strict, a warning stops it." if is_warned else "Its tests did not pass."
            )

    def _publish(self) -> None:
        """Every swap is made before any is committed, as a swap is what may be refused."""
        targets = list(dict.fromkeys(map(self._sources.target, self._places())))
        if save := self._options.save:
            earlier = read_params(save) if self._options.select and save.exists() else {}
            with self._files.writing(save) as draft:
                draft.write(params_json(earlier | self._fitted))
        # A swap that commits by itself is put off, so that no stop can part it from the others.
        targets.sort(key=lambda target: target.writer.is_transactional)
        is_alone = len(targets) == 1 and not self._paths
        for target in targets:
            if target.writer.is_transactional or is_alone:
                target.swap()

        def commit() -> None:
            for target in targets:
                target.commit()

        self._files.commit(first=commit)
        for outcome in self.report.datasets:
            outcome.published = outcome.output is not None

    def _explained(self, error: MeasureError) -> str:
        hide = self._file.reader.variables.secrets.hide
        redacted = hide(self._policy.without_names(error.discreet))
        shown = redacted if self._is_masked else hide(str(error))
        self.report.redactions[shown] = redacted
        return shown
