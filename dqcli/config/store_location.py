"""Finds the store that a command uses."""

import os
import re
from pathlib import Path

from dqcli.config.paths import resolve_path
from dqcli.config.project import DEFAULT_TASKS, Project
from dqcli.config.variables import Variables
from dqcli.model.errors import MeasureError, SpecError
from dqcli.sql.connect import is_known_url

DEFAULT_STORE = ".dq/metrics.sqlite"

_NO_PATH = re.compile(
    r"""(?ix)
    ^\W*\w[\w+]+:[/\\] | :[^/\\:]*@ | ^[^/\\]{2,}:.*@    # A URL that lost a slash, or its scheme.
    | ^\W*(postgres(ql)?|mysql|mariadb|sqlite|duckdb|jdbc)(\+\w+)?(:|;/|//)
    | (^['\"]?|[\s;])(host|hostaddr|port|dbname|database|user|uid|service|server|dsn|driver)\s*=
    | ^data\ source\s*= | (password|pwd)\s*=          # libpq's and ODBC's settings.
    """
)


def find_store(given: str | None, project: Project | None, variables: Variables) -> str:
    """Find the store: from the option, `DQ_STORE`, the file or `./tasks.yaml`, or the default."""
    if named := given or os.environ.get("DQ_STORE"):
        variables.secrets.add_from_url(named)
        return _store_at(named, Path.cwd())
    if project is None and DEFAULT_TASKS.exists():
        project = Project(DEFAULT_TASKS, variables)
    if project is not None and (named := project.setting("store")):
        return _store_at(named, project.folder)
    return resolve_path(DEFAULT_STORE, Path.cwd())


def _store_at(named: str, folder: Path) -> str:
    """Refuse a mistyped URL or a connection string, which would become a file of that name."""
    try:
        is_valid = is_known_url(named) if "://" in named else not _NO_PATH.search(named)
    except MeasureError as error:
        raise SpecError(f"The store has a mistake. {error}") from None
    if not is_valid:
        raise SpecError(
            "The store is neither a path nor a URL. Write it like .dq/metrics.sqlite "
            "or postgresql://user:${PASSWORD}@host/database."
        )
    return resolve_path(named, folder)
