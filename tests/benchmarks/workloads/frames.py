"""The library on frames in memory. Only the call is timed.

The peers are given a Polars frame, which is what they work on.
"""

import sys

from tests.benchmarks.data import generate
from tests.benchmarks.race import Contender, Race, workload
from tests.benchmarks.targets import adds_at_most, faster
from tests.benchmarks.tools import dq, libraries
from tests.benchmarks.workloads import keys, wide

LIBRARIES = ("pandas", "polars")


def races(title, bench, data, checks, target):
    peers = [
        peer(bench.folder, data, checks, is_held=True)
        for peer in (libraries.pointblank, libraries.dataframely)
    ]
    for library in LIBRARIES:
        own = dq.on_frame(bench.folder, data, checks, library)
        yield Race(f"{title} in {library}", [own, *peers], target)


@workload("keys-frame")
def keys_in_a_frame(bench):
    rows = bench.rows(3_000_000)
    data = generate("keys.parquet", keys.COLUMNS, rows)
    yield from races(f"keys, {rows:,} rows", bench, data, keys.CHECKS, faster(3))


@workload("wide-frame")
def wide_frame(bench):
    rows = bench.rows(100_000)
    data = generate("wide.parquet", wide.COLUMNS, rows)
    title = f"wide, {len(wide.COLUMNS)} floats by {rows:,} rows"
    yield from races(title, bench, data, wide.CHECKS, faster(2))


@workload("predict")
def predict(_bench):
    script = libraries.SCRIPTS / "run_predict.py"
    contenders = [
        Contender(name, [sys.executable, script, kind], times_itself=True)
        for name, kind in (("DQPipeline", "checked"), ("Pipeline", "plain"))
    ]
    yield Race("five assertions on a 100-row predict", contenders, adds_at_most(2))
