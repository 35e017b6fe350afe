"""Cleaning in place: each run keeps what it replaced, and `--undo` puts the newest back."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from shutil import copyfileobj
from typing import BinaryIO

import sqlalchemy as sa

from dqcli.clean.data.database import Original, WorkingCopy, cells_of, relation_at
from dqcli.clean.data.held import ROW
from dqcli.clean.data.input import content_hash, text_of
from dqcli.clean.data.revision import by_column
from dqcli.clean.repairs import Change
from dqcli.engine.tables import DatabaseTable
from dqcli.model.errors import MeasureError, SpecError
from dqcli.model.tables import Table, match_columns
from dqcli.publish.files import Files
from dqcli.publish.tables import Place, Target
from dqcli.sql.columns import Column
from dqcli.sql.elements import STAR, Expr, Qualified, name
from dqcli.sql.relation import Relation

_NEW = "dq_new_"


class FileHistory:
    """Copies of a file in `.dq/undo/` beside it, each with the hash of what replaced it."""

    def __init__(self, files: Files, path: Path) -> None:
        self._files, self._path = files, path.resolve()
        self._folder = self._path.parent / ".dq" / "undo" / self._path.name
        kept = (found.stem for found in self._folder.glob("[0-9]*.original"))
        self._newest = max((int(number) for number in kept if number.isdigit()), default=0)

    @contextmanager
    def replacing(self) -> Iterator[BinaryIO]:
        """The draft of the file. The copy goes into place before it."""
        original, mark = self._pair(self._newest + 1)
        self._files.add(original)
        self._files.add(mark)
        self._copy(self._path, original)
        with self._files.writing(self._path) as draft:
            yield draft
        with self._files.writing(mark) as file:
            file.write(content_hash(Path(draft.name)).encode())

    def undo(self) -> None:
        if not self._newest:
            raise SpecError(f"There is nothing to undo: {self._path.name} has no kept original.")
        original, mark = self._pair(self._newest)
        if (current := content_hash(self._path)) != content_hash(original):
            if not mark.exists() or current != mark.read_text():
                raise MeasureError(
                    f"{self._path.name} has changed since it was cleaned, and an undo would lose "
                    f"that. Its original is {original}."
                )
            self._copy(original, self._path)
            self._files.commit()
        original.unlink()
        mark.unlink(missing_ok=True)
        with suppress(OSError):
            self._folder.rmdir()

    def _pair(self, number: int) -> tuple[Path, Path]:
        return self._folder / f"{number}.original", self._folder / f"{number}.cleaned"

    def _copy(self, source: Path, path: Path) -> None:
        with self._files.writing(path, like=source) as draft, source.open("rb") as file:
            copyfileobj(file, draft)


class TableHistory:
    """Tables beside a table, each with the rows that one run changed, and their new cells.

    The table itself is updated, so that it keeps its keys, indexes, triggers and grants.
    """

    def __init__(self, target: Target, table: Table, key: Sequence[str]) -> None:
        self._target = target
        self._original = Original(target, table)
        self._key = [n for part in key for n in match_columns(part, self._original.names)]
        place = self._original.place
        letters = re.sub(r"\W", "_", place.name, flags=re.ASCII)[:30].lower()
        self._stem = f"dq_undo_{letters}_{sha256(place.name.encode()).hexdigest()[:6]}_"
        target.lock(self._place(0))
        with target.connection() as connection:
            names = target.dialect.table_names(connection, place.schema)
        kept = (name.removeprefix(self._stem) for name in names if name.startswith(self._stem))
        self._newest = max((int(number) for number in kept if number.isdigit()), default=0)

    def remember(self, copy: WorkingCopy) -> None:
        """Call it before the copy is changed."""
        self._before = self._target.temporary(sa.select(STAR).select_from(copy.place.table()))

    def update(self, copy: WorkingCopy, changes: Sequence[Change]) -> Place:
        """Give the table the copy's changed cells, and say where its old rows are kept."""
        names, place = copy.names, self._place(self._newest + 1)
        old = relation_at(self._target, self._before, "B", self._original.relation, names)
        new = copy.relation(names)
        changed = copy.listing(sorted({change.row for change in changes})).table().alias(name("S"))
        rows = old.rows.join(changed, Qualified("S", ROW) == Qualified("B", ROW))
        rows = rows.join(new.rows, copy.row == Qualified("B", ROW))
        cells = [new.cell(c).label(f"{_NEW}{names.index(c)}") for c in by_column(changes)]
        self._target.claim([place])
        self._target.build(place, sa.select(*cells_of(old), *cells).select_from(rows))
        self._target.swap()
        if not self._move(place, forward=True):
            raise MeasureError(
                f"'{self._original.place}' was left as it was: a row changed during the run, or "
                "'key' is NULL or repeated in it. Run again, or name columns that identify a row."
            )
        return place

    def undo(self) -> None:
        table, place = self._original.place, self._place(self._newest)
        if not self._newest:
            raise SpecError(f"There is nothing to undo: '{table}' has no kept rows.")
        if not self._move(place, forward=False):
            raise MeasureError(
                f"Cleaned rows of '{table}' have changed since, and an undo would lose that. "
                f"Their originals are in '{place}'."
            )
        self._target.drop(place)
        self._target.commit()

    def _place(self, number: int) -> Place:
        return Place(f"{self._stem}{number}", self._original.place.schema)

    def _move(self, place: Place, *, forward: bool) -> bool:
        """Set the cells that still hold the one value to the other. Whether all rows then do."""
        target, like = self._target, self._original.relation
        table = relation_at(target, self._original.place, "T", like, like.columns)
        names = DatabaseTable(target, Table(place.name, target.name, place.schema)).names
        pairs = {names[int(n.removeprefix(_NEW))]: n for n in names if n.startswith(_NEW)}
        old = relation_at(target, place, "S", like, like.columns)
        cells = [Column(column, like.column(column).type, cell) for column, cell in pairs.items()]
        new = Relation(target.dialect, old.rows, "S", cells, target.fetch)
        before, after = (old, new) if forward else (new, old)
        same_row = sa.and_(*(table.cell(part) == old.cell(part) for part in self._key))
        values = {column: after.cell(column) for column in pairs}
        target.update(self._original.place, place, values, same_row & _agree(table, before, pairs))
        both = sa.select(sa.func.count()).select_from(table.rows.join(old.rows, same_row))
        queries = (old.select(sa.func.count()), both, both.where(_agree(table, after, pairs)))
        return len({target.fetch(query)[0][0] for query in queries}) == 1


def _agree(one: Relation, other: Relation, columns: Iterable[str]) -> Expr:
    texts = ((text_of(one, column), text_of(other, column)) for column in columns)
    return sa.and_(*((a == b) | (a.is_(None) & b.is_(None)) for a, b in texts))
