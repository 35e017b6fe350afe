"""The commands as Python functions."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from dqcli import runner
from dqcli.compare import Options as CompareOptions
from dqcli.compare import compare as compare_tags
from dqcli.model.errors import SpecError
from dqcli.model.settings import Settings, Size
from dqcli.model.values import Duration, current_time, parse_instant, utc
from dqcli.report.library import RunReport, TagsReport
from dqcli.runner.options import Options

FilePath = str | PathLike[str]


def run(
    *files: FilePath,
    tables: Mapping[str, Any] | None = None,
    tag: str | None = None,
    batch: str | None = None,
    select: str | Sequence[str] = (),
    variables: Mapping[str, str] | None = None,
    now: datetime | str | None = None,
    store: FilePath | None = None,
    due: bool = False,
    failures: FilePath | None = None,
    timeout: str | None = None,
    memory: str | None = None,
) -> RunReport:
    """Measure and judge the tests in task files, as `dq run` does.

    `tables` are frames, which stand in for the tables or files of those names.
    Results are recorded, and alerts sent, only when a `store` is given. A mistake in a file raises
    SpecError; a test that fails or cannot be measured is in the report.
    """
    options = Options(
        tag=tag,
        batch=batch,
        select=_patterns(select),
        variables=dict(variables or {}),
        frames=_frames(tables),
        now=_instant(now),
        store=None if store is None else fspath(store),
        records=store is not None,
        notifies=store is not None,
        due=due,
        failures=None if failures is None else Path(failures),
        settings=Settings(
            Size.parse(memory) if memory else None, Duration.parse(timeout) if timeout else None
        ),
    )
    return RunReport.of(runner.run([Path(file) for file in files or ["tasks.yaml"]], options))


def compare(
    before: str,
    after: str,
    *,
    store: FilePath | None = None,
    tasks: FilePath | None = None,
    batch: str | None = None,
    suite: str | None = None,
    select: str | Sequence[str] = (),
    variables: Mapping[str, str] | None = None,
    now: datetime | str | None = None,
    notify: bool = False,
) -> TagsReport:
    """Hold two tags' recorded results to their agreements, as `dq compare` does.

    Alerts are sent only with `notify`. Having no agreement for the two tags raises SpecError.
    """
    options = CompareOptions(
        tasks=None if tasks is None else Path(tasks),
        store=None if store is None else fspath(store),
        suite=suite,
        batch=batch,
        select=_patterns(select),
        variables=dict(variables or {}),
        now=_instant(now),
        notifies=notify,
    )
    report = compare_tags(before, after, options)
    if report.mistake:
        raise SpecError(report.mistake)
    return TagsReport.of(report)


def _frames(tables: Mapping[str, Any] | None) -> dict[str, Any]:
    if tables is None:
        return {}
    if not isinstance(tables, Mapping):
        raise SpecError('Give the tables by name, such as tables={"claims": frame}.')
    from dqcli.engine.frames.frame import frame_of

    return {name: frame_of(table) for name, table in tables.items()}


def _patterns(select: str | Sequence[str]) -> tuple[str, ...]:
    return (select,) if isinstance(select, str) else tuple(select)


def _instant(now: datetime | str | None) -> datetime:
    return parse_instant(now) if isinstance(now, str) else utc(now or current_time())
