"""The cleaned table, as a difference from the input."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec import Struct

from dqcli.commands.clean.array_ops import Flags, Ints, ints, to_mask
from dqcli.commands.clean.data.arrow_types import arrow_cells, arrow_ints
from dqcli.commands.clean.data.input import InputTable, Texts
from dqcli.commands.clean.repairs import CellChange
from dqcli.model.errors import MeasureError

RowChanges = dict[int, CellChange]
"""One row's changes, by column index."""


class Revision(Struct, frozen=True):
    """The input rows that are kept and the cells that change, both sorted by input row."""

    input: InputTable
    rows: Ints
    changes: list[CellChange]

    def keeping(self, rows: Ints) -> "Revision":
        return Revision(self.input, rows, self.changes)

    def without(self, rows: Iterable[int]) -> "Revision":
        return self.keeping(self.rows[~to_mask(ints(list(rows)), self.input.count)[self.rows]])

    def is_kept(self) -> Flags:
        return to_mask(self.rows, self.input.count)

    def edits(self) -> dict[int, RowChanges]:
        """Return the changes by row."""
        position = {name: at for at, name in enumerate(self.input.names)}
        edits: dict[int, RowChanges] = defaultdict(dict)
        for change in self.changes:
            edits[change.row][position[change.column]] = change
        return dict(edits)

    def texts(self, name: str) -> Texts:
        changes = [change for change in self.changes if change.column == name]
        return self.revised(self.input.texts[name], changes, new_texts(changes))

    def revised(self, old: Any, changes: list[CellChange], new: Any) -> Any:
        """Return an Arrow column's kept rows, with `new` values in place of the changed cells."""
        if not changes and len(self.rows) == len(old):
            return old
        source = np.arange(len(old))
        source[ints([change.row for change in changes])] = len(old) + np.arange(len(changes))
        return pa.chunked_array([*old.chunks, new], old.type).take(arrow_ints(source[self.rows]))


def new_texts(changes: Iterable[CellChange]) -> Texts:
    return arrow_cells([change.new for change in changes])


def row_mismatch(path: Path, row: int) -> MeasureError:
    return MeasureError(
        f"{path.name}: row {row + 1:,} is not as it was read, so the file cannot be written back. "
        "Run again if the file was changing; or else check the quotes in that row."
    )
