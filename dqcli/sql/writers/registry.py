"""Finds the generator and the writer for an engine."""

import sqlalchemy as sa

from dqcli.model.errors import MeasureError
from dqcli.sql.writers.duckdb import DuckDBGenerator, DuckDBWriter
from dqcli.sql.writers.generator import Generator
from dqcli.sql.writers.mariadb import MariaDBGenerator, MariaDBWriter
from dqcli.sql.writers.postgresql import PostgreSQLGenerator, PostgreSQLWriter
from dqcli.sql.writers.sqlite import SQLiteGenerator, SQLiteWriter
from dqcli.sql.writers.writer import Writer

_ENGINES: dict[str, tuple[type[Generator], type[Writer]]] = {
    "sqlite": (SQLiteGenerator, SQLiteWriter),
    "duckdb": (DuckDBGenerator, DuckDBWriter),
    "postgresql": (PostgreSQLGenerator, PostgreSQLWriter),
    "mariadb": (MariaDBGenerator, MariaDBWriter),
    "mysql": (MariaDBGenerator, MariaDBWriter),
}


def classes_for(engine: str) -> tuple[type[Generator], type[Writer]]:
    if engine not in _ENGINES:
        raise MeasureError(
            f"dq cannot build a table and swap it in safely on '{engine}'. "
            "Use files, SQLite, DuckDB, PostgreSQL, MariaDB or MySQL."
        )
    return _ENGINES[engine]


def writer_for(connection: sa.Connection) -> Writer:
    return classes_for(connection.dialect.name)[1](connection)
