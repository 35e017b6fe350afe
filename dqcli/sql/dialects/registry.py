"""The registry of SQL dialects, by SQLAlchemy's name for the backend."""

from functools import cache

from dqcli.plugins import Registry
from dqcli.sql.dialects.base import Dialect

_BUILTINS = {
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

DIALECTS: Registry[type[Dialect]] = Registry(
    "dqcli.dialects", Dialect, {name: f"{__package__}.{path}" for name, path in _BUILTINS.items()}
)


@cache
def dialect_named(backend: str) -> Dialect:
    """Return a SQLAlchemy backend's dialect, or the standard one if it has none."""
    return DIALECTS.get(backend, Dialect)()
