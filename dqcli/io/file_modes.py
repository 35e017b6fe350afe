"""Creates files that are no more readable than the inputs that they come from."""

import os
import stat
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dqcli.model.file_access import Access

# What SQLite and DuckDB keep beside a database.
_JOURNALS = ("-journal", "-wal", "-shm", ".wal")


def open_file(path: Path, flags: int, access: Access, *, replacing: Path | None = None) -> int:
    """Open or create a file for writing, and return its descriptor.

    A file that is `replacing` another takes its owner and mode, as far as the access allows.
    `path` is a folder where the flags ask for a file with no name.
    """
    access = access.at(path)
    old = replacing.stat() if replacing and replacing.exists() else None
    mode = 0o600 if old else 0o666 & _bits_in(path if path.is_dir() else path.parent, access)
    descriptor = os.open(path, flags | getattr(os, "O_BINARY", 0), mode)
    try:
        if old:
            _inherit(descriptor, old, access)
        else:
            _tighten(descriptor, access)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def tighten_database(path: Path, access: Access) -> None:
    """Take from a database file and its journals the permissions that the access denies."""
    if (access := access.at(path)).groups:
        for suffix in ("", *_JOURNALS):
            with suppress(FileNotFoundError):
                _tighten(Path(f"{path.resolve()}{suffix}"), access)


@contextmanager
def creating_database(path: Path, access: Access) -> Iterator[None]:
    """Restrict the files that a driver creates for a database, which only the umask can."""
    if not (access := access.at(path)).groups:
        yield
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with _UMASK.denying(0o777 & ~_bits_in(path.resolve().parent, access)):
        yield


def _bits(group: int, access: Access) -> int:
    """The permission bits that a file of this group may have."""
    if not access.groups:
        return 0o7777
    return 0o7770 if access.groups == {group} else 0o7700


def _bits_in(folder: Path, access: Access) -> int:
    """The bits that a new file may have. Its group is its folder's or the process's."""
    if not access.groups:
        return 0o7777
    found = folder.stat()
    is_inherited = sys.platform != "linux" or found.st_mode & stat.S_ISGID
    return _bits(found.st_gid if is_inherited else os.getegid(), access)


def _tighten(file: Path | int, access: Access) -> None:
    found = os.stat(file)  # noqa: PTH116
    mode, allowed = stat.S_IMODE(found.st_mode), _bits(found.st_gid, access)
    if stat.S_ISREG(found.st_mode) and mode & ~allowed:
        try:
            os.chmod(file, mode & allowed)  # noqa: PTH101
        except PermissionError as error:
            reason = "an input is private, and this file's mode cannot be made as strict"
            raise PermissionError(error.errno, reason) from None


def _inherit(descriptor: int, old: os.stat_result, access: Access) -> None:
    if sys.platform == "win32":
        return
    with suppress(OSError):
        os.fchown(descriptor, -1, old.st_gid)
        os.fchown(descriptor, old.st_uid, -1)
    mode, group = stat.S_IMODE(old.st_mode), os.fstat(descriptor).st_gid
    if group != old.st_gid:
        mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3  # Another group gains nothing.
    with suppress(OSError):  # Some file systems have no modes.
        os.fchmod(descriptor, mode & _bits(group, access))


class _Umask:
    """The process's umask, which the last thread to finish puts back."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = self._original = 0

    @contextmanager
    def denying(self, bits: int) -> Iterator[None]:
        with self._lock:
            current = os.umask(0o077)
            os.umask(current | bits)
            self._original = self._original if self._users else current
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    os.umask(self._original)


_UMASK = _Umask()
