"""Limits how long a command waits for its store, across all the calls that it makes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from math import ceil

from dqcli.model.errors import StoreError
from dqcli.sql.dialects.base import CANCEL_SECONDS, CONNECT_SECONDS, LOCK_WAIT_SECONDS

# For a command with no time-out. No statement on a store comes near it.
SILENCE_SECONDS = 120
# A store that kept a command waiting in vain is left alone for this long.
_BACK_OFF_SECONDS = 30


class TimeLimit:
    """The seconds to wait for a lock and for an answer, which a command spends only once."""

    def __init__(self) -> None:
        self.timeout: float | None = None
        # By location: the error that ended a long wait, and until when it is repeated.
        self._failures: dict[str, tuple[StoreError, float]] = {}

    @property
    def for_lock(self) -> float:
        return min(self.timeout or LOCK_WAIT_SECONDS, LOCK_WAIT_SECONDS)

    @property
    def for_connect(self) -> int:
        """In whole seconds, of which libpq takes no fewer than two."""
        return max(2, min(ceil(self.timeout or CONNECT_SECONDS), CONNECT_SECONDS))

    @property
    def for_answer(self) -> float:
        return self.timeout + CANCEL_SECONDS if self.timeout else SILENCE_SECONDS

    @contextmanager
    def failing_fast(self, location: str) -> Iterator[None]:
        """Use a store, or repeat its error at once if it has just failed after a long wait."""
        started = time.monotonic()
        last_error, until = self._failures.get(location, (None, started))
        if last_error and started < until:
            raise last_error
        try:
            yield
        except StoreError as error:
            if time.monotonic() - started >= min(self.for_lock, CONNECT_SECONDS):
                self._failures[location] = error, time.monotonic() + _BACK_OFF_SECONDS
            raise


_current: ContextVar[TimeLimit | None] = ContextVar("time_limit", default=None)


def current_limit() -> TimeLimit:
    return _current.get() or TimeLimit()


@contextmanager
def store_time_limit() -> Iterator[None]:
    """Give all stores that the block opens one limit. Blocks may nest, and it decorates too."""
    token = _current.set(current_limit())
    try:
        yield
    finally:
        _current.reset(token)


def set_store_timeout(timeout: timedelta | None) -> None:
    """Hold the enclosing `store_time_limit` to a time-out, or to the longest of several."""
    if timeout:
        limit = current_limit()
        limit.timeout = max(limit.timeout or 0, timeout.total_seconds())
