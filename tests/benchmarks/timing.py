"""Wall time and peak memory of whole processes, with every run's answers checked."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks.race import BenchmarkFailed

STOPWATCH = [sys.executable, "-I", "-S", Path(__file__).with_name("stopwatch.py")]
NO_TELEMETRY = {"SODA_CORE_TELEMETRY_ENABLED": "false", "DO_NOT_TRACK": "1"}


class Timing(NamedTuple):
    name: str
    seconds: float
    peak_bytes: int


def time_in_turns(contenders, folder, repeats):
    """Each contender's median time and highest peak. Taking turns spreads a busy spell over all."""
    _warm_up, *rounds = [
        [time_once(contender, folder) for contender in contenders] for _ in range(1 + repeats)
    ]
    return [
        Timing(
            runs[0].name,
            statistics.median(run.seconds for run in runs),
            max(run.peak_bytes for run in runs),
        )
        for runs in zip(*rounds, strict=True)
    ]


def time_once(contender, folder):
    if contender.before:
        contender.before()
    with tempfile.NamedTemporaryFile("r") as figures:
        done = subprocess.run(
            [*STOPWATCH, figures.name, *contender.command],
            cwd=folder,
            env=_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        measured = figures.read()
    if not measured or done.returncode not in contender.exits or "Traceback" in done.stderr:
        output = done.stdout[-3000:] + done.stderr[-3000:]
        raise BenchmarkFailed(f"{contender.name} exited {done.returncode}:\n{output}")
    if contender.verify:
        contender.verify(done.stdout)
    seconds, peak = measured.split()
    seconds = done.stderr.split()[-1] if contender.times_itself else seconds
    return Timing(contender.name, float(seconds), int(peak))


def _environment():
    """The caller's, less what would send results to a real store or recompile on every start."""
    unwanted = ("DQ_STORE", "PYTHONDONTWRITEBYTECODE")
    return {
        name: value for name, value in os.environ.items() if name not in unwanted
    } | NO_TELEMETRY
