"""Hashes of values in memory: for sketches, and to find the few rows that may repeat a value."""

import os
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dqcli.arrays.duckdb_numpy import load_numpy
from dqcli.model.states import HASH_BITS

# Temporaries of this many values stay in the processor's cache.
CHUNK = 1 << 16
# Below this many rows, Arrow counts every value as quickly.
FEWEST_HASHED = 100_000

_SIEVE_BITS = 21
# An odd number near 2**64 over the golden ratio spreads any pattern into the high bits.
_SCRAMBLER = np.uint64(0x9E3779B97F4A7C15)
_MIXER = np.uint64(0xD6E8FEB86659FD93)


def hashes_of_rows(columns: Sequence[Any], *, halved: bool = False) -> NDArray[Any]:
    """Hash the rows of Arrow columns in DuckDB, as neither Arrow nor NumPy can."""
    import pyarrow as pa

    names = [f"c{number}" for number in range(len(columns))]
    shared = _database(os.getpid())
    with shared.cursor() as database:
        database.execute("SET enable_progress_bar = false")
        load_numpy(database)
        rows = database.from_arrow(pa.table(list(columns), names=names))
        sql = f"hash({', '.join(names)})"
        (hashes,) = rows.select(f"({sql} >> 32)::UINTEGER" if halved else sql).fetchnumpy().values()
    return np.asarray(hashes)


@cache
def _database(process: int) -> Any:
    """Return an empty DuckDB database. It is kept, as opening one costs a million hashes."""
    import duckdb

    return duckdb.connect(config={"threads": 1})


def hashes_of_floats(values: NDArray[Any]) -> NDArray[np.uint64]:
    """Hash doubles as DuckDB does, so that sketches made in SQL and on arrays can merge."""
    bits: NDArray[np.uint64] = (values + 0.0).view(np.uint64)
    for _ in range(2):
        bits ^= bits >> 32
        bits *= _MIXER
    bits ^= bits >> 32
    return bits


def lowest(chunks: Iterable[NDArray[np.uint64]], distinct: int, size: int) -> list[int]:
    """Return the `size` lowest hashes of `distinct` values, cut to the bits that are stored."""
    ceiling = np.uint64(min(2**64 - 1, (2 * size << 64) // max(1, distinct)))
    low = [hashes[hashes <= ceiling] >> (64 - HASH_BITS) for hashes in chunks]
    return sorted(set(np.concatenate(low).tolist()))[:size] if low else []


def may_repeat(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Flag each 64-bit integer, or halved hash, that occurs again, and a few that do not.

    Half-width digests sort in under half the time, and equal values have equal digests.
    """
    starts = range(0, len(values), CHUNK)

    def top_bits(start: int, bits: int) -> Any:
        part = values[start : start + CHUNK]
        if part.dtype == np.uint32:
            return part >> (32 - bits)
        return (part.view(np.uint64) * _SCRAMBLER >> (64 - bits)).view(np.int64)

    short = np.empty(len(values), np.uint32)
    for start in starts:
        short[start : start + CHUNK] = top_bits(start, 32)
    short.sort()
    is_suspect = np.zeros(1 << _SIEVE_BITS, np.bool_)
    is_suspect[short[1:][short[1:] == short[:-1]] >> (32 - _SIEVE_BITS)] = True
    return np.concatenate([is_suspect.take(top_bits(at, _SIEVE_BITS)) for at in starts])
