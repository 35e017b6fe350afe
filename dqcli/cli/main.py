"""The `dq` command. Its modules import the library only when they run, so that help is instant."""

import atexit
import gc
import os
import signal
import sys
import threading
from contextlib import suppress
from types import FrameType

from dqcli.cli.exits import Exit, Stopped
from dqcli.cli.supervisor import is_memory_limited, supervise

_STOPS = [stop for stop in signal.Signals if stop.name in ("SIGINT", "SIGTERM", "SIGHUP")]
_SECONDS_TO_EXIT = 1
_WAITS_LEFT = iter(range(100, 0, -1))


def main() -> None:
    # Collecting garbage while modules load, and taking them apart at the end, would between them
    # add a quarter to a short run.
    gc.set_threshold(200_000, 20, 100)
    # Under nohup, one is ignored.
    stops = [stop for stop in _STOPS if signal.getsignal(stop) != signal.SIG_IGN]
    report = None
    if is_memory_limited():
        report, stops = supervise(stops), [signal.SIGUSR1]
    code: int = Exit.BROKEN

    def leave() -> None:
        os._exit(code)

    # The first to be registered runs last, just before modules would be taken apart.
    atexit.register(leave)
    for stop in stops:
        signal.signal(stop, _stop)
    code = execute(sys.argv[1:])
    for stop in stops:
        signal.signal(stop, signal.SIG_IGN)
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, AttributeError):
            stream.flush()
    if report:
        report(code)
    if threading.active_count() > 1:
        # Python would wait for ever for a thread that waits for a silent server.
        timer = threading.Timer(_SECONDS_TO_EXIT, leave)
        timer.daemon = True
        timer.start()


def _stop(number: int, frame: FrameType | None) -> None:
    """It waits a little while a module loads, as some extensions would swallow the exception."""
    while frame is not None and "importlib._bootstrap" not in frame.f_code.co_filename:
        frame = frame.f_back
    if frame is None or not next(_WAITS_LEFT, 0):
        raise Stopped(number)
    threading.Timer(0.02, os.kill, [os.getpid(), number]).start()


def execute(arguments: list[str]) -> int:
    """Run a command line, and give its exit code."""
    try:
        # Only now, so that a signal while click loads is a stop like any other.
        from dqcli.cli.group import run_command_line

        return run_command_line(arguments)
    except Stopped as stop:
        with suppress(OSError, AttributeError):
            sys.stderr.write("Stopped.\n")
        return 128 + stop.signal
