"""The commands as Python functions: `dqcli.run`, `compare`, `clean` and `prepare`."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from dqcli.commands.compare.command import CompareOptions
from dqcli.commands.compare.command import compare as compare_tags
from dqcli.commands.run.command import run as run_tasks
from dqcli.commands.run.options import RunOptions, parse_option
from dqcli.model.errors import SpecError
from dqcli.model.settings import ByteSize, Settings
from dqcli.model.values import Duration, current_time, parse_instant, parse_name
from dqcli.report.python_reports import (
    PrintableClean,
    PrintableCompare,
    PrintablePrepare,
    PrintableRun,
)

FilePath = str | PathLike[str]


def run(
    *files: FilePath,
    tables: Mapping[str, Any] | None = None,
    tag: str | None = None,
    batch: str | None = None,
    select: str | Sequence[str] = (),
    variables: Mapping[str, object] | None = None,
    now: datetime | str | None = None,
    store: FilePath | None = None,
    due: bool = False,
    accept: bool = False,
    failures: FilePath | None = None,
    timeout: str | None = None,
    memory: str | None = None,
) -> PrintableRun:
    """Measure and judge the tests in task files, as `dq run` does.

    `tables` are frames, which stand in for the tables or files of those names.
    Results are recorded, and alerts sent, only when a `store` is given. A mistake in a file raises
    SpecError; a test that fails or cannot be measured is in the report.
    """
    if not all(isinstance(file, str | PathLike) for file in files):
        raise SpecError('Give paths, and frames by name: run("tasks.yaml", tables={"t": frame}).')
    options = RunOptions(
        select=_patterns(select),
        frames=_frames(tables),
        due=due,
        accept=accept,
        failures=None if failures is None else Path(failures),
        **_shared_options(tag, batch, variables, now, store, memory, timeout),
    )
    return PrintableRun.of(run_tasks([Path(file) for file in files or ["tasks.yaml"]], options))


def compare(
    before: str,
    after: str,
    *,
    store: FilePath | None = None,
    tasks: FilePath | Sequence[FilePath] | None = None,
    batch: str | None = None,
    suite: str | None = None,
    select: str | Sequence[str] = (),
    variables: Mapping[str, object] | None = None,
    now: datetime | str | None = None,
    notify: bool = False,
) -> PrintableCompare:
    """Hold two tags' recorded results to their agreements, as `dq compare` does.

    Alerts are sent only with `notify`. Having no agreement for the two tags raises SpecError.
    """
    files = [tasks] if isinstance(tasks, str | PathLike) else tasks or ()
    options = CompareOptions(
        tasks=tuple(map(Path, files)),
        store=None if store is None else fspath(store),
        suite=suite,
        batch=parse_option("batch", parse_name, batch),
        select=_patterns(select),
        variables=_texts(variables),
        now=parse_option("now", parse_instant, now) or current_time(),
        notifies=notify,
    )
    report = compare_tags(before, after, options)
    if report.mistake:
        raise SpecError(report.mistake)
    return PrintableCompare.of(report)


def clean(
    file: FilePath = "clean.yaml",
    *,
    tables: Mapping[str, Any] | None = None,
    apply: FilePath | None = None,
    in_place: bool = False,
    undo: bool = False,
    replace: bool = False,
    dry_run: bool = False,
    tag: str | None = None,
    batch: str | None = None,
    variables: Mapping[str, object] | None = None,
    now: datetime | str | None = None,
    store: FilePath | None = None,
    timeout: str | None = None,
    memory: str | None = None,
) -> PrintableClean:
    """Repair a spec's input and write the cleaned table, as `dq clean` does.

    Where the input is one of `tables`, the report's `table` is its cleaned copy.
    Results are recorded, and alerts sent, only when a `store` is given. A mistake in the spec
    raises SpecError; a guard that stops the output, or an unreadable input, is in the report.
    """
    from dqcli.commands.clean.job import command
    from dqcli.commands.clean.job.options import CleanOptions

    options = CleanOptions(
        frames=_frames(tables),
        apply=None if apply is None else Path(apply),
        in_place=in_place,
        undo=undo,
        replace=replace,
        dry_run=dry_run,
        **_shared_options(tag, batch, variables, now, store, memory, timeout),
    )
    return PrintableClean.of(command.clean(Path(file), options))


def prepare(
    file: FilePath = "prepare.yaml",
    *,
    tables: Mapping[str, Any] | None = None,
    select: str | Sequence[str] = (),
    save: FilePath | None = None,
    apply: FilePath | None = None,
    replace: bool = False,
    strict: bool = False,
    dry_run: bool = False,
    tag: str | None = None,
    batch: str | None = None,
    variables: Mapping[str, object] | None = None,
    now: datetime | str | None = None,
    store: FilePath | None = None,
    timeout: str | None = None,
    memory: str | None = None,
) -> PrintablePrepare:
    """Build, test and publish a file's data sets, as `dq prepare` does.

    `tables` are frames that data sets may be made from.
    Results are recorded, and alerts sent, only when a `store` is given. A mistake in the file
    raises SpecError; a data set that cannot be built, or fails a test, is in the report.
    """
    from dqcli.commands.prepare.command import prepare
    from dqcli.commands.prepare.options import PrepareOptions

    options = PrepareOptions(
        select=_patterns(select),
        frames=_frames(tables),
        save=None if save is None else Path(save),
        apply=None if apply is None else Path(apply),
        replace=replace,
        strict=strict,
        dry_run=dry_run,
        **_shared_options(tag, batch, variables, now, store, memory, timeout),
    )
    return PrintablePrepare.of(prepare(Path(file), options))


def _frames(tables: Mapping[str, Any] | None) -> dict[str, Any]:
    if tables is None:
        return {}
    if not isinstance(tables, Mapping):
        raise SpecError('Give the tables by name, such as tables={"claims": frame}.')
    from dqcli.io.sources.frames.frame import frame_of

    return {name: frame_of(table) for name, table in tables.items()}


def _patterns(select: str | Sequence[str]) -> tuple[str, ...]:
    return (select,) if isinstance(select, str) else tuple(select)


def _shared_options(
    tag: str | None,
    batch: str | None,
    variables: Mapping[str, object] | None,
    now: datetime | str | None,
    store: FilePath | None,
    memory: str | None,
    timeout: str | None,
) -> dict[str, Any]:
    """Convert the options that the commands share. Without a store, nothing is recorded or sent."""
    return {
        "tag": parse_option("tag", parse_name, tag),
        "batch": parse_option("batch", parse_name, batch),
        "variables": _texts(variables),
        "now": parse_option("now", parse_instant, now) or current_time(),
        "store": None if store is None else fspath(store),
        "records": store is not None,
        "notifies": store is not None,
        "settings": Settings(
            parse_option("memory", ByteSize.parse, memory),
            parse_option("timeout", Duration.parse, timeout),
        ),
    }


def _texts(variables: Mapping[str, object] | None) -> dict[str, str]:
    return {name: str(value) for name, value in (variables or {}).items() if value is not None}
