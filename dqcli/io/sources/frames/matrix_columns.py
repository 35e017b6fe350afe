"""Speeds up reading columns from a matrix that is stored row by row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_COLUMNS = 32
_ROWS = 512


class MatrixColumnCache:
    """Copies a block of adjacent columns once two are wanted, which costs as much as one."""

    def __init__(self) -> None:
        self._blocks: dict[tuple[int, int], NDArray[Any] | None] = {}
        # Held, so that no other matrix can take one's id.
        self._matrices: dict[int, Any] = {}

    def contiguous(self, column: NDArray[Any]) -> NDArray[Any]:
        if (at := _position(column)) is None:
            return column
        matrix = self._matrices.setdefault(id(column.base), column.base)
        key = id(matrix), at // _COLUMNS
        if key not in self._blocks:
            self._blocks[key] = None
            return column
        if (block := self._blocks[key]) is None:
            start = at - at % _COLUMNS
            block = self._blocks[key] = _transposed(matrix[:, start : start + _COLUMNS])
        copied: NDArray[Any] = block[at % _COLUMNS]
        return copied


def _position(column: NDArray[Any]) -> int | None:
    """Return a column's index in its base, if it is a whole, long column of such a matrix."""
    matrix = column.base
    if len(column) < _ROWS or type(column) is not np.ndarray or type(matrix) is not np.ndarray:
        return None
    is_by_rows = matrix.ndim == 2 and matrix.flags.c_contiguous and not column.flags.c_contiguous
    if not is_by_rows or column.dtype != matrix.dtype or column.dtype.kind not in "fiu":
        return None
    if (column.shape, column.strides) != (matrix.shape[:1], matrix.strides[:1]):
        return None
    return int(column.ctypes.data - matrix.ctypes.data) // column.itemsize


def _transposed(columns: NDArray[Any]) -> NDArray[Any]:
    """Transpose in tiles that fit the processor's cache."""
    block = np.empty(columns.shape[::-1], columns.dtype)
    for start in range(0, len(columns), _ROWS):
        block[:, start : start + _ROWS] = columns[start : start + _ROWS].copy().T
    return block
