"""The engines under test. Each stores a table, and says what a definition must say to find it."""

import pytest

from tests.conformance.engines.frames import Arrow, ChunkedArrow, Pandas, Polars
from tests.conformance.engines.local import Arrays, Csv, DuckDB, Parquet, SQLite
from tests.conformance.engines.postgresql import PostgreSQL

ENGINES = {engine.name: engine for engine in (SQLite, DuckDB, Parquet, Arrays, Csv, PostgreSQL)}
ENGINES |= {engine.name: engine for engine in (Pandas, Polars, ChunkedArrow, Arrow)}
EVERY_ENGINE = [pytest.param(name, marks=kind.marks) for name, kind in ENGINES.items()]
