"""The entry point of `dq clean`: reads the spec, cleans, records the results and alerts."""

import re
import time
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from dqcli.commands.clean.job import summary
from dqcli.commands.clean.job.cleaner import Cleaner
from dqcli.commands.clean.job.context import open_context
from dqcli.commands.clean.job.drop_folder import DropFolder
from dqcli.commands.clean.job.options import CleanOptions
from dqcli.commands.clean.spec.file import CleanSpec
from dqcli.commands.clean.spec.locations import (
    JobLocations,
    check_overlap,
    locations_of,
    writes_elsewhere,
)
from dqcli.commands.clean.spec.plan_file import read_plan
from dqcli.commands.run.command import record_all, unused_frames
from dqcli.commands.run.log import append_to_log
from dqcli.commands.run.options import new_run_id
from dqcli.commands.run.policy_builder import (
    finish_masking,
    inspect_inputs,
    load_policy,
    store_with_masks,
)
from dqcli.config.store_location import find_store
from dqcli.config.variables import Variables
from dqcli.io.sources.input_files import access_of_tables
from dqcli.model.clean_report import Cleaning, CleanReport
from dqcli.model.errors import MeasureError, SpecError, as_measure_error
from dqcli.model.results import Report, Status
from dqcli.store.recording import Recording
from dqcli.store.rows import Series
from dqcli.store.time_limit import set_store_timeout, store_time_limit


@store_time_limit()
def clean(path: Path, options: CleanOptions) -> CleanReport:
    """Run a spec. A mistake in it raises SpecError; any other failure is in the report."""
    started = time.monotonic()
    if options.undo and (options.apply or options.dry_run):
        raise SpecError("--undo cannot be combined with --apply or --dry-run.")
    command = _CleanCommand(path, replace(options, in_place=True) if options.undo else options)
    if options.undo:
        command.undo()
    elif command.locations.is_drop_folder:
        command.clean_new_files()
    else:
        command.clean(command.locations, options)
    command.finish_masking()
    command.report.seconds = time.monotonic() - started
    if not options.dry_run:
        command.record()
        command.notify()
    return command.report


class _CleanCommand:
    """One invocation of `dq clean`. Creating it reads and validates the spec."""

    def __init__(self, path: Path, options: CleanOptions) -> None:
        self._options = options
        variables = Variables(options.variables).with_batch_and_tag(
            batch=options.batch, tag=options.tag
        )
        self._secrets = variables.secrets
        self._spec = spec = CleanSpec(path, variables, options.frames)
        set_store_timeout(spec.settings(options.settings).timeout)
        self.locations = locations_of(spec, in_place=options.in_place, replayed=options.apply)
        for table in (spec.input, spec.output, *spec.lookup_tables()):
            if table and table.source:
                spec.source_url(table.source)  # A mistake in a URL stops the command here.
        self._plan = read_plan(options.apply) if options.apply else None
        self._store = find_store(options.store, spec, variables) if options.records else None
        self._recipients = spec.recipients(dry_run=options.dry_run) if options.notifies else {}
        self._masks = spec.masks()
        self._policy = load_policy({store_with_masks(spec, options): [self._masks]})
        self.report = CleanReport(
            run_id=options.run_id,
            is_dry_run=options.dry_run,
            is_drop_folder=self.locations.is_drop_folder,
            notes=unused_frames(options, [spec]),
        )
        if options.in_place and not options.undo and writes_elsewhere(spec):
            self.report.notes.append(f"With --in-place, {spec.output} is not written.")

    def clean(
        self, locations: JobLocations, options: CleanOptions, marker: Path | None = None
    ) -> None:
        """Clean one input. `marker` is the file that records a dropped file as done."""
        cleaning = Cleaning(input=str(locations.input), output=str(locations.output))
        inputs = [locations.input, *self._spec.lookup_tables()]
        is_masked = inspect_inputs(self._policy, inputs, self._spec, options)
        is_masked |= bool(self._policy.on(locations.output))
        if locations.output != locations.input:
            named = (mask for mask in self._policy.on(locations.input) if not mask.known)
            self._policy.add_copy(locations.output, named)
        self.report.access &= access_of_tables(inputs, self._spec.source_url)
        try:
            with (
                as_measure_error(),
                open_context(self._spec, locations, options, marker) as context,
            ):
                if marker and marker.exists():
                    return  # Another run cleaned it while this one waited.
                cleaner = Cleaner(context, self._plan, self._policy)
                cleaner.clean(cleaning)
                self.report.notes += [self._redact(note, is_masked) for note in cleaner.notes]
                self.report.statements += context.statements
                if cleaning.written:
                    context.commit(marker)
                self.report.table = cleaner.frame
        except MeasureError as error:
            redacted = self._secrets.hide(self._policy.without_names(error.redacted))
            message = redacted if is_masked else self._secrets.hide(str(error))
            failed = summary.new_result(cleaning, self._spec, options)
            failed.status, failed.error, failed.redacted_error = Status.ERROR, message, redacted
            cleaning = Cleaning(input=cleaning.input, output=cleaning.output, results=[failed])
        self.report.cleanings.append(cleaning)

    def clean_new_files(self) -> None:
        """Clean each new file of a drop folder, as a batch of its own."""
        folder = DropFolder(self._spec)
        for path, marker in folder.new_files():
            locations = self.locations.for_file(path)
            batch = " ".join(filter(None, [self._options.batch, str(locations.input)]))
            try:
                check_overlap(self._spec, locations, replayed=self._options.apply)
                options = replace(self._options, batch=batch, run_id=new_run_id())
                self.clean(locations, options, marker)
            except SpecError as mistake:
                if not self.report.cleanings:
                    raise
                self.report.mistake = str(mistake)
                break
        self.report.notes += folder.notes

    def _redact(self, note: str, is_masked: bool) -> str:
        """Hide secrets in a note, and a custom operator's error text if columns are masked."""
        if is_masked:
            note = self._policy.without_names(note)
            note = re.sub(r"(?s)( raised \w+): .*(\. [^.]+\.)$", r"\1\2", note)
        return self._secrets.hide(note)

    def finish_masking(self) -> None:
        finish_masking(self.report, self._policy, self._secrets)

    def undo(self) -> None:
        locations = replace(self.locations, reports={})
        with open_context(self._spec, locations, self._options) as context:
            context.undo()
        self.report.undone = str(locations.input)

    def record(self) -> None:
        report, now = self.report, self._options.now
        if self._store is None or not report.cleanings:
            return
        for results in (cleaning.results for cleaning in report.cleanings):
            series = {Series(r.suite, r.id, r.tag) for r in results}
            recording = Recording(batch=results[0].batch, results=results, series=series)
            recording.masks, recording.policy = [self._masks], self._policy
            if not report.problems:
                record_all({self._store: recording}, report)
        logged = Report(
            run_id=report.run_id,
            results=report.results,
            seconds=report.seconds,
            statements=report.statements,
            problems=report.problems,
            access=report.access,
        )
        with suppress(OSError):
            append_to_log(logged, now, [Path(), self._spec.folder])

    def notify(self) -> None:
        if any(self._recipients.values()):
            from dqcli.alerts.delivery import Audience, send_alerts
            from dqcli.alerts.events import events_of_results

            events = events_of_results(self.report.results)
            audience = Audience(self._spec.suite, self._store, self._recipients, events)
            send_alerts("dq clean", [audience], self.report, self._options.batch, self._options.now)
