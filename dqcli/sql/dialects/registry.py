"""Every difference between engines, and the relations that queries are built on."""

from functools import cache
from importlib import import_module

from dqcli.sql.dialects.base import Dialect

# By SQLAlchemy's name for the backend.
DIALECTS = {
    "bigquery": "bigquery:BigQuery",
    "clickhousedb": "clickhouse:ClickHouse",
    "databricks": "spark:Databricks",
    "duckdb": "duckdb:DuckDB",
    "hive": "spark:Spark",
    "mariadb": "mariadb:MariaDB",
    "mssql": "sqlserver:SQLServer",
    "mysql": "mariadb:MySQL",
    "oracle": "oracle:Oracle",
    "postgresql": "postgresql:PostgreSQL",
    "redshift": "redshift:Redshift",
    "snowflake": "snowflake:Snowflake",
    "sqlite": "sqlite:SQLite",
    "trino": "trino:Trino",
}


@cache
def dialect_named(backend: str) -> Dialect:
    """The overrides for a SQLAlchemy backend, or the portable base where there are none."""
    if backend not in DIALECTS:
        return Dialect()
    module, name = DIALECTS[backend].split(":")
    dialect: Dialect = getattr(import_module(f"dqcli.sql.dialects.{module}"), name)()
    return dialect
