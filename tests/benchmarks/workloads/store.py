"""A long history must not slow the commands that touch only its end."""

import shutil
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

import dqcli
from dqcli.model.results import Result
from dqcli.store import tables
from dqcli.store.connection import Store
from dqcli.store.recording import Recording, record
from dqcli.store.rows import series_of
from tests.benchmarks.cache import cached
from tests.benchmarks.race import Contender, Race, workload
from tests.benchmarks.targets import time_within
from tests.benchmarks.tools.dq import DQ

COLUMNS = [f"c{number}" for number in range(50)]
RESULTS_A_RUN = 2 * len(COLUMNS)
START = datetime(2020, 1, 1, tzinfo=UTC)
PIPELINE = """
name: pipeline
tasks:
  - id: T
    definition: {table: t.csv, column: "*", method: complete}
    execution: [{tag: raw}, {tag: refined}]
comparisons: [{testId: T, tags: [raw, refined], expect: {count: equal}}]
"""
COMMANDS = {
    "recording a run": ["run", "--batch", "today", "--quiet"],
    "dq compare": ["compare", "raw", "refined"],
    "dq history TEST": ["history", "T.c7"],
}


@workload("store")
def million_results(bench):
    """Hourly runs of 100 tests, for over a year."""
    write_pipeline(bench.folder)
    runs = bench.rows(1_000_000 // RESULTS_A_RUN)
    stores = {f"{runs * RESULTS_A_RUN:,} results": "large.sqlite", "one run": "small.sqlite"}
    shutil.copy(filled(bench.folder, runs), bench.folder / "large.sqlite")
    for title, arguments in COMMANDS.items():
        contenders = [
            Contender(f"dq with {size}", [DQ, *arguments, "--store", store])
            for size, store in stores.items()
        ]
        yield Race(title, contenders, time_within(1.5))


def write_pipeline(folder):
    (folder / "t.csv").write_text(f"{','.join(COLUMNS)}\n{','.join('1' * len(COLUMNS))}\n")
    (folder / "tasks.yaml").write_text(PIPELINE)


def filled(folder, runs):
    return cached(f"store_{runs}.sqlite", _layout(), lambda path: _fill(path, folder, runs))


def _layout():
    columns = [list(table.c) for table in tables.schema.sorted_tables]
    return PIPELINE + repr([columns, Result.__struct_fields__])


def _fill(path, folder, runs):
    results = dqcli.run(folder / "tasks.yaml", store=folder / "first.sqlite").results
    store = Store(str(path))
    for first in range(0, runs, 100):
        recording = Recording(series=set(map(series_of, results)))
        for run in range(first, min(first + 100, runs)):
            stamp = {
                "run_id": f"{run:08}",
                "batch": f"b{run}",
                "measured_at": START + timedelta(hours=run),
            }
            recording.results += [replace(result, **stamp) for result in results]
        record(store, recording)
