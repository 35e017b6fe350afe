from contextlib import closing

import pytest

from dqcli.execution.strategies import cost_estimates
from tests.conformance.engines import ENGINES
from tests.conformance.engines.spark import UNHELPFUL_DEFAULTS
from tests.servers import required
from tests.spark_server import spark
from tests.stand_ins.bigquery import bigquery
from tests.stand_ins.snowflake import snowflake


@pytest.fixture(scope="session")
def on_postgresql(postgresql):
    with closing(ENGINES["postgresql"](postgresql)) as engine:
        yield engine


@pytest.fixture(scope="session")
def on_mariadb(mariadb):
    with closing(ENGINES["mariadb"](mariadb)) as engine:
        yield engine


@pytest.fixture(scope="session")
def on_mysql(mysql):
    with closing(ENGINES["mysql"](mysql)) as engine:
        yield engine


@pytest.fixture(scope="session")
def on_trino(trino):
    with closing(ENGINES["trino"](trino)) as engine:
        yield engine


@pytest.fixture(scope="session")
def on_clickhouse(tmp_path_factory):
    with closing(ENGINES["clickhouse"](tmp_path_factory.mktemp("clickhouse"))) as engine:
        yield engine


@pytest.fixture(scope="session")
def on_spark(tmp_path_factory):
    files = tmp_path_factory.mktemp("spark")
    with (
        required(spark(**UNHELPFUL_DEFAULTS)) as url,
        closing(ENGINES["spark"](url, files)) as engine,
    ):
        yield engine


@pytest.fixture(scope="session")
def on_bigquery():
    with bigquery() as service:
        yield ENGINES["bigquery"](service)


@pytest.fixture(scope="session")
def on_snowflake(tmp_path_factory):
    with (
        snowflake(tmp_path_factory.mktemp("snowflake")) as source,
        closing(ENGINES["snowflake"](source)) as engine,
    ):
        yield engine


@pytest.fixture
def engine_named(request, tmp_path):
    def named(name):
        kind = ENGINES[name]
        return request.getfixturevalue(f"on_{name}") if kind.is_shared else kind(tmp_path)

    return named


@pytest.fixture
def engine(request, engine_named, monkeypatch):
    """The engine that the test is parametrized with. Only `arrays` takes the array path."""
    for threshold in ("FEWEST_ROWS", "FEWEST_SCANS"):
        monkeypatch.setattr(cost_estimates, threshold, 0 if request.param == "arrays" else 10**9)
    return engine_named(request.param)
