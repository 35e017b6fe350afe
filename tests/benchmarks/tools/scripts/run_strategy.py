"""`run_strategy.py STRATEGY on|off TASKS OPTIONS` runs a task file with or without a strategy.

OPTIONS is JSON with any of `memory`, `frame` (a Parquet file to hold as a frame) and `server` (the
process id of a PostgreSQL server, on Linux). The last word on standard error is the CPU seconds.
"""

import json
import os
import resource
import sys
import time
from pathlib import Path

import dqcli
from dqcli.execution import executor
from dqcli.sql.dialects.base import Dialect


def cpu_seconds(server):
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    seconds = sum(usage.ru_utime + usage.ru_stime for usage in usages)
    if server:
        time.sleep(1)  # A backend's time is added to the server's once it has exited.
        ticks = Path(f"/proc/{server}/stat").read_text().rpartition(")")[2].split()[13:15]
        seconds += sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    return seconds


name, switch, tasks, options = *sys.argv[1:4], json.loads(sys.argv[4])
(strategy,) = (each for each in executor.STRATEGIES if each.name == name)
batches, run = [], strategy.run
strategy.run = lambda self, batch: (batches.append(batch), run(self, batch))
if switch == "off":
    executor.STRATEGIES.remove(strategy)
elif strategy is executor.Combined:
    Dialect.bills_by_scan = True

frames = {}
if path := options.get("frame"):
    import polars

    frames[path] = polars.read_parquet(path)
    # A program that holds frames lives long, so its imports are not counted.
    dqcli.run(tasks, tables=frames)

started = cpu_seconds(options.get("server"))
report = dqcli.run(tasks, tables=frames, memory=options.get("memory"))
seconds = cpu_seconds(options.get("server")) - started
assert bool(batches) == (switch == "on"), f"{name} ran {len(batches)} times"
print(json.dumps({"statements": len(report.statements), **json.loads(report.to_json())}))
print(seconds, file=sys.stderr)
