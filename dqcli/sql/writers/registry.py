"""Finds the builder and the writer for an engine."""

import sqlalchemy as sa

from dqcli.model.errors import MeasureError
from dqcli.sql.writers.builder import Builder
from dqcli.sql.writers.duckdb import DuckDBBuilder, DuckDBWriter
from dqcli.sql.writers.mariadb import MariaDBBuilder, MariaDBWriter
from dqcli.sql.writers.postgresql import PostgreSQLBuilder, PostgreSQLWriter
from dqcli.sql.writers.sqlite import SQLiteBuilder, SQLiteWriter
from dqcli.sql.writers.writer import Writer

_ENGINES: dict[str, tuple[type[Builder], type[Writer]]] = {
    "sqlite": (SQLiteBuilder, SQLiteWriter),
    "duckdb": (DuckDBBuilder, DuckDBWriter),
    "postgresql": (PostgreSQLBuilder, PostgreSQLWriter),
    "mariadb": (MariaDBBuilder, MariaDBWriter),
    "mysql": (MariaDBBuilder, MariaDBWriter),
}


def classes_for(engine: str) -> tuple[type[Builder], type[Writer]]:
    if engine not in _ENGINES:
        raise MeasureError(
            f"dq cannot build a table and swap it in safely on '{engine}'. "
            "Use files, SQLite, DuckDB, PostgreSQL, MariaDB or MySQL."
        )
    return _ENGINES[engine]


def writer_for(connection: sa.Connection) -> Writer:
    return classes_for(connection.dialect.name)[1](connection)
