"""A Parquet file with many columns of numbers, as a frame that is read a column at a time.

Planning SQL for hundreds of columns takes several times as long as reading them.
"""

import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from dqcli.arrays.base import BYTES_A_VALUE, THREADS
from dqcli.io.file_version import file_version
from dqcli.io.sources.frames.frame import Frame
from dqcli.io.sources.frames.to_arrow import column_type
from dqcli.model.errors import Declined
from dqcli.sql.columns import Column, TableSchema

_FEWEST_COLUMNS = 32
_USUAL_BUDGET = 2**30


def wide_frame(path: Path, budget: int | None) -> Frame | None:
    """Return a wide file as a frame, or None. DuckDB's reader explains a broken one."""
    try:
        frame = _WideFile(path)
    except (OSError, ValueError, pa.ArrowException):
        return None
    fits = frame.rows * BYTES_A_VALUE * THREADS <= (budget or _USUAL_BUDGET)
    return frame if fits and len(frame.numbers) >= _FEWEST_COLUMNS else None


class _WideFile(Frame):
    def __init__(self, path: Path) -> None:
        self._path = path
        self._version = file_version(path)
        # Mapping it would be quicker still, but kills the process if the file is cut meanwhile.
        self._file = pa.OSFile(str(path))
        self._readers = threading.local()
        self._footer = pq.read_metadata(self._file)
        schema = self._footer.schema.to_arrow_schema()
        super().__init__(schema.names, self._footer.num_rows, self._column)
        types = zip(self.names, schema.types, strict=True)
        self.numbers = {name: column_type(type) for name, type in types if _is_plain(type)}

    def cells(self, name: str) -> Any:
        """Read a column without caching it, so that memory holds only those in use."""
        return self._column(self._positions[name])

    def shape(self, names: Sequence[str]) -> TableSchema:
        if not all(name in self.numbers for name in names):
            raise NotImplementedError
        return TableSchema(Column(name, self.numbers[name]) for name in names)

    def _column(self, position: int) -> Any:
        with suppress(OSError, pa.ArrowException):
            if not hasattr(self._readers, "own"):
                self._readers.own = pq.ParquetFile(self._file, metadata=self._footer).reader
            cells = self._readers.own.read_column(position)
            if len(cells) == self.rows and file_version(self._path) == self._version:
                return cells
        raise Declined  # The file is broken or has changed, which DuckDB will read or explain.


def _is_plain(type: Any) -> bool:
    return bool(pa.types.is_integer(type) or pa.types.is_float32(type) or pa.types.is_float64(type))
