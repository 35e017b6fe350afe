"""Detects programs that have a file open for writing.

Such a program goes on writing to the old file after a rename has replaced it, where nobody looks.
"""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_NETWORK_FILE_SYSTEMS = ("nfs", "cifs", "smb")


def has_writer(path: Path) -> bool:
    """Tell whether a program on this machine has the file open for writing."""
    with watching_writers(path) as is_written:
        return is_written()


@contextmanager
def watching_writers(path: Path) -> Iterator[Callable[[], bool]]:
    """Yield a test of whether the file is open for writing, or a program is waiting to open it.

    Linux grants a read lease only on a file that nobody writes, and makes new writers wait until
    the block ends. Where no lease is to be had, the system's list of open files is read once.
    """
    if sys.platform == "linux":
        import fcntl

        with path.open("rb") as file:
            try:
                # The default signal for a waiting writer would end this process.
                fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except OSError as error:
                # A network file system also refuses leases on files that nobody has open.
                is_written = isinstance(error, BlockingIOError) and not _is_on_network(path)
            else:
                yield lambda: fcntl.fcntl(file, fcntl.F_GETLEASE) != fcntl.F_RDLCK
                return
    else:
        is_written = False
    is_written = is_written or _is_listed_as_written(path)
    yield lambda: is_written


def _is_on_network(path: Path) -> bool:
    import psutil

    types = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    own = next((types[folder] for folder in path.resolve().parents if folder in types), "")
    return own.startswith(_NETWORK_FILE_SYSTEMS)


def _is_listed_as_written(path: Path) -> bool:
    """Search the processes that this user may inspect. Only Linux tells readers from writers."""
    if sys.platform == "win32":
        return False  # Windows itself refuses to replace an open file.
    import psutil

    name = str(path.resolve())
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if any(f.path == name and getattr(f, "mode", "") != "r" for f in process.open_files()):
                return True
    return False
