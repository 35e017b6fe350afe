"""Runs checks that come from no file, on frames that the caller holds."""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from dqcli.checks.check import Check
from dqcli.commands.run.command import record_all
from dqcli.commands.run.options import RunOptions
from dqcli.commands.run.policy_builder import finish_masking
from dqcli.commands.run.result_builder import ResultBuilder
from dqcli.commands.run.schedule import series_of_check
from dqcli.config.store_location import find_store
from dqcli.config.variables import Variables
from dqcli.execution.jobs import Job
from dqcli.execution.measure import measure
from dqcli.io.sources.open_sources import Sources
from dqcli.masking.masks import DeclaredMasks
from dqcli.masking.policy import MaskingPolicy
from dqcli.model.results import Report
from dqcli.model.secrets import Secrets
from dqcli.store.recording import Recording
from dqcli.store.time_limit import set_store_timeout, store_time_limit


@store_time_limit()
def run_checks(checks: Sequence[Check], policy: MaskingPolicy, options: RunOptions) -> Report:
    """Measure, judge and record the checks. Errors go in the report, and no log is written."""
    started, secrets = time.monotonic(), Secrets()
    set_store_timeout(options.settings.timeout)
    jobs = [Job(replace(check, now=options.now, has_history=options.records)) for check in checks]
    with Sources(dict[str, str]().__getitem__, options.settings, options.frames) as sources:
        measure(jobs, sources, options.now, on_frames=True)
        results = [
            r for job in jobs for r in ResultBuilder(job, options, policy, secrets).results()
        ]
    report = Report(run_id=options.run_id, results=results, statements=sources.statements)
    if options.records:
        series = {series_of_check(check) for check in checks}
        recording = Recording(batch=options.batch, results=results, series=series)
        recording.masks += {DeclaredMasks(c.suite, "", tuple(policy.masks)) for c in checks}
        record_all({find_store(options.store, None, Variables({})): recording}, report)
    finish_masking(report, policy, secrets)
    report.seconds = time.monotonic() - started
    return report
