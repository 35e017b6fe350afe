"""Finds the tables that a user's SQL reads, beside the tested rows `T`."""

import re
from functools import cache

# Importing the parser would double the time of a short run, and most SQL names no other table.
_MAY_NAME_A_TABLE = re.compile(
    r"\bjoin\b|\bfrom\b(?!\s+T\s*(?:$|\)|(?:where|group|order)\b))", re.IGNORECASE
)


@cache
def tables_in(sql: str, backend: str) -> list[str]:
    """Return the tables' dotted names, or none if sqlglot cannot parse the SQL."""
    if not _MAY_NAME_A_TABLE.search(sql):
        return []
    from dqcli.sql.analysis.parser import dotted_name, other_tables, parse, sqlglot_dialect

    tree = parse(sql, sqlglot_dialect(backend))
    return [dotted_name(t) for t in other_tables(tree) if t.db or t.name] if tree else []
