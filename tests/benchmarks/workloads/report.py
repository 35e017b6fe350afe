"""The page of a large project: 2,000 tests, each with a month of daily runs."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

import dqcli
from tests.benchmarks.cache import cached
from tests.benchmarks.race import BenchmarkFailed, Contender, Race, workload
from tests.benchmarks.targets import seconds_under
from tests.benchmarks.tools.dq import DQ

RUNS = 30
TASKS = """
name: sensors
defaults: {definition: {table: readings, column: "*"}}
tasks:
  - {id: filled, definition: {method: complete}}
  - {id: within, definition: {method: range, range: [0, 99]}, alert: warning}
  - {id: states, definition: {method: code}}
  - {id: levels, definition: {method: amount}, expect: {mean: {at_most: 51}}}
"""


@workload("report")
def report(bench):
    columns = bench.rows(500)
    tasks, page = bench.folder / "tasks.yaml", bench.folder / "report.html"
    tasks.write_text(TASKS)

    def record(store):
        draw = np.random.default_rng(0)
        for day in range(RUNS):
            values = draw.normal(50, 12, (900 + day, columns)).round(-1)
            frame = pd.DataFrame(values).add_prefix("sensor_")
            now = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=day)
            dqcli.run(tasks, tables={"readings": frame}, store=store, now=now)

    def verify(_output):
        if (found := page.read_text().count('<details class="entry"')) != 4 * columns:
            raise BenchmarkFailed(f"The page has {found} tests.")

    store = cached(f"history_{columns}.sqlite", TASKS, record)
    command = [DQ, "report", "--store", store, "--html", page]
    title = f"a page of {4 * columns:,} tests, {RUNS} runs each"
    yield Race(title, [Contender("dq report", command, verify=verify)], seconds_under(15))
