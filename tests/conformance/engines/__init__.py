"""The engines under test. Each stores a table, and says what a definition must say to find it."""

import pytest

from tests.conformance.engines.clickhouse import ClickHouse
from tests.conformance.engines.frames import Arrow, ChunkedArrow, Pandas, Polars
from tests.conformance.engines.local import Arrays, Csv, DuckDB, Parquet, SQLite
from tests.conformance.engines.mariadb import MariaDB
from tests.conformance.engines.postgresql import PostgreSQL
from tests.conformance.engines.spark import Spark

_LOCAL = (SQLite, DuckDB, Parquet, Arrays, Csv, Pandas, Polars, ChunkedArrow, Arrow)
_SERVERS = (PostgreSQL, MariaDB, ClickHouse, Spark)

ENGINES = {engine.name: engine for engine in _LOCAL + _SERVERS}
EVERY_ENGINE = [pytest.param(name, marks=kind.marks) for name, kind in ENGINES.items()]
