"""The entry point of `dq prepare`: reads the file, runs the pipeline, records and alerts."""

import time
from pathlib import Path

from msgspec.structs import replace

from dqcli.commands.prepare.config.prepare_file import PrepareFile
from dqcli.commands.prepare.options import PrepareOptions
from dqcli.commands.prepare.pipeline import Pipeline
from dqcli.commands.run.command import log_run, record_all, unused_frames
from dqcli.commands.run.policy_builder import finish_masking
from dqcli.commands.run.suite import Suite
from dqcli.config.filled_variables import filled_variables
from dqcli.config.variables import Variables
from dqcli.model.prepare_report import PrepareReport
from dqcli.model.results import Status
from dqcli.store.time_limit import set_store_timeout, store_time_limit


@store_time_limit()
def prepare(path: Path, options: PrepareOptions) -> PrepareReport:
    """Run a preparation file. A mistake in it raises SpecError; other errors are in the report."""
    started = time.monotonic()
    variables = Variables(options.variables).with_batch_and_tag(
        batch=options.batch, tag=options.tag
    )
    file = PrepareFile(path, variables, options.frames)
    set_store_timeout(file.settings(options.settings).timeout)
    wanted = file.plan(options.select, has_saved_params=options.apply is not None)
    suite = Suite(file, replace(options, select=(), progress=None))
    pipeline = Pipeline(file, wanted, suite, options)
    pipeline.report.notes += unused_frames(options, [file])
    pipeline.run()
    report = pipeline.report
    finish_masking(report, pipeline.shared.policy, variables.secrets)
    if not any(dataset.output for dataset in file.planned.values()):
        report.notes.append("Nothing is stored, as no data set here has an 'output'.")
    if not options.dry_run:
        if report.results:
            pipeline.shared.recording(suite.store).declarations.append(
                file.declaration(options.tag)
            )
        if report.results or any(mask.is_on_copy for mask in pipeline.shared.policy.masks):
            record_all(pipeline.shared.recordings, report)
        _notify(report, suite, options)
    report.seconds = time.monotonic() - started
    if options.records and not options.dry_run:
        log_run(report, options, [suite])
    return report


def _notify(report: PrepareReport, suite: Suite, options: PrepareOptions) -> None:
    if not any(suite.recipients.values()):
        return
    from dqcli.alerts.delivery import Audience, send_alerts
    from dqcli.alerts.events import events_of_results, problems_event

    events = events_of_results(report.results)
    variables = filled_variables(suite.file, [suite.file.root.get("datasets")])
    for outcome in (each for each in report.datasets if each.status is not Status.SKIP):
        is_stopped = outcome.status in (Status.FAIL, Status.ERROR)
        problems = [report.redacted(str(outcome))] if is_stopped else []
        events.append(problems_event(outcome.name, problems, options.batch, options.now, variables))
    audience = Audience(report.suite, suite.store, suite.recipients, events)
    send_alerts("dq prepare", [audience], report, options.batch, options.now)
