"""Finds the tables that a user's SQL reads, beside the tested rows `T`."""

import re
from functools import cache

# Importing the parser would double the time of a short run, and most SQL names no other table.
_MAY_NAME_A_TABLE = re.compile(
    r"\bjoin\b|\bfrom\b(?!\s+T\s*(?:$|\)|(?:where|group|order)\b))", re.IGNORECASE
)
_SQLGLOT_NAMES = {"postgresql": "postgres", "mariadb": "mysql"}


@cache
def tables_in(sql: str, backend: str) -> list[str]:
    """Return the tables' dotted names, or none if sqlglot cannot parse the SQL."""
    if not _MAY_NAME_A_TABLE.search(sql):
        return []
    import sqlglot
    from sqlglot import exp

    try:
        tree = sqlglot.parse_one(sql, read=_SQLGLOT_NAMES.get(backend, backend))
    except (sqlglot.errors.SqlglotError, RecursionError):
        return []
    own = {"", "t", *(cte.alias.casefold() for cte in tree.find_all(exp.CTE))}
    tables = (t for t in tree.find_all(exp.Table) if t.db or t.name.casefold() not in own)
    return [".".join(part.name for part in table.parts) for table in tables]
