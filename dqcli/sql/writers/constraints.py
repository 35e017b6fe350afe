"""Copies the constraints of one CREATE TABLE statement to another, for SQLite and DuckDB."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import sqlglot

from dqcli.model.tables import folded
from dqcli.sql.writing import is_on_any

_FIRST_WORDS = (
    *("CONSTRAINT", "PRIMARY KEY", "FOREIGN KEY", "UNIQUE", "CHECK"),
    *("NOT", "DEFAULT", "REFERENCES"),
)


class _Element(NamedTuple):
    """A column's definition, or a table's constraint, which has no `column`."""

    name: str
    column: str
    constraints: str


def with_constraints(new: str, old: str, gone: Sequence[str], dialect: str) -> str:
    """List the new table's columns with the old one's constraints, bar those on `gone` columns."""
    kept = [each for each in _elements(old, dialect) if not is_on_any(each.constraints, gone)]
    own = {each.name: each.constraints for each in kept if each.column}
    columns = [f"{each.column} {own.get(each.name, '')}" for each in _elements(new, dialect)]
    return ", ".join([*columns, *(each.constraints for each in kept if not each.column)])


def _elements(sql: str, dialect: str) -> Iterator[_Element]:
    """Split a statement at the commas of its list. Tokens keep the user's own spelling."""
    depth, tokens = 0, list[sqlglot.Token]()
    for token in sqlglot.tokenize(sql, dialect):
        text = sql[token.start : token.end + 1]
        depth -= text == ")"
        if tokens and (depth == 0 or (depth == 1 and text == ",")):
            words = [" ".join(sql[each.start : each.end + 1].upper().split()) for each in tokens]
            at = next((at for at, word in enumerate(words) if word in _FIRST_WORDS), len(words))
            column, constraints = (
                sql[part[0].start : part[-1].end + 1] if part else ""
                for part in (tokens[:at], tokens[at:])
            )
            yield _Element(folded(tokens[0].text), column, constraints)
            tokens = []
        elif depth:
            tokens.append(token)
        depth += text == "("
