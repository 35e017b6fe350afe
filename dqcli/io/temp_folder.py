"""A private temporary folder, which the next process removes if this one is killed."""

import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

_PREFIX = "dq-scratch-"


class TempFolder:
    """A folder that is locked while in use. The system releases the lock when the process ends."""

    def __init__(self) -> None:
        self._lock: int | None = None
        for abandoned in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
            if (lock := _locked(abandoned)) is not None:
                shutil.rmtree(abandoned, ignore_errors=True)
                os.close(lock)
        # It takes its name once it is locked, so that no other process finds it unguarded.
        self.path = Path(tempfile.mkdtemp(prefix="dq-"))
        if (lock := _locked(self.path)) is not None:
            self._lock = lock
            self.path = self.path.rename(self.path.with_name(_PREFIX + self.path.name[3:]))

    def cleanup(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None


def _locked(folder: Path) -> int | None:
    """Lock a folder. Return None if it is in use or another user's, or there are no locks."""
    if sys.platform == "win32":
        return None
    import fcntl

    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY | os.O_NOFOLLOW | os.O_DIRECTORY)
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return descriptor
        os.close(descriptor)
    return None
