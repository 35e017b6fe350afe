"""Engines that cannot be started for a test. A parser reads the SQL that is written for them."""

from typing import NamedTuple

import sqlglot
from sqlalchemy.dialects import mssql, mysql, oracle, postgresql
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.sql.compiler import IdentifierPreparer
from sqlglot import exp


def _backticked(**options):
    driver = DefaultDialect(**options)
    driver.identifier_preparer = IdentifierPreparer(driver, "`", "`", "`")
    return driver


def _sql_server(**options):
    driver = mssql.base.MSDialect(**options)
    driver._supports_offset_fetch = True
    return driver


class Paper(NamedTuple):
    """`driver` makes SQLAlchemy's own dialect, or the nearest that it ships.

    `unlisted` are functions in the engine's manual that sqlglot does not know.
    """

    title: str
    parser: str
    driver: object = DefaultDialect
    unlisted: tuple[str, ...] = ()

    def faults(self, query):
        """What the parser has against the query."""
        driver = self.driver(paramstyle="named")
        sql = str(query.compile(dialect=driver, compile_kwargs={"render_postcompile": True}))
        try:
            tree = sqlglot.parse_one(sql, self.parser)
        except sqlglot.ParseError as error:
            return {str(error)}
        return {call.name.lower() for call in tree.find_all(exp.Anonymous)} - set(self.unlisted)


PAPER = {
    "bigquery": Paper("BigQuery", "bigquery", _backticked),
    "databricks": Paper("Databricks", "databricks", _backticked),
    "mysql": Paper("MySQL 8", "mysql", mysql.base.MySQLDialect),
    "oracle": Paper(
        "Oracle",
        "oracle",
        oracle.base.OracleDialect,
        ("numtodsinterval", "rawtohex", "sys_extract_utc"),
    ),
    "redshift": Paper("Redshift", "redshift", postgresql.base.PGDialect),
    "snowflake": Paper("Snowflake", "snowflake"),
    "mssql": Paper("SQL Server", "tsql", _sql_server, ("switchoffset",)),
    "trino": Paper("Trino", "trino"),
}
