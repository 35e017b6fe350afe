"""Reads Arrow columns' buffers directly, without `pyarrow.compute`, which is slow to import."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def chunks_of(cells: Any) -> list[Any]:
    return list(getattr(cells, "chunks", [cells]))


def without_views(values: Any) -> Any:
    """Convert string views, which Polars uses and few of Arrow's functions take, to strings."""
    return values.cast(pa.large_string()) if pa.types.is_string_view(values.type) else values


def present_numbers(cells: Any) -> NDArray[Any]:
    """Return the floats or 64-bit integers that are not NULL. The result may be read-only."""
    dtype = np.dtype(f"{'f' if pa.types.is_floating(cells.type) else 'i'}{cells.type.byte_width}")
    parts = [_present(part, dtype) for part in chunks_of(cells) if len(part) > part.null_count]
    return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, dtype), *parts])


def _present(cells: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Read one chunk from its buffers, since Arrow's `to_numpy` would import pandas."""
    (validity, data), end = cells.buffers(), cells.offset + len(cells)
    values = np.frombuffer(data, dtype, end)[cells.offset :]
    values.flags.writeable = False
    if not cells.null_count:
        return values
    is_present = np.unpackbits(np.frombuffer(validity, np.uint8), count=end, bitorder="little")
    return values[is_present[cells.offset :].view(np.bool_)]
