"""What history costs: sketches in a run, drift in a long history, and a merge of a year."""

import shutil
from datetime import UTC, datetime, timedelta

import yaml
from msgspec.structs import replace

import dqcli
from dqcli.store.connection import Store
from dqcli.store.recording import Recording, record
from tests.benchmarks.data import generate
from tests.benchmarks.race import Contender, Race, workload
from tests.benchmarks.targets import seconds_under, time_within
from tests.benchmarks.tools import dq
from tests.benchmarks.workloads import profile, start, store

DAYS = 365
WATCHES = "expect: {count: {usual: true, max_change: 20%}}"


@workload("states")
def states(bench):
    for rows, kind, checks in (
        (start.ROWS, "orders.csv", start),
        (bench.rows(10_000_000), "profile.parquet", profile),
    ):
        data = generate(kind, checks.COLUMNS, rows)
        kept = dq.contender(bench.folder, data, checks.CHECKS, name="dq with states")
        title = f"states, {rows:,} rows of {kind}"
        yield Race(title, [kept, _unrecorded(bench, data, checks.CHECKS)], time_within(1.1))
    yield _merge(bench)


def _unrecorded(bench, data, checks):
    contender = dq.contender(bench.folder, data, checks, name="dq without states")
    path = contender.command[2]
    tasks = yaml.safe_load(path.read_text())
    tasks["defaults"]["execution"] = {"reporting": "log"}
    path.write_text(yaml.safe_dump(tasks))
    return contender


def _merge(bench):
    data = generate("profile.parquet", profile.COLUMNS, bench.rows(100_000))
    tasks = dq.contender(bench.folder, data, profile.CHECKS).command[2]
    location = bench.folder / "year.sqlite"
    results = dqcli.run(tasks, store=location, batch="0").results
    recording, now = Recording(), datetime.now(UTC)
    for day in range(1, DAYS):
        time = now - timedelta(day)
        stamp = {"run_id": f"{day:03}", "batch": str(day), "measured_at": time}
        recording.results += [replace(result, **stamp) for result in results]
    record(Store(str(location)), recording)
    command = [dq.DQ, "history", "--merge", "--strict", "--store", location]
    title = f"merging {DAYS} batches of {len(results)} profiles"
    return Race(title, [Contender("dq history --merge", command)], seconds_under(5))


@workload("drift")
def drift(bench):
    """Hourly runs of 100 tests, each held to its last run and to its band."""
    runs = bench.rows(1_000_000 // store.RESULTS_A_RUN)
    store.write_pipeline(bench.folder)
    contenders = []
    for size in (runs, min(runs, 60 * 24)):
        shutil.copy(store.filled(bench.folder, size), bench.folder / f"{size}.sqlite")
        now = (store.START + timedelta(hours=size)).isoformat()
        command = [dq.DQ, "run", "watched.yaml", "--strict", "--now", now, "--batch", "today"]
        name = f"dq with {size * store.RESULTS_A_RUN:,} results"
        contenders.append(Contender(name, [*command, "--store", f"{size}.sqlite"]))
    watched = store.PIPELINE.replace("    execution:", f"    {WATCHES}\n    execution:")
    (bench.folder / "watched.yaml").write_text(watched)
    yield Race("drift on 100 hourly tests", contenders, time_within(1.5))
