"""Keeps the exit code true under a memory limit, such as `ulimit -v`.

Short of memory, a library may end the process itself: OpenBLAS exits with 1, which to `dq`'s caller
means bad data. So the work is done in a child process, whose exit code counts only if it says so.
"""

import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

from dqcli.cli.exits import Exit

_ENDED = (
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

    The parent passes on each of the `stops` as SIGUSR1, so that the child hears a Ctrl-C once.
    """
    import fcntl

    # OpenBLAS reserves a buffer for each of its threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    (heard, said), (lifeline, held) = os.pipe(), os.pipe()
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [*stops, signal.SIGCHLD])
    if child := os.fork():
        os.close(said)
        _watch(child, heard, stops)
    for stop in stops:
        signal.signal(stop, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
    # If the parent is killed, the pipe closes and SIGIO ends the child.
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    os.close(held)
    return lambda code: os.write(said, bytes([code]))


def _watch(child: int, heard: int, stops: Sequence[int]) -> NoReturn:
    stopped = 0
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    while not os.waitpid(child, os.WNOHANG)[0]:
        if (number := signal.sigwait([*stops, signal.SIGCHLD])) != signal.SIGCHLD:
            stopped = 128 + number
            os.kill(child, signal.SIGUSR1)
    os.set_blocking(heard, False)
    with suppress(OSError, ValueError):
        (code,) = os.read(heard, 1)
        os._exit(stopped if code == 128 + signal.SIGUSR1 else code)
    with suppress(OSError):
        os.write(2, b"" if stopped else _ENDED)
    os._exit(stopped or Exit.BROKEN)
