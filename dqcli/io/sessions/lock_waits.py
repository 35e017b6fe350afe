"""Waiting for a locked table, while holding no lock."""

import time
from collections.abc import Callable
from typing import TypeVar

from dqcli.model.errors import TableBusy
from dqcli.model.values import duration_text

T = TypeVar("T")

_LONGEST_PAUSE = 1.0


class LockWait:
    """The time spent on one lock, from when it was first met. `limit` is in seconds."""

    def __init__(self, limit: float | None) -> None:
        self._limit = limit
        self._since = time.monotonic()

    @property
    def is_over(self) -> bool:
        return self._limit is not None and self._elapsed >= self._limit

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


def when_unlocked(attempt: Callable[[], T], limit: float | None) -> T:
    """Call `attempt` until no lock is in its way, for up to `limit` seconds."""
    wait = LockWait(limit)
    while True:
        try:
            return attempt()
        except TableBusy:
            if wait.is_over:
                raise wait.error() from None
        wait.pause()
