"""The entry point of `dq`. Commands import the library only when they run, so help is instant."""

import atexit
import gc
import os
import signal
import sys
import threading
from contextlib import suppress
from types import FrameType

from dqcli.cli.exit_codes import ExitCode, Stopped
from dqcli.cli.supervisor import is_memory_limited, supervise

_STOP_SIGNALS = [stop for stop in signal.Signals if stop.name in ("SIGINT", "SIGTERM", "SIGHUP")]
_SECONDS_TO_EXIT = 1
# How often a stop signal may be put off while a module is being imported.
_RETRIES_LEFT = iter(range(100, 0, -1))


def main() -> None:
    # Garbage collection during imports and module teardown at exit would together
    # add a quarter to a short run.
    gc.set_threshold(200_000, 20, 100)
    # Leave ignored signals ignored, such as SIGHUP under nohup.
    stops = [stop for stop in _STOP_SIGNALS if signal.getsignal(stop) != signal.SIG_IGN]
    report_code = None
    if is_memory_limited():
        report_code, stops = supervise(stops), [signal.SIGUSR1]
    code: int = ExitCode.ERROR

    def exit_now() -> None:
        os._exit(code)

    # Registered first so that it runs last, just before module teardown.
    atexit.register(exit_now)
    for stop in stops:
        signal.signal(stop, _on_stop_signal)
    code = execute(sys.argv[1:])
    for stop in stops:
        signal.signal(stop, signal.SIG_IGN)
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, AttributeError):
            stream.flush()
    if report_code:
        report_code(code)
    if threading.active_count() > 1:
        # Python would wait forever for a thread that is blocked on an unresponsive server.
        timer = threading.Timer(_SECONDS_TO_EXIT, exit_now)
        timer.daemon = True
        timer.start()


def _on_stop_signal(number: int, frame: FrameType | None) -> None:
    """Raise Stopped. During an import, retry shortly: some extensions swallow the exception."""
    while frame is not None and "importlib._bootstrap" not in frame.f_code.co_filename:
        frame = frame.f_back
    if frame is None or not next(_RETRIES_LEFT, 0):
        raise Stopped(number)
    threading.Timer(0.02, os.kill, [os.getpid(), number]).start()


def execute(arguments: list[str]) -> int:
    """Run a command line, and return its exit code."""
    try:
        # Imported here, so that a signal during click's import is handled like any other.
        from dqcli.cli.group import run_command_line

        return run_command_line(arguments)
    except Stopped as stop:
        with suppress(OSError, AttributeError):
            sys.stderr.write("Stopped.\n")
        return 128 + stop.signal
