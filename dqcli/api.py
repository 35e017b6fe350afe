"""The commands as Python functions."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from os import PathLike, fspath
from pathlib import Path

from dqcli import runner
from dqcli.model.results import Report
from dqcli.model.settings import Settings, Size
from dqcli.model.values import Duration, parse_instant, utc
from dqcli.runner.options import Options

FilePath = str | PathLike[str]


def run(
    *files: FilePath,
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
) -> Report:
    """Measure and judge the tests in task files, as `dq run` does.

    Results are recorded, and alerts sent, only when a `store` is given. A mistake in a file raises
    SpecError; a test that fails or cannot be measured is in the report.
    """
    options = Options(
        tag=tag,
        batch=batch,
        select=(select,) if isinstance(select, str) else tuple(select),
        variables=dict(variables or {}),
        now=parse_instant(now) if isinstance(now, str) else utc(now or datetime.now(UTC)),
        store=None if store is None else fspath(store),
        records=store is not None,
        notifies=store is not None,
        due=due,
        failures=None if failures is None else Path(failures),
        settings=Settings(
            Size.parse(memory) if memory else None, Duration.parse(timeout) if timeout else None
        ),
    )
    return runner.run([Path(file) for file in files or ["tasks.yaml"]], options)
