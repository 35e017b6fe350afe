"""Undo logs for `--in-place`: each run keeps what it replaces, and `--undo` restores it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from shutil import copyfileobj
from typing import BinaryIO

import sqlalchemy as sa

from dqcli.commands.clean.data.database import OriginalTable, WorkingCopy, cells_of, relation_at
from dqcli.commands.clean.data.input import cell_text, content_hash
from dqcli.commands.clean.data.staging_table import ROW
from dqcli.commands.clean.repairs import CellChange, by_column
from dqcli.io.publish.files import Files
from dqcli.io.publish.tables import Target, in_transaction, swap_all
from dqcli.io.sources.table import DatabaseTable
from dqcli.model.errors import MeasureError, SpecError
from dqcli.model.tables import Table, match_columns
from dqcli.sql.columns import Column
from dqcli.sql.elements import STAR, Expr, QualifiedColumn
from dqcli.sql.relation import Relation
from dqcli.sql.writers.writer import TableName

_NEW = "dq_new_"


def _highest(numbers: Iterable[str]) -> int:
    return max((int(number) for number in numbers if number.isdigit()), default=0)


class FileUndoLog:
    """A file's earlier versions in `.dq/undo/`, each with the hash of what replaced it."""

    def __init__(self, files: Files, path: Path) -> None:
        self._files, self._path = files, path.resolve()
        self._folder = self._path.parent / ".dq" / "undo" / self._path.name
        self._newest = _highest(found.stem for found in self._folder.glob("[0-9]*.original"))

    @contextmanager
    def replacing(self) -> Iterator[BinaryIO]:
        """Open the file's draft, and stage its current version for the log."""
        original, hash_file = self._entry(self._newest + 1)
        self._files.add(original)
        self._files.add(hash_file)
        self._files.keep(self._path, original)
        self._files.guard(self._path)
        with self._files.writing(self._path) as draft:
            yield draft
        with self._files.writing(hash_file) as file:
            file.write(content_hash(Path(draft.name)).encode())

    def undo(self, check_unchanged: Callable[[], None]) -> None:
        if not self._newest:
            raise SpecError(f"There is nothing to undo: {self._path.name} has no kept original.")
        original, hash_file = self._entry(self._newest)
        if (current := content_hash(self._path)) != content_hash(original):
            if not hash_file.exists() or current != hash_file.read_text():
                raise MeasureError(
                    f"{self._path.name} has changed since it was cleaned, and an undo would lose "
                    f"that. Its original is {original}."
                )
            with self._files.writing(self._path) as draft, original.open("rb") as file:
                copyfileobj(file, draft)
            self._files.guard(self._path)
            self._files.commit(first=check_unchanged)
        original.unlink()
        hash_file.unlink(missing_ok=True)
        with suppress(OSError):
            self._folder.rmdir()

    def _entry(self, number: int) -> tuple[Path, Path]:
        """Return the paths of a run's original file, and of the hash of its cleaned one."""
        return self._folder / f"{number}.original", self._folder / f"{number}.cleaned"


