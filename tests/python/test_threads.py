"""Threads that pass a new process's first arrays to and from DuckDB do not deadlock."""

import subprocess
import sys

import pytest

# Slow imports let another thread run while DuckDB is looking NumPy up.
RACE = """
import builtins, sys, threading, time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np, pandas, pyarrow as pa, sqlalchemy as sa

from dqcli.arrays.hashing import hashes_of_rows
from dqcli.io.sessions.local import ARRAY_TABLE, LocalSession
from dqcli.model.settings import Settings

session = LocalSession("files", None, Settings(), [], Path.cwd)
transfer = {
    "hash": lambda: len(hashes_of_rows([pa.array(["a", "b", "c"])])),
    "fetch": lambda: session.fetch_arrays(sa.select(sa.literal(3)))[0][0],
    "send": lambda: len(session.fetch_with_array(sa.select(ARRAY_TABLE), np.arange(3))),
}[sys.argv[1]]
start, real_import = threading.Barrier(4), builtins.__import__


def slow_import(name, *arguments, **options):
    time.sleep(0.1 if name.startswith("numpy") else 0)
    return real_import(name, *arguments, **options)


def work(_):
    start.wait()
    return transfer()


builtins.__import__ = slow_import
with ThreadPoolExecutor(4) as threads:
    print(*threads.map(work, range(4)))
"""


@pytest.mark.parametrize("transfer", ["hash", "fetch", "send"])
def test_the_first_transfers_may_start_together(folder, transfer):
    command = [sys.executable, "-c", RACE, transfer]
    assert subprocess.check_output(command, text=True, timeout=60) == "3 3 3 3\n"
