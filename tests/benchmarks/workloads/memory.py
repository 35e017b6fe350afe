"""Memory stays bounded: by a budget on a huge file, and by itself on a server."""

from tests.benchmarks.checks import Check
from tests.benchmarks.data import generate, load_postgresql
from tests.benchmarks.race import Race, workload
from tests.benchmarks.targets import memory_under, memory_within
from tests.benchmarks.tools import dq
from tests.benchmarks.workloads import keys, profile
from tests.servers import postgresql

COLUMNS = keys.COLUMNS | profile.COLUMNS
CHECKS = keys.CHECKS + profile.CHECKS
SPILL_CHECKS = [
    Check("unique", ["account_id", "email"]),
    Check("amount", ["price"]),
    Check("code", ["status"]),
]
SPILL_COLUMNS = {name: COLUMNS[name] for check in SPILL_CHECKS for name in check.columns}


@workload("spill", by_default=False)
def spill(bench):
    rows = bench.rows(100_000_000)
    data = generate("events.parquet", SPILL_COLUMNS, rows)
    contender = dq.contender(
        bench.folder, data, SPILL_CHECKS, "--memory", "2GB", name="dq --memory 2GB"
    )
    title = f"keys and profile, {rows:,} rows of Parquet"
    yield Race(title, [contender], memory_under(2000))


@workload("flat-memory")
def flat_memory(bench):
    with postgresql() as url:
        contenders = [_on_server(bench, url, bench.rows(rows)) for rows in (1_000_000, 100_000)]
        yield Race("keys and profile in PostgreSQL", contenders, memory_within(1.1))


def _on_server(bench, url, rows):
    data = generate("events.csv", COLUMNS, rows)
    table = load_postgresql(url, f"events_{rows}", data)
    return dq.contender(bench.folder, table, CHECKS, name=f"dq on {rows:,} rows")
