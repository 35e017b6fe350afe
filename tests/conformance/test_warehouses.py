"""What is particular to the cloud drivers: names, connect arguments, time-outs and stops."""

import base64
import json
import os
import signal
import threading

import pytest
import sqlalchemy as sa

import dqcli
from dqcli.sql.dialects.registry import dialect_named
from tests.conformance.cases import Table
from tests.conformance.engines import marked
from tests.conformance.verify import write_tasks
from tests.stand_ins import ENDLESS
from tests.waiting import wait_until

pytestmark = [pytest.mark.warehouse, pytest.mark.usefixtures("folder")]
BOTH = pytest.mark.parametrize("engine", marked("bigquery", "snowflake"), indirect=True)
FAR = Table("far", x=("int", 4, 5))


def run(folder, engine, *definitions, **options):
    tasks = [{"id": n, "definition": keys} for n, keys in enumerate(definitions)]
    return dqcli.run(write_tasks(folder.path, tasks, engine), **options).results


def endless(engine):
    return engine.put(FAR) | {"method": "sql", "query": f"SELECT 1 AS {ENDLESS}"}


@BOTH
def test_a_table_in_another_catalog(engine, folder):
    if engine.name == "bigquery":
        engine.put(FAR, "other", "sales")
    else:
        engine.run("CREATE DATABASE IF NOT EXISTS other")
        engine.run("CREATE SCHEMA IF NOT EXISTS other.sales")
        engine.run("CREATE OR REPLACE TABLE other.sales.far AS SELECT 4 AS x UNION ALL SELECT 5")
        engine.run("USE SCHEMA suite.public")
    places = [{"table": name} for name in ("other.sales.far", "other.sales.Far", "other.sales.fat")]
    places.insert(0, {"table": "far", "database": "other.sales"})
    amount = {"method": "amount", "column": "x", "metrics": ["sum"]}
    *found, slip = run(folder, engine, *(amount | place for place in places))
    assert [result.error or result.metrics["sum"] for result in found] == [9, 9, 9]
    assert "Did you mean 'far'?" in slip.error


@BOTH
def test_a_timeout_cancels_the_query(engine, folder):
    before = engine.service.cancellations()
    (result,) = run(folder, engine, endless(engine), timeout="2s")
    assert "timeout of 2s" in result.error
    assert engine.service.cancellations() == before + 1
    if engine.name == "bigquery":
        assert [*engine.service.jobs.values()][-1]["configuration"]["jobTimeoutMs"] == "3000"
    else:
        assert any("STATEMENT_TIMEOUT_IN_SECONDS = 3" in sql for sql in engine.service.statements)


@BOTH
def test_ctrl_c_cancels_the_query(engine, folder, request):
    # A shell's background job ignores the signal.
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, usual))
    service, before = engine.service, engine.service.cancellations()
    service.statements.clear()

    def interrupt():
        wait_until(lambda: any(ENDLESS in sql for sql in service.statements))
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        run(folder, engine, endless(engine))
    assert service.cancellations() == before + 1


def test_bigquerys_arguments(on_bigquery, folder, monkeypatch):
    def tried(**arguments):
        source = {"url": on_bigquery.service.url, "connect_args": arguments}
        monkeypatch.setattr(on_bigquery, "url", source)
        return run(folder, on_bigquery, on_bigquery.put(FAR) | {"method": "size"})[0]

    assert tried(maximum_bytes_billed=1000, labels={"team": "claims"}).metrics == {"count": 2}
    job = [*on_bigquery.service.jobs.values()][-1]["configuration"]
    assert (job["query"]["maximumBytesBilled"], job["labels"]) == ("1000", {"team": "claims"})
    assert "Did you mean 'location'?" in tried(locaton="EU").error
    assert "Correct or remove 'priority'" in tried(priority="HIGH").error
    key = {"type": "service_account", "private_key": "dummy"}
    url, _ = dialect_named("bigquery").apply_connect_args(
        sa.make_url("bigquery://"), {"credentials_info": key}
    )
    assert json.loads(base64.b64decode(url.query["credentials_base64"])) == key


def test_snowflakes_key_pair_and_mistakes(on_snowflake, folder, monkeypatch):
    from cryptography.hazmat.primitives import serialization as keys
    from cryptography.hazmat.primitives.asymmetric import rsa

    service, place = on_snowflake.service, on_snowflake.put(FAR)

    def tried(parameter="", **arguments):
        url = service.source["url"].replace(":dummy@", "@") + parameter
        source = {"url": url, "connect_args": service.source["connect_args"] | arguments}
        monkeypatch.setattr(on_snowflake, "url", source)
        return run(folder, on_snowflake, place | {"method": "size"})[0]

    locked = keys.BestAvailableEncryption(b"123456")
    key = rsa.generate_private_key(65537, 2048)
    folder.write("dq.p8", key.private_bytes(keys.Encoding.PEM, keys.PrivateFormat.PKCS8, locked))
    assert tried(private_key_file="dq.p8", private_key_file_pwd=123456).metrics == {"count": 2}
    assert service.logins[-1]["AUTHENTICATOR"] == "SNOWFLAKE_JWT"
    assert "Did you mean 'private_key_file'?" in tried(private_keyfile="dq.p8").error
    assert "Correct or remove 'private_key_file'" in tried("&private_key_file=dq.p8").error
