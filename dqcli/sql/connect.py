"""Parses database URLs, creates engines, and turns drivers' errors into dq's messages."""

import logging
import os
import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes

import sqlalchemy as sa
from sqlalchemy.sql.compiler import NO_LINTING

from dqcli.model.errors import MeasureError, OutOfMemory
from dqcli.sql.dialects.base import Dialect
from dqcli.sql.dialects.registry import DIALECTS, dialect_named

_SCHEME_ALIASES = {"postgres": "postgresql", "clickhouse": "clickhousedb"}
# The packages whose names are not their modules'.
_PACKAGES = {
    "MySQLdb": "mysqlclient",
    "clickhouse_connect": "clickhouse-connect",
    "mysql": "mysql-connector-python",
    "psycopg2": "psycopg2-binary",
}
# The execution option under which an engine keeps the names of the user's parameters.
_PARAMETERS = "dq_parameters"
_FILE_URL = re.compile(r"(sqlite|duckdb)[\w+]*:///([^?]*).*", re.DOTALL)
# SQLAlchemy would take the rest of such a password for the host, and an error would show it.
_BARE_AT_SIGN = re.compile(r"://[^:/]*:[^@]*@(?:[^=]*|[^?]*)@")
# Complaints about a statement's own text, which an engine makes before it reads any data.
_ABOUT_THE_SQL = re.compile(
    r"(Binder|Parser|Catalog) Error|no such \w+:|near \".*\": syntax error|syntax error at"
    r"|(column|function|operator|relation) .*does not exist|permission denied"
    r"|Unknown (column|expression|function|table)|You have an error in your SQL|Syntax error"
    r"|\[(UNRESOLVED_\w+|PARSE_SYNTAX_ERROR)"
    r"|Column '.*' cannot be resolved|Function '.*' not registered|mismatched input|Access Denied"
)
_OUT_OF_CONNECTIONS = re.compile(r"(?i)too many (connections|clients)|max_user_connections")
_NULL_HANDLER = logging.NullHandler()
_ECHO = re.compile(
    r"\n\s*(?:LINE \d+:|Candidate (?:bindings|functions)|== SQL|\tat )|,? [Ii]n scope | SQLSTATE: "
)


def parse_url(text: str) -> sa.URL:
    """Parse a SQLAlchemy URL. Any other text is the path of a SQLite file."""
    if "://" not in text:
        return sa.URL.create("sqlite", database=text)
    # SQLAlchemy's versions disagree on whether a path is escaped.
    if found := _FILE_URL.fullmatch(text):
        return sa.URL.create(found[1], database=os.fsdecode(unquote_to_bytes(found[2])))
    if _BARE_AT_SIGN.search(text):
        raise MeasureError(
            "The URL's password has an '@'. Write it as %40, or pass the password as ${PASSWORD}."
        )
    try:
        scheme, _, rest = text.partition("://")
        return sa.make_url(f"{_SCHEME_ALIASES.get(scheme, scheme)}://{rest}")
    except (sa.exc.ArgumentError, ValueError):
        raise MeasureError(
            "The URL cannot be read. Write it like postgresql://user:${PASSWORD}@host:5432/database."
        ) from None


def is_known_url(text: str) -> bool:
    """Tell whether a URL names a known engine. Raise MeasureError if it is malformed."""
    url = parse_url(text)
    try:
        return url.get_backend_name() in DIALECTS or bool(url.get_dialect())
    except sa.exc.NoSuchModuleError:
        return False


def dialect_of(url: sa.URL) -> Dialect:
    return dialect_named(url.get_backend_name())


def file_of(url: sa.URL) -> Path | None:
    """Return the database's file, or None for a server."""
    is_file = url.drivername in ("sqlite", "duckdb") and url.database != ":memory:"
    return Path(url.database or "") if is_file else None


