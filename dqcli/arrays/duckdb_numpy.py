"""Makes it safe for several threads to pass NumPy arrays to and from DuckDB."""

import threading
from typing import Any

_loading = threading.Lock()
_is_loaded = threading.Event()


def load_numpy(database: Any) -> None:
    """Have DuckDB look NumPy up in one thread alone. Call it before passing an array either way.

    DuckDB does so at a process's first transfer, under a C++ lock. A second thread would wait for
    that lock while holding the interpreter's, which the first one needs: a deadlock that no
    time-out can end.
    """
    with _loading:
        if not _is_loaded.is_set():
            database.execute("SELECT 1").fetchnumpy()
            _is_loaded.set()
