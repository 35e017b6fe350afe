"""Writes several files as drafts, and renames them into place together."""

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


class _Output:
    """An output's path, and the hidden files that a run keeps beside it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        stem = f".dq-{sha256(os.fsencode(path.name)).hexdigest()[:16]}"
        roles = ("lock", "draft", "former", "pending", "journal")
        self.lock, self.draft, self.backup, self.pending, self.journal = (
            path.with_name(f"{stem}.{role}") for role in roles
        )

    def versions(self) -> list[FileVersion | None]:
        return [file_version(self.path), file_version(self.draft)]

    def clear(self) -> None:
        for leftover in (self.journal, self.pending, self.draft, self.backup):
            leftover.unlink(missing_ok=True)

    def back_up(self) -> None:
        """Hard-link the old file, to allow a rollback and to make the rename quick."""
        if self.path.exists():
            link(self.path, self.backup)

    def restore(self) -> None:
        if self.backup.exists():
            self.backup.replace(self.path)
        else:
            self.path.unlink()


class Files:
    """A set of output files. As a context manager, it changes nothing unless it is committed.

    Entering locks each path, and completes or clears what a killed run left. `waiting` is called
    with each path that another run holds. A path that was not written is left alone.
    """

    def __init__(
        self, paths: Iterable[Path], waiting: Callable[[Path], None] = lambda _: None
    ) -> None:
        # Runs that lock in the same order cannot wait for each other.
        self._outputs = {path: _Output(path) for path in sorted({path.resolve() for path in paths})}
        self._waiting = waiting
        # Who may read what is written from now on.
        self.access = PUBLIC
        self._written: list[_Output] = []
        self._guarded: list[Path] = []
        self._held = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as held:
            for output in self._outputs.values():
                self._lock(output, held)
            for output in self._outputs.values():
                with _as_publish_error(output.path):
                    _replay_journal(output.journal)
            held.callback(self._clear)
            self._clear()
            self._held = held.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def add(self, path: Path) -> None:
        """Lock one more path, whose name depends on what the locked ones hold."""
        output = self._outputs[path.resolve()] = _Output(path.resolve())
        self._lock(output, self._held)
        self._held.callback(self._clear)
        with _as_publish_error(path):
            output.clear()

    @contextmanager
    def writing(self, path: Path) -> Iterator[BinaryIO]:
        """Open a file's draft, with the old file's permissions as far as `access` allows."""
        output = self._outputs[path.resolve()]
        with (
            _as_publish_error(output.path),
            open_draft(output.draft, output.path, self.access) as draft,
        ):
            yield draft
            draft.flush()
            os.fsync(draft.fileno())
        self._written.append(output)

    def keep(self, source: Path, path: Path) -> None:
        """Stage a file under a second name, so that it outlives its replacement."""
        output = self._outputs[path.resolve()]
        with _as_publish_error(output.path):
            link(source, output.draft)
        self._written.append(output)

    def guard(self, path: Path) -> None:
        """Make the commit fail, and change nothing, if a program has this file open for writing."""
        self._guarded.append(path)

    def commit(self, first: Callable[[], None] = lambda: None) -> None:
        """Put the drafts in place in the order they were written, if `first` succeeds.

        A journal lets the next run complete the renames, should this one be killed between them.
        """
        for output in self._written:
            with _as_publish_error(output.path):
                output.back_up()
        # The journal goes beside the first path. It counts only once `first` has succeeded.
        lead = next(iter(self._outputs.values())) if self._written else None
        if lead:
            with _as_publish_error(lead.path):
                _write_journal(lead.pending, self._written)
        with signals_deferred(), ExitStack() as held:
            checks = [held.enter_context(_without_writers(path)) for path in self._guarded]
            first()
            if lead:
                with _as_publish_error(lead.path):
                    lead.pending.rename(lead.journal)
                _rename(self._written, checks)
        self._written = []
        self._clear()

    def _clear(self) -> None:
        for output in self._outputs.values():
            with suppress(OSError):
                output.clear()

    def _lock(self, output: _Output, held: ExitStack) -> None:
        with _as_publish_error(output.path):
            held.enter_context(folder_for(output.path))
            held.enter_context(self._locked(output))

    @contextmanager
    def _locked(self, output: _Output) -> Iterator[None]:
        from filelock import FileLock, Timeout

        if output.path.exists() and not output.path.is_file():
            raise PublishError(
                f"Cannot write {output.path}: it is not a file. Choose another name."
            )
        lock = FileLock(output.lock, thread_local=False)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            self._waiting(output.path)
            with suppress(Timeout):
                lock.acquire(timeout=LOCK_WAIT_SECONDS)
        if not lock.is_locked:
            raise PublishError(
                f"Another run has been writing {output.path} for over {LOCK_WAIT_SECONDS // 60} "
                "minutes. Let it finish, or stop it."
            )
        try:
            yield
        finally:
            # A run that was waiting sees that its lock file is gone, and makes another.
            with suppress(OSError):
                output.lock.unlink()
            lock.release()


def _write_journal(path: Path, outputs: list[_Output]) -> None:
    entries = [(str(output.path), *output.versions()) for output in outputs]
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

    with _as_publish_error(path), watching_writers(path) as is_written:
        check()
        yield check


def _rename(outputs: list[_Output], checks: Iterable[Callable[[], None]]) -> None:
    """Put all the drafts in place, and take them back if a rename or a check then fails."""
    with ExitStack() as undo:
        for output in outputs:
            with _as_publish_error(output.path):
                output.draft.replace(output.path)
            undo.callback(output.restore)
        for check in checks:
            check()
        undo.pop_all()
    for folder in {output.path.parent for output in outputs}:
        sync_folder(folder)


def _replay_journal(journal: Path) -> None:
    """Do the renames that a killed run left undone, except over a changed or open file."""
    try:
        entries = json.loads(journal.read_bytes())
    except (FileNotFoundError, ValueError):
        return  # Nothing is renamed before the journal is whole.
    for path, *versions in entries:
        output = _Output(Path(path))
        is_same = output.versions() == [version and tuple(version) for version in versions]
        if is_same and not (output.path.exists() and has_writer(output.path)):
            output.draft.replace(output.path)


@contextmanager
def _as_publish_error(path: Path) -> Iterator[None]:
    """Turn an OSError into a PublishError that names the path."""
    try:
        yield
    except OSError as error:
        raise PublishError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Check the folder's permissions and free space."
        ) from None
