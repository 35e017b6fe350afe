"""The exit codes of `dq`."""

from enum import IntEnum


class ExitCode(IntEnum):
    PASSED = 0
    FAILED = 1
    USAGE = 2
    ERROR = 3


class Stopped(BaseException):
    """Raised on a stop signal. Unlike KeyboardInterrupt, click does not turn it into exit 1."""

    def __init__(self, signal: int) -> None:
        self.signal = signal


def exit_code(status: str, *, strict: bool) -> ExitCode:
    if status == "error":
        return ExitCode.ERROR
    return ExitCode.FAILED if status == "fail" or (strict and status == "warn") else ExitCode.PASSED
