"""Completeness and uniqueness of five columns that could be keys."""

from tests.benchmarks.checks import Check
from tests.benchmarks.data import generate, load_postgresql
from tests.benchmarks.race import Race, workload
from tests.benchmarks.targets import faster
from tests.benchmarks.tools.lineup import ON_FILES, ON_SERVERS, line_up
from tests.servers import postgresql

# Multiplying modulo a prime scrambles the row numbers without repeating one.
SCRAMBLED = "(i * 1103515245 % 2147483647)"
EARLIER_ROW_AT_TIMES = "if(sometimes(i, 'again', 0.01), floor(i * uniform(i, 'who'))::bigint, i)"
COLUMNS = {
    "row_id": "i + 1",
    "account_id": "(bits(i, 'account') >> 1)::bigint",
    "event_uuid": "md5(i::varchar)::uuid::varchar",
    "order_code": f"if(sometimes(i, 'no code', 0.02), null, printf('C%08X', {SCRAMBLED}))",
    "email": f"""if(sometimes(i, 'no email', 0.05), null,
        printf('user%d@example.com', bits({EARLIER_ROW_AT_TIMES}, 'email') >> 16))""",
}
CHECKS = [Check("complete", list(COLUMNS)), Check("unique", list(COLUMNS))]


@workload("keys-parquet")
def on_parquet(bench):
    rows = bench.rows(10_000_000)
    contenders = line_up(ON_FILES, bench, generate("keys.parquet", COLUMNS, rows), CHECKS)
    yield Race(f"keys, {rows:,} rows of Parquet", contenders, faster(2))


@workload("keys-csv")
def on_csv(bench):
    rows = bench.rows(10_000_000)
    contenders = line_up(ON_FILES, bench, generate("keys.csv", COLUMNS, rows), CHECKS)
    yield Race(f"keys, {rows:,} rows of CSV", contenders, faster(1.3))


@workload("keys-postgresql")
def on_postgresql(bench):
    rows = bench.rows(1_000_000)
    with postgresql() as url:
        table = load_postgresql(url, "keys", generate("keys.csv", COLUMNS, rows))
        contenders = line_up(ON_SERVERS, bench, table, CHECKS)
        yield Race(f"keys, {rows:,} rows in PostgreSQL", contenders, faster(2))
