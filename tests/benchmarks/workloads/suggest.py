"""Drafting a task file for a table of ten columns, which must then pass it."""

import subprocess

from tests.benchmarks.data import generate
from tests.benchmarks.race import BenchmarkFailed, Contender, Race, workload
from tests.benchmarks.targets import seconds_under
from tests.benchmarks.tools.dq import DQ
from tests.benchmarks.workloads import profile

COLUMNS = {
    "id": "i + 1",
    "invoice": "printf('INV-%09d', i)",
    "placed": "timestamp '2025-01-01' + to_seconds(3 * i)",
    "due": "date '2025-01-01' + (i // 30000 + skewed(i, 'due', 60))::int",
    **profile.COLUMNS,
}


@workload("suggest-parquet")
def on_parquet(bench):
    yield race(bench, "orders.parquet", "Parquet")


@workload("suggest-csv", by_default=False)
def on_csv(bench):
    yield race(bench, "orders.csv", "CSV")


def race(bench, name, form):
    rows, tasks, verified = bench.rows(10_000_000), bench.folder / "tasks.yaml", set()

    def verify(output):
        if output not in verified:
            tasks.write_text(output)
            run = subprocess.run([DQ, "run", "--strict"], cwd=bench.folder, capture_output=True)
            if run.returncode or output.count("method: unique") != 2:
                raise BenchmarkFailed(f"The draft is wrong:\n{output}\n{run.stdout.decode()}")
            verified.add(output)

    command = [DQ, "suggest", generate(name, COLUMNS, rows).file]
    title = f"suggest, {rows:,} rows by {len(COLUMNS)} columns of {form}"
    return Race(title, [Contender("dq suggest", command, verify=verify)], seconds_under(10))
