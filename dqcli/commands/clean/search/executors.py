"""Executors that search blocks in parallel: local threads, or a Dask cluster."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module

from dqcli.commands.clean.search.problem import SearchSettings
from dqcli.model.errors import MeasureError

_CONNECT_SECONDS = 10
_RETRIES = 2


@contextmanager
def executor_for(settings: SearchSettings) -> Iterator[Executor]:
    """Yield the executor that the settings ask for, and stop it afterwards."""
    if settings.cluster is not None:
        with _cluster(settings.cluster) as executor:
            yield executor
        return
    # Threads suffice, because NumPy releases the GIL.
    threads = ThreadPoolExecutor(settings.workers or os.cpu_count())
    try:
        yield threads
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        distributed = import_module("distributed")
    except ImportError:
        raise MeasureError("'cluster' needs Dask. Run: pip install distributed") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MeasureError(
            f"No Dask scheduler answered at {address}: {error}. Start one, or leave 'cluster' out."
        ) from None
    with client:
        yield client.get_executor(pure=False, retries=_RETRIES)