def create_engine(
    url: sa.URL, *, read_only: bool, connect_args: Mapping[str, Any] = {}
) -> sa.Engine:
    """Create an engine without connecting. Raise MeasureError if the driver refuses."""
    dialect = dialect_of(url)
    names = [*url.query, *connect_args]
    try:
        url, connect_args = dialect.apply_connect_args(url, connect_args)
        engine = dialect.engine(url, read_only=read_only, connect_args=deepcopy(connect_args))
    except (ImportError, sa.exc.NoSuchModuleError) as error:
        raise _no_driver(error, url, dialect) from None
    except MeasureError:
        raise
    except Exception as error:
        message = driver_message(error).rstrip(".")
        # A driver that cannot convert a value quotes it, without its name.
        blamed = [name for name, value in url.query.items() if f"'{value}'" in message]
        remedy = _parameter_remedy(error, blamed or names) or "Check its URL and its credentials."
        raise MeasureError(f"The driver for '{url.drivername}' says: {message}. {remedy}") from None
    engine.update_execution_options(**{_PARAMETERS: names})
    # It would print a traceback where a signal lands while a connection closes.
    logging.getLogger("sqlalchemy.pool").addHandler(_NULL_HANDLER)
    # SQLAlchemy cannot see the tables in a `QualifiedColumn`, and would warn of a cross join.
    engine.dialect.compiler_linting = NO_LINTING
    return engine


def _no_driver(error: Exception, url: sa.URL, dialect: Dialect) -> MeasureError:
    """Name what is missing: the DB-API module, or else the SQLAlchemy dialect."""
    module = getattr(error, "name", None) or getattr(error.__cause__, "name", None)
    package = module and _PACKAGES.get(module, module)
    if dialect.driver_package and (not package or f"{package}[" in dialect.driver_package):
        package = dialect.driver_package
    remedy = f'Run: pip install "{package}"' if package else "Install its SQLAlchemy dialect."
    if module and not isinstance(error.__cause__ or error, ModuleNotFoundError):
        return MeasureError(
            f"The driver for '{url.drivername}' cannot load: {driver_message(error)}"
        )
    lacking = f": there is no module '{module}'" if module else ""
    return MeasureError(f"No driver for '{url.drivername}' is installed{lacking}. {remedy}")


def connection_refusal(error: BaseException, engine: sa.Engine) -> str:
    """Return what a driver said on failing to connect, and the remedy."""
    remedy = _parameter_remedy(error, engine.get_execution_options().get(_PARAMETERS, ()))
    return f"{driver_message(error)} {remedy or 'Check its URL, and that the server is up.'}"


def _parameter_remedy(error: BaseException, names: Sequence[str]) -> str | None:
    """Name the connection parameters that the error quotes, or all if a value is malformed."""
    message = driver_message(error)
    blamed = [name for name in names if re.search(rf"""['"]{re.escape(name)}['"]""", message)]
    # A plain word such as "timeout" may be in any message.
    unquoted = (name for name in names if "_" in name or f"invalid {name} " in message)
    blamed = blamed or [name for name in unquoted if name in message]
    if not blamed and isinstance(
        error, (TypeError, ValueError, AttributeError, sa.exc.ArgumentError)
    ):
        blamed = list(names)
    listed = " or ".join(f"'{name}'" for name in blamed)
    return f"Correct or remove {listed} in the URL or 'connect_args'." if blamed else None


def driver_message(error: BaseException) -> str:
    """Return a driver's message on one line, without its echo of the statement."""
    error = getattr(error, "orig", None) or error
    match error.args:
        case (int(), str(text)):
            pass
        case (response,) if hasattr(response, "status"):  # Thrift's, with a stack trace.
            text = str(response.status.errorMessage).rpartition("Exception: ")[2]
        case ({"message": str(text)}, *_):  # Trino's. Its line numbers are not the user's.
            text = re.sub(r"^line \d+:\d+: ", "", text)
        case _:
            text = str(error).rpartition("DB::Exception: ")[2]
    text = _ECHO.split(text)[0]
    return " ".join(text.split())[:500] or type(error).__name__


def is_out_of_connections(error: BaseException) -> bool:
    """Tell whether a server is at its limit, in which a closing connection may still count."""
    return _OUT_OF_CONNECTIONS.search(driver_message(error)) is not None


def query_error(error: BaseException) -> MeasureError:
    """Convert a driver's error. Under a mask, a message that may quote data is withheld."""
    message = driver_message(error)
    if message == "string or blob too big":
        return MeasureError(
            "The column has a number with more digits than SQLite can compute with. "
            "Test it with the method 'text', or in another engine."
        )
    if message.startswith("Out of Memory"):
        return OutOfMemory(
            "The query ran out of memory. Raise --memory, or free temporary disk space."
        )
    if _ABOUT_THE_SQL.match(message):
        return MeasureError(message)
    kind = type(getattr(error, "orig", error)).__name__
    withheld = f"The query failed ({kind}). The message is withheld, as it may quote the data."
    return MeasureError(message, redacted=withheld)
