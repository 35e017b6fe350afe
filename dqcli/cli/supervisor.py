"""Keeps the exit code correct under a memory limit, such as `ulimit -v`.

Out of memory, a library may end the process itself: OpenBLAS exits with 1, which to `dq`'s caller
means bad data. So a child process does the work, and reports its exit code through a pipe.
"""

import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

from dqcli.cli.exit_codes import ExitCode

_ENDED_EARLY = (
    b"Error: dq was ended early, most likely by its memory limit. "
    b"Raise the limit (ulimit -v or -d), or lower --memory.\n"
)


def is_memory_limited() -> bool:
    if sys.platform != "linux":
        return False
    import resource

    limits = (resource.RLIMIT_AS, resource.RLIMIT_DATA)
    return any(resource.getrlimit(limit)[0] != resource.RLIM_INFINITY for limit in limits)


def supervise(stops: Sequence[int]) -> Callable[[int], object]:
    """Fork, and return in the child a function that reports its exit code.

    The parent forwards each of the `stops` as SIGUSR1, so that the child gets a Ctrl-C only once.
    """
    import fcntl

    # OpenBLAS reserves a buffer for each of its threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    (code_reader, code_writer), (alive_reader, alive_writer) = os.pipe(), os.pipe()
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [*stops, signal.SIGCHLD])
    if child := os.fork():
        os.close(code_writer)
        _wait_for(child, code_reader, stops)
    for stop in stops:
        signal.signal(stop, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
    # If the parent is killed, the pipe closes and SIGIO ends the child.
    fcntl.fcntl(alive_reader, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(alive_reader, fcntl.F_SETFL, os.O_ASYNC)
    os.close(alive_writer)
    return lambda code: os.write(code_writer, bytes([code]))


def _wait_for(child: int, code_reader: int, stops: Sequence[int]) -> NoReturn:
    stopped = 0
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    while not os.waitpid(child, os.WNOHANG)[0]:
        if (number := signal.sigwait([*stops, signal.SIGCHLD])) != signal.SIGCHLD:
            stopped = 128 + number
            os.kill(child, signal.SIGUSR1)
    os.set_blocking(code_reader, False)
    with suppress(OSError, ValueError):
        (code,) = os.read(code_reader, 1)
        os._exit(stopped if code == 128 + signal.SIGUSR1 else code)
    with suppress(OSError):
        os.write(2, b"" if stopped else _ENDED_EARLY)
    os._exit(stopped or ExitCode.ERROR)
