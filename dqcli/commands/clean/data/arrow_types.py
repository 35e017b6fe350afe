"""Converts text cells back to typed Arrow values, without losing precision."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from dqcli.commands.clean.array_ops import ints
from dqcli.commands.clean.data.input import Texts
from dqcli.commands.clean.table import Cell
from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind

MOST_DIGITS = 38
_TYPES = {
    Kind.FLOAT: pa.float64(),
    Kind.BOOLEAN: pa.bool_(),
    Kind.DATE: pa.date32(),
    Kind.TIMESTAMP: pa.timestamp("us"),
}


def arrow_ints(values: ArrayLike) -> Any:
    """Build an Arrow array from a buffer, because `pyarrow.array` imports pandas, which is slow."""
    held = np.ascontiguousarray(values, np.int64)
    return pa.Array.from_buffers(pa.int64(), len(held), [None, pa.py_buffer(held)])


def arrow_cells(cells: Sequence[Cell]) -> Texts:
    """Build an Arrow string array from buffers, for the same reason."""
    encoded = [(cell or "").encode() for cell in cells]
    valid = np.packbits(np.array([cell is not None for cell in cells], bool), bitorder="little")
    offsets = ints([0, *accumulate(map(len, encoded))])
    buffers = [pa.py_buffer(part) for part in (valid, offsets, b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(cells), buffers)


def typed(texts: Texts, kind: Kind | None, digits: int = MOST_DIGITS) -> Any:
    """Cast the cells to this kind, or leave them all as text if any does not fit."""
    for type in _types(texts, kind, digits):
        try:
            return _cast(texts, type)
        except pa.ArrowException:
            continue
    return texts


def cast_repairs(texts: Texts, type: Any, column: str) -> Any:
    """Cast repaired cells to their column's type. Raise if it cannot hold them exactly."""
    try:
        return _cast(texts, type)
    except pa.ArrowException as error:
        problem = f"A repair of '{column}' does not fit its type, {type}."
        remedy = "Protect the column, or write the output as CSV."
        raise MeasureError(f"{problem} {error}. {remedy}", redacted=f"{problem} {remedy}") from None


def _types(texts: Texts, kind: Kind | None, digits: int) -> list[Any]:
    types = [_TYPES[kind]] if kind in _TYPES else []
    if kind in (Kind.INTEGER, Kind.DECIMAL):
        fractions = pc.replace_substring_regex(texts, r"^[^.]*\.?", "")
        scale = pc.max(pc.utf8_length(fractions)).as_py() or 0
        types += [] if scale else [pa.int64()]
        types += [pa.decimal128(digits, scale)] if scale <= digits else []
    return types


def _cast(texts: Texts, type: Any) -> Any:
    if pa.types.is_dictionary(type):
        return _cast(texts, type.value_type).dictionary_encode().cast(type)
    if pa.types.is_timestamp(type):
        # Times were read as UTC, so drop the zone before casting.
        bare = pc.replace_substring_regex(texts, r"(Z|\+00(:?00)?)$", "")
        return bare.cast(pa.timestamp(type.unit)).cast(type)
    if pa.types.is_integer(type):
        return pc.replace_substring_regex(texts, r"^\+|\.0*$", "").cast(type)
    return texts.cast(type)
