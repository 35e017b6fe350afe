"""The errors that users see. Each message names the cause and, where there is one, the remedy."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

_LOGIN = re.compile(r"(\w\w:/[^:@\s]{0,200}:)(?!\$\{).{1,500}@")


class Position(NamedTuple):
    """A place in a YAML file."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class DqError(Exception):
    """The base of all errors that `dq` raises on purpose."""


class SpecError(DqError):
    """A mistake in the command or a YAML file, found before anything ran."""

    def __init__(self, message: str, position: Position | None = None) -> None:
        # The message may quote a misplaced URL, so hide its password.
        message = _LOGIN.sub(r"\1***@", message)
        super().__init__(f"{position}: {message}" if position else message)
        self.position = position


class MeasureError(DqError):
    """Something could not be read or measured.

    `redacted` is the message without any text taken from the data, for tables with masked columns.
    """

    def __init__(self, message: str, *, redacted: str | None = None) -> None:
        super().__init__(message)
        self.redacted = redacted or message


class Unreachable(MeasureError):
    """The source or table cannot be reached, so retrying with fewer tests would not help."""


class ConnectionLost(Unreachable):
    """The connection was lost during a query."""


class TableBusy(Unreachable):
    """A writer holds a table, or has just replaced it. A new transaction may read it."""

    def __init__(
        self, message: str = "A table is locked. Run again once the writer is done."
    ) -> None:
        super().__init__(message)


class TimedOut(MeasureError):
    """A query was cancelled at the time-out. It is not sent again."""


class OutOfMemory(MeasureError):
    """A query needed more memory than it may use."""


class Declined(DqError):
    """A strategy found midway that it cannot measure a scan. The next one that applies does it."""


class RowsHidden(MeasureError):
    """A row policy would have filtered the query."""


class Cancelled(BaseException):
    """The command was stopped. As a BaseException, it passes the handlers of single tests."""


class StoreError(DqError):
    """The metrics store could not be read or written."""


class DataQualityError(DqError):
    """A report holds a failure, or a test that could not be measured."""

    def __init__(self, message: str, report: Any = None) -> None:
        super().__init__(message)
        self.report = report


class DataQualityWarning(UserWarning):
    """An assertion at the level `warning` was broken."""

    def __init__(self, message: str, report: Any = None) -> None:
        super().__init__(message)
        self.report = report


def unexpected_error_text(error: Exception) -> str:
    """Describe an unexpected exception without its message, which may hold a secret."""
    if os.environ.get("DQ_DEBUG"):
        raise error
    cause = error.strerror if isinstance(error, OSError) else type(error).__name__
    return f"dq could not go on ({cause}). Set DQ_DEBUG=1 to see where."


@contextmanager
def as_measure_error() -> Iterator[None]:
    """Convert unexpected exceptions to MeasureError, so that the other tests still run."""
    try:
        yield
    except DqError:
        raise
    except Exception as error:
        raise MeasureError(unexpected_error_text(error)) from None


def inexact_error(what: str, remedy: str) -> MeasureError:
    """Make the error for an operation that an engine cannot do exactly."""
    return MeasureError(f"This engine cannot {what} exactly. {remedy}")


def suggestion(word: str, known: Iterable[str], *, most: int = 20) -> str:
    """Return the end of an error message: "Did you mean", or else the known words."""
    from difflib import get_close_matches

    by_folded = {name.casefold(): name for name in known}
    if near := get_close_matches(word.casefold(), by_folded, n=1):
        return f" Did you mean '{by_folded[near[0]]}'?"
    names = list(by_folded.values())
    more = ", ..." if len(names) > most else "."
    return f" Choose from: {', '.join(names[:most])}{more}" if names else ""
