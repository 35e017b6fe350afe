"""Decides which of a table's indexes and constraints a new table inherits, and copies them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from dqcli.model.errors import MeasureError
from dqcli.model.tables import fold_name
from dqcli.sql.lexer import mentioned_columns

_FIRST_WORDS = (
    *("CONSTRAINT", "PRIMARY KEY", "FOREIGN KEY", "UNIQUE", "CHECK"),
    *("NOT", "DEFAULT", "REFERENCES"),
)


class _Element(NamedTuple):
    """A column's definition, or a table's constraint, which has no `column`."""

    name: str
    column: str
    constraints: str


def missing_from(new: Iterable[str], old: Iterable[str]) -> list[str]:
    """List the old columns that the new table lacks."""
    kept = set(map(fold_name, new))
    return [column for column in old if fold_name(column) not in kept]


def is_on_any(definition: str, columns: Sequence[str]) -> bool:
    """Tell whether the SQL of an index or a constraint uses any of these columns of its table."""
    own = re.split(r"(?i)\breferences\b", definition.partition("(")[2])[0]
    return bool(mentioned_columns(own, columns))


def broken_constraint(said: str) -> MeasureError:
    """The error for new rows that an old table's index or constraint refuses."""
    problem = "The new rows break an index or constraint of the old table, which stays as it was"
    remedy = "Correct the data, or drop the index or constraint."
    return MeasureError(f"{problem}: {said.rstrip('.')}. {remedy}", redacted=f"{problem}. {remedy}")


def with_constraints(new: str, old: str, gone: Sequence[str], dialect: str) -> str:
    """List the new table's columns with the old one's constraints, bar those on `gone` columns."""
    kept = [each for each in _elements(old, dialect) if not is_on_any(each.constraints, gone)]
    own = {each.name: each.constraints for each in kept if each.column}
    columns = [f"{each.column} {own.get(each.name, '')}" for each in _elements(new, dialect)]
    return ", ".join([*columns, *(each.constraints for each in kept if not each.column)])


def _elements(sql: str, dialect: str) -> Iterator[_Element]:
    """Split a statement at the commas of its list. Tokens keep the user's own spelling."""
    import sqlglot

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
            yield _Element(fold_name(tokens[0].text), column, constraints)
            tokens = []
        elif depth:
            tokens.append(token)
        depth += text == "("
