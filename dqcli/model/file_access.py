"""File permissions: an output is no more readable than the inputs that it comes from."""

import os
import stat
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL

_ALL_READ = stat.S_IRGRP | stat.S_IROTH
# What SQLite and DuckDB keep beside a database.
_JOURNALS = ("-journal", "-wal", "-shm", ".wal")


class Access(Struct, frozen=True):
    """Who, besides its owner, may read an output.

    `groups` has an entry for each input that is not public: the group that may read it, or None.
    `folders` are the private folders above the inputs, each with the group that may enter it.
    """

    groups: frozenset[int | None] = frozenset()
    folders: frozenset[tuple[Path, int | None]] = frozenset()

    @classmethod
    def of(cls, inputs: Iterable[Path]) -> "Access":
        groups, parents = set(), set[Path]()
        for path in inputs:
            with suppress(OSError, ValueError):  # A missing file gives no values.
                found = path.stat()
                parents.update(path.resolve().parents)
                if found.st_mode & _ALL_READ != _ALL_READ:
                    groups.add(found.st_gid if found.st_mode & stat.S_IRGRP else None)
        folders = (
            (folder, found.st_gid if found.st_mode & stat.S_IXGRP else None)
            for folder in parents
            if not (found := folder.stat()).st_mode & stat.S_IXOTH
        )
        return cls(frozenset(groups), frozenset(folders))

    def __and__(self, other: "Access") -> "Access":
        return Access(self.groups | other.groups, self.folders | other.folders)

    def at(self, path: Path) -> "Access":
        """Return the access for one output. A private folder already guards what is inside it."""
        place = Path(os.path.realpath(path))
        outside = (group for folder, group in self.folders if not place.is_relative_to(folder))
        return Access(self.groups.union(outside))

    def open(self, path: Path, flags: int, *, replacing: Path | None = None) -> int:
        """Open or create a file for writing, and return its descriptor.

        A file that is `replacing` another takes its owner and mode, as far as this access allows.
        `path` is a folder where the flags ask for a file with no name.
        """
        own = self.at(path)
        old = replacing.stat() if replacing and replacing.exists() else None
        mode = 0o600 if old else 0o666 & own._bits_in(path if path.is_dir() else path.parent)
        descriptor = os.open(path, flags | getattr(os, "O_BINARY", 0), mode)
        try:
            if old:
                own._inherit(descriptor, old)
            else:
                own._tighten(descriptor)
        except OSError:
            os.close(descriptor)
            raise
        return descriptor

    def tighten_database(self, path: Path) -> None:
        """Take from a database file and its journals the permissions that this access denies."""
        own = self.at(path)
        for end in ("", *_JOURNALS) if own.groups else ():
            with suppress(FileNotFoundError):
                own._tighten(Path(f"{path.resolve()}{end}"))

    @contextmanager
    def creating_database(self, path: Path | None) -> Iterator[None]:
        """Restrict the files that a driver creates for a database, which only the umask can."""
        if path is None or not (own := self.at(path)).groups:
            yield
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        with _UMASK.denying(0o777 & ~own._bits_in(path.resolve().parent)):
            yield

    def _bits(self, group: int) -> int:
        """The permission bits that a file of this group may have."""
        return 0o7777 if not self.groups else 0o7770 if self.groups == {group} else 0o7700

    def _bits_in(self, folder: Path) -> int:
        """The bits that a new file may have. Its group is its folder's or the process's."""
        if not self.groups:
            return 0o7777
        found = folder.stat()
        is_inherited = sys.platform != "linux" or found.st_mode & stat.S_ISGID
        return self._bits(found.st_gid if is_inherited else os.getegid())

    def _tighten(self, file: Path | int) -> None:
        found = os.stat(file)  # noqa: PTH116
        mode = stat.S_IMODE(found.st_mode)
        if stat.S_ISREG(found.st_mode) and mode & ~self._bits(found.st_gid):
            try:
                os.chmod(file, mode & self._bits(found.st_gid))  # noqa: PTH101
            except PermissionError as error:
                reason = "an input is private, and this file's mode cannot be made as strict"
                raise PermissionError(error.errno, reason) from None

    def _inherit(self, descriptor: int, old: os.stat_result) -> None:
        if sys.platform == "win32":
            return
        with suppress(OSError):
            os.fchown(descriptor, -1, old.st_gid)
            os.fchown(descriptor, old.st_uid, -1)
        mode, group = stat.S_IMODE(old.st_mode), os.fstat(descriptor).st_gid
        if group != old.st_gid:
            mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3  # Another group gains nothing.
        with suppress(OSError):  # Some file systems have no modes.
            os.fchmod(descriptor, mode & self._bits(group))


PUBLIC = Access()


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
