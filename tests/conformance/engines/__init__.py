"""The engines under test. Each stores a table, and says what a definition must say to find it."""

import pytest

from tests.conformance.engines.clickhouse import ClickHouse
from tests.conformance.engines.frames import Arrow, ChunkedArrow, Pandas, Polars
from tests.conformance.engines.local import Arrays, Csv, DuckDB, Parquet, SQLite
from tests.conformance.engines.mariadb import MariaDB, MySQL
from tests.conformance.engines.postgresql import PostgreSQL
from tests.conformance.engines.spark import Spark
from tests.conformance.engines.trino import Trino
from tests.conformance.engines.warehouses import BigQuery, Snowflake

_LOCAL = (SQLite, DuckDB, Parquet, Arrays, Csv, Pandas, Polars, ChunkedArrow, Arrow)
_SERVERS = (PostgreSQL, MariaDB, MySQL, ClickHouse, Spark, Trino)
# Too slow for more than the traps and the tests of tables.
_STAND_INS = (BigQuery, Snowflake)

ENGINES = {engine.name: engine for engine in _LOCAL + _SERVERS + _STAND_INS}


def marked(*names):
    """Engines as a test's parameters, each with the marker that selects it."""
    return [pytest.param(name, marks=ENGINES[name].marks) for name in names]


EVERY_ENGINE = marked(*(engine.name for engine in _LOCAL + _SERVERS))
