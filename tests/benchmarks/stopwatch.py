"""`stopwatch.py FILE COMMAND...` runs the command and writes its seconds and peak bytes to FILE.

A child's peak memory starts from its parent's, so the parent has to be a process as small as this.
"""

import os
import sys
import time

if __name__ == "__main__":
    figures, *command = sys.argv[1:]
    started = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    seconds = time.perf_counter() - started
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    os.write(os.open(figures, os.O_WRONLY), f"{seconds} {peak}".encode())
    sys.exit(os.waitstatus_to_exitcode(status))
