"""The tables and columns that some SQL may read, judged by its words alone."""

import re
from collections.abc import Iterable
from pathlib import PurePath

from dqcli.io.formats.registry import names_a_file
from dqcli.model.tables import Table
from dqcli.sql.lexer import bracketed_names, reads_unnamed_columns, tokens, unquoted

OWN_TABLE = "T "

# A real table of that name is reached through its schema, or by quotes.
_OTHER_T = re.compile(r"""[."`\[/]\s*T\b""")
# DuckDB reads a file that is named without quotes, too.
_BARE_FILE = re.compile(r"(?i)(?:\bfrom\s|\bjoin\s|,)\s*(\w+(?:\.\w+)+)")
# It gives no column of its rows.
_EXISTS_STAR = re.compile(r"(?i)\bexists\s*\(\s*select\s*\*")


def names_in(sql: str) -> list[str]:
    """Return the words and quoted names in some SQL, and the paths of files."""
    names = (
        text if kind == "word" else unquoted(text)
        for kind, text in tokens(sql)
        if kind in ("word", "name") or (kind == "string" and names_a_file(text[:-1]))
    )
    bare_files = filter(names_a_file, _BARE_FILE.findall(sql))
    return list(dict.fromkeys([*names, *bare_files, *bracketed_names(sql)]))


def files_in(sql: Iterable[str]) -> list[Table]:
    """Return the files that these texts may read. Their paths start at the working directory."""
    names = (name for text in sql for name in names_in(text))
    return [Table(name, folder=".") for name in dict.fromkeys(names) if names_a_file(name)]


def tables_in(sql: str) -> frozenset[str]:
    """Return each word of some SQL that may name a table, normalized like a `TableAddress`."""
    names = (name.casefold() for name in names_in(sql))
    # BigQuery quotes a whole dotted name.
    return frozenset(PurePath(n).name if names_a_file(n) else n.rpartition(".")[2] for n in names)


def only_names(sql: str, *, is_query: bool = False) -> str:
    """Reduce SQL to the names that it may read, as its literals may be secret.

    Where a query's `T` can only be the test's own table or a column, the result starts `OWN_TABLE`.
    """
    names = [name for name in names_in(sql) if not name.isdigit()]
    quoted = ['"{}"'.format(name.replace('"', '""')) for name in names]
    if is_query and "T" in names and not _OTHER_T.search(sql):
        quoted = [OWN_TABLE.strip(), *(name for name in quoted if name != '"T"')]
    return " ".join([*quoted, *(["SELECT *"] if selects_all_columns(sql) else [])])


def selects_all_columns(sql: str) -> bool:
    return reads_unnamed_columns(_EXISTS_STAR.sub("EXISTS (SELECT 1", sql))
