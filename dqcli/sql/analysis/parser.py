"""Parses SQL with sqlglot, and lists the tables in it."""

import logging
from functools import cache
from typing import Any

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError

from dqcli.sql.dialects.registry import dialect_named

Node = Any

# The functions whose meaning matters to the rewriting of users' SQL.
_UNDERSTOOD = (
    *("ANY_VALUE", "AVG", "COALESCE", "COUNT", "FIRST", "FIRST_VALUE", "GREATEST", "IF", "IFNULL"),
    *("IIF", "LAG", "LAST", "LAST_VALUE", "LEAD", "LEAST", "MAX", "MIN", "NULLIF", "SUM"),
)

# It would print a warning, with the SQL, about syntax that it does not know.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())


def sqlglot_dialect(backend: str) -> str:
    """Return sqlglot's name for a SQLAlchemy backend."""
    return dialect_named(backend).sqlglot_name or backend


def parse(sql: str, dialect: str, *, keep_calls: bool = False) -> Node | None:
    """Return the first statement's syntax tree, or None if sqlglot cannot read the SQL.

    With `keep_calls`, most function calls stay anonymous, and so are written back as typed.
    """
    try:
        own = Dialect.get_or_raise(dialect)
        parser = _call_keeping_parser(type(own))(dialect=own) if keep_calls else own.parser()
        trees = parser.parse(own.tokenize(sql), sql)
    except (SqlglotError, ValueError, RecursionError):
        return None
    return trees[0] if trees else None


@cache
def _call_keeping_parser(dialect: type[Dialect]) -> Any:
    usual = dialect.parser_class
    functions = {name: build for name, build in usual.FUNCTIONS.items() if name in _UNDERSTOOD}
    return type("CallKeepingParser", (usual,), {"FUNCTIONS": functions})


def other_tables(tree: Node) -> list[exp.Table]:
    """List the tables and table functions in users' SQL, apart from its CTEs and `T`."""
    own = {"t", *(cte.alias.casefold() for cte in tree.find_all(exp.CTE))}
    return [t for t in tree.find_all(exp.Table) if t.db or t.name.casefold() not in own]


def dotted_name(table: exp.Table) -> str:
    return ".".join(part.name for part in table.parts)
