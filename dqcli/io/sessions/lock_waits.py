"""Waiting for a locked table, while holding no lock."""

import time
from collections.abc import Callable
from typing import TypeVar

from dqcli.model.errors import TableBusy
from dqcli.model.values import duration_text
from dqcli.sql.timeouts import GRACE_SECONDS

T = TypeVar("T")

_LONGEST_PAUSE = 1.0


class LockWait:
    """The time spent on one lock, from when it was first met. `limit` is in seconds.

    If an earlier lock has `spent` the limit, this one is waited for only briefly.
    """

    def __init__(self, limit: float | None, *, spent: bool = False) -> None:
        self._limit = limit
        self._seconds = min(limit, GRACE_SECONDS) if limit and spent else limit
        self._since = time.monotonic()

    @property
    def is_over(self) -> bool:
        return self._seconds is not None and self._elapsed >= self._seconds

    def pause(self) -> None:
        """Sleep before the next try: hardly at first, and longer once the lock proves to last."""
        time.sleep(min(_LONGEST_PAUSE, self._elapsed / 20))

    def error(self) -> TableBusy:
        limit = duration_text(self._limit or 0)
        return TableBusy(
            f"A table that it reads was still locked at the timeout of {limit}. "
            "Run again once the writer is done, or raise 'timeout'."
        )

    @property
    def _elapsed(self) -> float:
        return time.monotonic() - self._since


def when_unlocked(attempt: Callable[[], T], wait: LockWait) -> T:
    """Call `attempt` until no lock is in its way, or the wait is over."""
    while True:
        try:
            return attempt()
        except TableBusy:
            if wait.is_over:
                raise wait.error() from None
        wait.pause()
