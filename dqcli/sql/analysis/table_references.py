"""Finds the tables that a user's SQL reads, beside the tested rows `T`."""

import re
from functools import cache

# Importing the parser would double the time of a short run, and most SQL names no other table.
_MAY_NAME_A_TABLE = re.compile(
    r"\bjoin\b|\bfrom\b(?!\s+T\s*(?:$|\)|(?:where|group|order)\b))", re.IGNORECASE
)
_MAY_READ_A_TABLE = re.compile(
    r"""\b(?:from|table)\b                               # a subquery
      | (?:"|\b(?!(?:in|and|or|not)\b)\w+) \s* \(        # a call
      | /\* | --                                         # a comment, which could hide one
      | \.\s*[^\d\s] | [^\w\s.,()'"<>=!+*/%-]            # row.function, a cast, a rare operator
    """,
    re.IGNORECASE | re.VERBOSE,
)


def may_read_tables(sql: str) -> bool:
    """Tell whether the SQL may read any table, also one that only a function of it names."""
    return bool(_MAY_READ_A_TABLE.search(sql))


@cache
def tables_in(sql: str, backend: str) -> list[str]:
    """Return the tables' dotted names, or none if sqlglot cannot parse the SQL."""
    if not _MAY_NAME_A_TABLE.search(sql):
        return []
    from dqcli.sql.analysis.parser import dotted_name, other_tables, parse, sqlglot_dialect

    tree = parse(sql, sqlglot_dialect(backend))
    return [dotted_name(t) for t in other_tables(tree) if t.db or t.name] if tree else []
