"""Every difference between engines, and the relations that queries are built on."""

from functools import cache
from importlib import import_module

from dqcli.sql.dialect import Dialect

_DIALECTS = {
    "duckdb": "duckdb:DuckDB",
    "postgresql": "postgresql:PostgreSQL",
    "sqlite": "sqlite:SQLite",
}


@cache
def dialect_named(backend: str) -> Dialect:
    """The overrides for a SQLAlchemy backend, or the portable base where there are none."""
    if backend not in _DIALECTS:
        return Dialect()
    module, name = _DIALECTS[backend].split(":")
    dialect: Dialect = getattr(import_module(f"dqcli.sql.{module}"), name)()
    return dialect
