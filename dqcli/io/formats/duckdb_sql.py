"""Builds pieces of DuckDB's SQL as text."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path


def literal(text: str) -> str:
    """Quote text as a literal. Bound parameters would make DuckDB import pandas."""
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def literals(texts: Iterable[str]) -> str:
    return ", ".join(map(literal, texts))


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def full_match(cell: str, pattern: str) -> str:
    return f"regexp_full_match({cell}, {literal(pattern)})"


def null_if_in(words: Iterable[str], cell: str) -> str:
    """Return SQL for the cell, or NULL where it is one of the words."""
    listed = literals(words)
    return f"CASE WHEN {cell} NOT IN ({listed}) THEN {cell} END" if listed else cell


def paths_sql(paths: Iterable[Path]) -> str:
    """Return a list of paths, escaped because DuckDB takes each as a glob."""
    # DuckDB wants UTF-8, whatever the locale made of the name.
    names = (glob.escape(os.fsencode(path).decode(errors="replace")) for path in paths)
    return f"[{literals(names)}]"
