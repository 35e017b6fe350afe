"""The masks that a store remembers, so that they hold for every command that uses it.

A file's masks stay until that file runs without them. Those that it has gained since its last run
are read from the file itself, and so are those of a suite that last ran in format 1.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from msgspec.structs import asdict, replace

from dqcli.config.variables import Variables
from dqcli.io.formats.registry import names_a_file
from dqcli.masking.masks import ALL_COLUMNS, ANY_SOURCE, DeclaredMasks, Mask, stamp_of
from dqcli.model.errors import SpecError, StoreError
from dqcli.model.json_codec import from_typed_json, typed_json
from dqcli.model.results import MASK
from dqcli.model.tables import Table
from dqcli.store import queries, tables
from dqcli.store.rows import pack_table, unpack_table
from dqcli.store.tables import key_of

FilesByKey = dict[str, DeclaredMasks]


class RememberedMasks:
    """A store's masks, by the file that declared them."""

    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection
        self._stored = self._read()
        self._files = {key: _with_edits(file) for key, file in self._stored.items()}
        known = {file.suite for file in self._files.values()}
        # Any other suite last ran in format 1, which kept no masks.
        for declared in queries.declarations(connection):
            if declared.suite not in known:
                file = _with_edits(
                    DeclaredMasks(declared.suite, os.path.realpath(declared.path), ())
                )
                if not file.stamp:
                    file = replace(file, masks=tuple(set(_inferred(connection, file))))
                self._files.setdefault(_key(file), file)

    def files(self, running: Sequence[DeclaredMasks] = ()) -> list[DeclaredMasks]:
        """Return each file's masks, as they are once these files have run."""
        return list(self._after(running).values())

    def save(self, running: Sequence[DeclaredMasks], derived: Sequence[Mask]) -> bool:
        """Record the masks of the files that ran, and what was derived. True if any is new."""
        files = {key: _with_derived(file, derived) for key, file in self._after(running).items()}
        for key in self._stored.keys() | files.keys():
            if (new := files.get(key)) != self._stored.get(key):
                self._connection.execute(
                    tables.masks.delete().where(tables.masks.c.file_key == key)
                )
                if new:
                    values = {"file_key": key, "suite": new.suite, "masks": _encoded(new)}
                    self._connection.execute(tables.masks.insert().values(values))
        return bool(_ids(files.values()) - _ids(self._stored.values()))

    def _after(self, running: Sequence[DeclaredMasks]) -> FilesByKey:
        """Replace the masks of these files. A derived mask stays if the one it came from does."""
        files = dict(self._files)
        for file in running:
            earlier = files.pop(_key(file), replace(file, masks=()))
            ids = _ids([file])
            derived = [mask for mask in earlier.masks if mask.is_derived and mask.id in ids]
            files = {key: other for key, other in files.items() if not _has_moved(other, file)}
            files[_key(file)] = replace(file, masks=(*file.masks, *derived))
        return files

    def _read(self) -> FilesByKey:
        if not sa.inspect(self._connection).has_table(tables.masks.name):
            return {}
        rows = self._connection.execute(sa.select(tables.masks.c.file_key, tables.masks.c.masks))
        return {key: _decoded(key, text) for key, text in rows}


def masks_in_file(path: Path) -> Sequence[Mask] | None:
    """Return the masks of a task file, or None if it cannot be read as one."""
    with suppress(OSError, SpecError):
        # Most files have none, and need not be parsed.
        if not path.is_file() or b"mask" not in path.read_bytes().replace(b"\0", b""):
            return []
        from dqcli.config.tasks.task_file import TaskFile

        return TaskFile(path, Variables({}, keeps_unset=True)).masks().masks
    return None


def _with_edits(file: DeclaredMasks) -> DeclaredMasks:
    """Add the masks that the file has gained since it last ran."""
    stamp = stamp_of(Path(file.path))
    if stamp in ("", file.stamp) or (found := masks_in_file(Path(file.path))) is None:
        return file
    ids = _ids([file])
    return replace(file, masks=(*file.masks, *(m for m in found if m.id not in ids)), stamp=stamp)


def _with_derived(file: DeclaredMasks, derived: Sequence[Mask]) -> DeclaredMasks:
    """Add those of the derived masks that come from the file's own."""
    ids = _ids([file])
    found = [mask for mask in derived if mask.id in ids]
    renewed = {_subject(mask) for mask in found}
    kept = [m for m in file.masks if not (_is_provisional(m) and _subject(m) in renewed)]
    return replace(file, masks=tuple(dict.fromkeys([*kept, *found])))


def _has_moved(old: DeclaredMasks, new: DeclaredMasks) -> bool:
    """Whether a deleted file was renamed: the new one has its suite's name, or all its masks."""

    def targets(file: DeclaredMasks) -> set[Any]:
        declared = (mask for mask in file.masks if not mask.is_derived)
        return {(Path(mask.table.name).name, mask.columns, mask.sql) for mask in declared}

    if not (old.path and new.path and old.masks):
        return False
    is_alike = old.suite == new.suite or targets(old) <= targets(new)
    return is_alike and not os.path.lexists(old.path)


def _inferred(connection: sa.Connection, file: DeclaredMasks) -> Iterator[Mask]:
    """Yield the masks that the newest results of format 1 show their file to have had."""
    in_suite = [series for series in queries.all_series(connection) if series.suite == file.suite]
    for result in (found for series in in_suite for found in queries.newest(connection, series)):
        if result.masked and (origin := result.origin):
            segment = result.segment or {}
            columns = [name for name, value in segment.items() if str(value).startswith(MASK)]
            columns += origin.columns if result.masked != ["segment"] else ()
            name = origin.table.name
            table = (
                Table(f"*/{name}", folder="/") if names_a_file(name) else Table(name, ANY_SOURCE)
            )
            yield Mask(table, tuple(columns), id=_key(file))


def _is_provisional(mask: Mask) -> bool:
    """Whether the mask only reflects its table's last inspection, so that the next replaces it."""
    return mask.is_derived and (mask.known is not None or mask.columns == ALL_COLUMNS)


def _subject(mask: Mask) -> tuple[object, ...]:
    return mask.id, mask.table.name, mask.table.database, mask.known is None


def _key(file: DeclaredMasks) -> str:
    return key_of(file.path or file.suite)


def _ids(files: Iterable[DeclaredMasks]) -> set[str]:
    return {mask.id for file in files for mask in file.masks}


def _encoded(file: DeclaredMasks) -> str:
    masks = [asdict(mask) | {"table": pack_table(mask.table)} for mask in file.masks]
    return typed_json(asdict(file) | {"masks": masks})


def _decoded(key: str, text: str) -> DeclaredMasks:
    try:
        found = from_typed_json(text)
        return DeclaredMasks(**found | {"masks": tuple(map(_mask, found["masks"]))})
    except (ValueError, LookupError, TypeError):
        raise StoreError(
            f"The stored masks '{key}' are damaged. Delete them from dq_masks, and run their file."
        ) from None


def _mask(stored: dict[str, Any]) -> Mask:
    fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in stored.items()}
    fields["table"] = unpack_table(stored["table"])
    return Mask(**fields)
