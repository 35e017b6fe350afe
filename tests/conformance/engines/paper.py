"""Engines that cannot be started for a test. A parser reads the SQL that is written for them."""

from typing import NamedTuple

import sqlglot
from sqlalchemy.dialects import mssql, oracle, postgresql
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

    def sql(self, query):
        driver = self.driver(paramstyle="named")
        return str(query.compile(dialect=driver, compile_kwargs={"render_postcompile": True}))

    def faults(self, query):
        """What the parser has against the query."""
        try:
            tree = sqlglot.parse_one(self.sql(query), self.parser)
        except sqlglot.ParseError as error:
            return {str(error)}
        unknown = {call.name.lower() for call in tree.find_all(exp.Anonymous)} - set(self.unlisted)
        return unknown | _unportable(tree)


def _unportable(tree):
    """What parses everywhere, and yet some of these engines reject."""
    faults = set()
    for select in tree.find_all(exp.Select):
        if select.args.get("where") and not select.args.get("from_"):
            faults.add(f"WHERE without FROM: {select}")
        if any(isinstance(each.unalias().unnest(), exp.Predicate) for each in select.expressions):
            faults.add(f"A condition as a column: {select}")
    own = {(n.name, n.quoted) for n in tree.find_all(exp.Identifier) if n.name.startswith("dq_")}
    return faults | {
        f"{name} is folded only at times" for name, was in own if (name, not was) in own
    }


PAPER = {
    "bigquery": Paper("BigQuery", "bigquery", _backticked),
    "databricks": Paper("Databricks", "databricks", _backticked),
    "oracle": Paper(
        "Oracle",
        "oracle",
        oracle.base.OracleDialect,
        ("numtodsinterval", "rawtohex", "sys_extract_utc"),
    ),
    "redshift": Paper("Redshift", "redshift", postgresql.base.PGDialect, ("json_serialize",)),
    "snowflake": Paper("Snowflake", "snowflake"),
    "mssql": Paper("SQL Server", "tsql", _sql_server, ("switchoffset",)),
}
