"""`dq run` in a loop, beside a real dbt project that rebuilds its models in a loop."""

import os
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
import yaml

import dqcli

ROUNDS = int(os.environ.get("DQ_TEST_ROUNDS", 50))
ORDERS, CUSTOMERS = 20_000, 500
REFUNDS = ORDERS // 100

# Each way in which dbt replaces rows: create and rename, a view, delete and insert, and TRUNCATE.
MODELS = {
    "customers": f"{{{{ config(materialized='table') }}}} select generate_series(1, {CUSTOMERS}) id",
    "orders": f"""{{{{ config(materialized='table') }}}}
        select n id, 1 + n % {CUSTOMERS} customer_id, case when n % 100 = 0 then -1 else n end paid
        from generate_series(1, {ORDERS}) n""",
    "enriched": """{{ config(materialized='table') }}
        select o.* from {{ ref('orders') }} o join {{ ref('customers') }} c on c.id = customer_id""",
    "merged": "{{ config(materialized='incremental', unique_key='id') }} table {{ ref('orders') }}",
    "reloaded": """{{ config(materialized='incremental',
            pre_hook='{% if is_incremental() %} truncate {{ this }} {% endif %}') }}
        select * from {{ ref('orders') }}""",
    "viewed": "{{ config(materialized='view') }} select * from loaded",
}
TABLES = [name for name in MODELS if name != "customers"]
# Each test's definition, and its right status and metrics.
TESTS = {
    "size": ("method: size", "pass", {"count": ORDERS}),
    "key": ("method: unique, column: id", "pass", {"count": ORDERS, "duplicates": 0}),
    "paid": ("method: amount, column: paid", "pass", {"count": ORDERS, "min": -1}),
    "range": ("method: range, column: paid, range: [0, null]", "fail", {"toolow": REFUNDS}),
    "refunds": ("method: sql, query: 'select count(*) from T where paid < 0' | expect: {value: 0}", "fail", {"value": REFUNDS}),
    "customer": ("method: reference, column: customer_id, references: {table: customers, column: id}", "pass", {"count": ORDERS, "orphans": 0}),
}  # fmt: skip


@pytest.fixture
def dbt(folder, pg):
    """A function that builds the project once."""
    url = sa.make_url(pg.url())
    target = {"type": "postgres", "schema": "public", "threads": 3, "dbname": url.database}
    target |= {"host": url.host, "port": url.port, "user": url.username, "password": url.password}
    folder.write("dbt/profiles.yml", yaml.dump({"live": {"target": "t", "outputs": {"t": target}}}))
    folder.write("dbt/dbt_project.yml", "name: live\nprofile: live\n")
    for name, sql in MODELS.items():
        folder.write(f"dbt/models/{name}.sql", sql.encode())
    pg.run(f"CREATE TABLE loaded AS {MODELS['orders'].partition('}}')[2]}")
    quiet = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}

    def build():
        done = subprocess.run(
            [os.environ.get("DQ_TEST_DBT", "dbt"), "run", "--profiles-dir", "."],
            cwd=folder.path / "dbt",
            env=os.environ | quiet,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stdout + done.stderr

    return build


@pytest.mark.dbt
def test_no_hang_and_no_wrong_verdict_beside_dbt(folder, pg, dbt):
    tasks = {f"{t}-{id}": f"table: {t}, {test[0]}" for t in TABLES for id, test in TESTS.items()}
    path, stop, rounds = folder.tasks(pg.source(), **tasks), threading.Event(), Counter()

    def rebuild():
        while not stop.is_set():
            dbt()
            rounds["dbt"] += 1

    dbt()
    with ThreadPoolExecutor() as threads:
        building = threads.submit(rebuild)
        try:
            while min(rounds["dbt"], rounds["dq"]) < ROUNDS and not building.done():
                for result in dqcli.run(path, timeout="2m").results:
                    _, status, metrics = TESTS[result.id.partition("-")[2]]
                    assert result.status == status, result
                    assert metrics.items() <= result.metrics.items(), result
                rounds["dq"] += 1
        finally:
            stop.set()
        building.result()
    print(dict(rounds))
    assert pg.run("SELECT deadlocks FROM pg_stat_database WHERE datname = current_database()") == [(0,)]  # fmt: skip