class TableUndoLog:
    """Tables named `dq_undo_*`, each with the rows that one run changed and their new cells.

    The cleaned table is updated rather than replaced, to keep its indexes, triggers and grants.
    """

    def __init__(self, target: Target, table: Table, key: Sequence[str]) -> None:
        self._target = target
        self._original = OriginalTable(target, table)
        self._key = [n for part in key for n in match_columns(part, self._original.names)]
        place = self._original.place
        letters = re.sub(r"\W", "_", place.name, flags=re.ASCII)[:30].lower()
        self._stem = f"dq_undo_{letters}_{sha256(place.name.encode()).hexdigest()[:6]}_"
        target.lock(self._place(0))
        with target.connection() as connection:
            names = target.dialect.table_names(connection, place.schema)
        logs = (name for name in names if name.startswith(self._stem))
        self._newest = _highest(name.removeprefix(self._stem) for name in logs)

    def remember(self, copy: WorkingCopy) -> None:
        """Snapshot the working copy. Call it before the copy is changed."""
        self._before = self._target.temporary(sa.select(STAR).select_from(copy.place.table()))

    def update(self, copy: WorkingCopy, changes: Sequence[CellChange]) -> None:
        """Log the changed rows, and write their new cells to the table."""
        names, place = copy.names, self._place(self._newest + 1)
        old = relation_at(self._target, self._before, "B", self._original.relation, names)
        new = copy.relation(names)
        changed = copy.row_numbers(sorted({change.row for change in changes})).table(ROW)
        rows = old.rows.join(new.rows, copy.row == QualifiedColumn("B", ROW))
        cells = [new.cell(c).label(f"{_NEW}{names.index(c)}") for c in by_column(changes)]
        self._target.claim([place])
        query = sa.select(*cells_of(old), *cells).select_from(rows)
        draft = self._target.build(place, query.where(copy.row.in_(changed.select())))
        # Check before the swap too, because some engines cannot roll it back.
        self._require(self._logged(self._target.indexed(draft, *self._key)).is_unapplied())
        swap_all([self._target], lambda: self._require(self._logged(place).apply()))

    def undo(self) -> None:
        table, place = self._original.place, self._place(self._newest)
        if not self._newest:
            raise SpecError(f"There is nothing to undo: '{table}' has no kept rows.")

        def revert() -> None:
            if not self._logged(place).revert():
                raise MeasureError(
                    f"Cleaned rows of '{table}' have changed since, and an undo would lose that. "
                    f"Their originals are in '{place}'."
                )
            self._target.drop(place)

        in_transaction([self._target], revert)
        self._target.commit()

    def _require(self, rows_match: bool) -> None:
        if not rows_match:
            raise MeasureError(
                f"'{self._original.place}' was left as it was: a row changed during the run, or "
                "'key' is NULL or repeated in it. Run again, or name columns that identify a row."
            )

    def _place(self, number: int) -> TableName:
        return TableName(f"{self._stem}{number}", self._original.place.schema)

    def _logged(self, place: TableName) -> "_LoggedRows":
        return _LoggedRows(self._target, self._original, self._key, place)


class _LoggedRows:
    """One run's logged rows, joined by key to the table's current rows."""

    def __init__(
        self, target: Target, original: OriginalTable, key: list[str], place: TableName
    ) -> None:
        self._target, self._original, self._place = target, original, place
        like = original.relation
        names = DatabaseTable(target, Table(place.name, target.name, place.schema)).names
        changed = {names[int(n.removeprefix(_NEW))]: n for n in names if n.startswith(_NEW)}
        self._table = relation_at(target, original.place, "T", like, like.columns)
        old = relation_at(target, place, "S", like, like.columns)
        cells = [Column(own, like.column(own).type, cell) for own, cell in changed.items()]
        self._old, self._new = old, Relation(target.dialect, old.rows, "S", cells, target.fetch)
        self._same_row = sa.and_(*(self._table.cell(part) == old.cell(part) for part in key))

    def is_unapplied(self) -> bool:
        return self._all_hold(self._old)

    def apply(self) -> bool:
        return self._update(self._old, self._new)

    def revert(self) -> bool:
        return self._update(self._new, self._old)

    def _update(self, before: Relation, after: Relation) -> bool:
        """Write the cells of `after` to the rows that hold `before`. Return whether all did."""
        values = {column: after.cell(column) for column in self._new.columns}
        unchanged = self._same_row & self._holds(before)
        self._target.update(self._original.place, self._place, values, unchanged)
        return self._all_hold(after)

    def _all_hold(self, cells: Relation) -> bool:
        """Whether each logged row matches exactly one row of the table, which has these cells."""
        count = sa.func.count()
        both = sa.select(count).select_from(self._table.rows.join(self._old.rows, self._same_row))
        queries = (self._old.select(count), both, both.where(self._holds(cells)))
        return len({self._target.fetch(query)[0][0] for query in queries}) == 1

    def _holds(self, cells: Relation) -> Expr:
        texts = ((cell_text(self._table, c), cell_text(cells, c)) for c in self._new.columns)
        return sa.and_(*((a == b) | (a.is_(None) & b.is_(None)) for a, b in texts))
