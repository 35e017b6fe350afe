"""Files that are written beside their places, and then renamed into them together."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO, Self

from dqcli.io.file_version import FileVersion, file_version
from dqcli.io.publish.draft import open_draft
from dqcli.io.publish.errors import LOCK_WAIT_SECONDS, PublishError
from dqcli.io.publish.open_files import has_writer, watching_writers
from dqcli.io.publish.os_calls import folder_for, link, signals_deferred, sync_folder
from dqcli.model.file_access import PUBLIC


class _Slot:
    """A place for a file, and the hidden names that a run uses beside it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        stem = f".dq-{sha256(os.fsencode(path.name)).hexdigest()[:16]}"
        roles = ("lock", "draft", "former", "pending", "journal")
        self.lock, self.draft, self.former, self.pending, self.journal = (
            path.with_name(f"{stem}.{role}") for role in roles
        )

    def versions(self) -> list[FileVersion | None]:
        return [file_version(self.path), file_version(self.draft)]

    def clear(self) -> None:
        for leftover in (self.journal, self.pending, self.draft, self.former):
            leftover.unlink(missing_ok=True)

    def remember_former(self) -> None:
        """Keep a second name for the old file: a way back, and a rename that frees no blocks."""
        if self.path.exists():
            link(self.path, self.former)

    def restore_former(self) -> None:
        if self.former.exists():
            self.former.replace(self.path)
        else:
            self.path.unlink()


class Files:
    """`waiting` is told of each path that another run holds."""

    def __init__(
        self, paths: Iterable[Path], waiting: Callable[[Path], None] = lambda _: None
    ) -> None:
        # Runs that lock in the same order cannot wait for each other.
        self._slots = {path: _Slot(path) for path in sorted({path.resolve() for path in paths})}
        self._waiting = waiting
        # Who may read what is written from now on.
        self.access = PUBLIC
        self._written: list[_Slot] = []
        self._guarded: list[Path] = []
        self._held = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as held:
            for slot in self._slots.values():
                self._lock(slot, held)
            for slot in self._slots.values():
                with _explained(slot.path):
                    _complete(slot.journal)
            held.callback(self._clear)
            self._clear()
            self._held = held.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def add(self, path: Path) -> None:
        """One more path, whose name depends on what the locked ones hold."""
        slot = self._slots[path.resolve()] = _Slot(path.resolve())
        self._lock(slot, self._held)
        self._held.callback(self._clear)
        with _explained(path):
            slot.clear()

    @contextmanager
    def writing(self, path: Path) -> Iterator[BinaryIO]:
        """Open a file's draft, with the old file's permissions as far as `access` allows."""
        slot = self._slots[path.resolve()]
        with _explained(slot.path), open_draft(slot.draft, slot.path, self.access) as draft:
            yield draft
            draft.flush()
            os.fsync(draft.fileno())
        self._written.append(slot)

    def keep(self, source: Path, path: Path) -> None:
        """Stage a second name for a file, so that it outlives its replacement."""
        slot = self._slots[path.resolve()]
        with _explained(slot.path):
            link(source, slot.draft)
        self._written.append(slot)

    def guard(self, path: Path) -> None:
        """Make the commit fail, and change nothing, if a program has this file open for writing."""
        self._guarded.append(path)

    def commit(self, first: Callable[[], None] = lambda: None) -> None:
        """Put the drafts in place in the order they were written, if `first` succeeds.

        A journal lets the next run complete the renames, should this one be killed between them.
        """
        for slot in self._written:
            with _explained(slot.path):
                slot.remember_former()
        lead = next(iter(self._slots.values())) if self._written else None
        if lead:
            with _explained(lead.path):
                _write_journal(lead.pending, self._written)
        with signals_deferred(), ExitStack() as held:
            checks = [held.enter_context(_without_writers(path)) for path in self._guarded]
            first()
            if lead:
                with _explained(lead.path):
                    lead.pending.rename(lead.journal)
                _rename(self._written, checks)
        self._written = []
        self._clear()

    def _clear(self) -> None:
        for slot in self._slots.values():
            with suppress(OSError):
                slot.clear()

    def _lock(self, slot: _Slot, held: ExitStack) -> None:
        with _explained(slot.path):
            held.enter_context(folder_for(slot.path))
            held.enter_context(self._locked(slot))

    @contextmanager
    def _locked(self, slot: _Slot) -> Iterator[None]:
        from filelock import FileLock, Timeout

        if slot.path.exists() and not slot.path.is_file():
            raise PublishError(f"Cannot write {slot.path}: it is not a file. Choose another name.")
        lock = FileLock(slot.lock, thread_local=False)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            self._waiting(slot.path)
            with suppress(Timeout):
                lock.acquire(timeout=LOCK_WAIT_SECONDS)
        if not lock.is_locked:
            raise PublishError(
                f"Another run has been writing {slot.path} for over {LOCK_WAIT_SECONDS // 60} "
                "minutes. Let it finish, or stop it."
            )
        try:
            yield
        finally:
            # A run that was waiting sees that its lock file is gone, and makes another.
            with suppress(OSError):
                slot.lock.unlink()
            lock.release()


def _write_journal(path: Path, slots: list[_Slot]) -> None:
    entries = [(str(slot.path), *slot.versions()) for slot in slots]
    with path.open("w", encoding="utf-8") as journal:
        json.dump(entries, journal)
        journal.flush()
        os.fsync(journal.fileno())


@contextmanager
def _without_writers(path: Path) -> Iterator[Callable[[], None]]:
    """Raise if a program has the file open for writing, and yield that check for repeating."""

    def check() -> None:
        if is_written():
            raise PublishError(
                f"Another program has {path} open for writing, and its next rows would be lost, "
                "so nothing was written. Run again once it has closed the file."
            )

    with _explained(path), watching_writers(path) as is_written:
        check()
        yield check


def _rename(slots: list[_Slot], checks: Iterable[Callable[[], None]]) -> None:
    """Put all the drafts in place, and take them back if a rename or a check then fails."""
    with ExitStack() as undo:
        for slot in slots:
            with _explained(slot.path):
                slot.draft.replace(slot.path)
            undo.callback(slot.restore_former)
        for check in checks:
            check()
        undo.pop_all()
    for folder in {slot.path.parent for slot in slots}:
        sync_folder(folder)


def _complete(journal: Path) -> None:
    """Do the renames that a killed run left undone, but over no file that is changed or open."""
    try:
        entries = json.loads(journal.read_bytes())
    except (FileNotFoundError, ValueError):
        return  # Nothing is renamed before the journal is whole.
    for path, *versions in entries:
        slot = _Slot(Path(path))
        is_same = slot.versions() == [version and tuple(version) for version in versions]
        if is_same and not (slot.path.exists() and has_writer(slot.path)):
            slot.draft.replace(slot.path)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PublishError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Check the folder's permissions and free space."
        ) from None
