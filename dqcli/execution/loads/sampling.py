"""Draws rows by a hash of their key, so that every engine and file format gives the same sample."""

from collections.abc import Sequence
from decimal import Decimal

import sqlalchemy as sa

from dqcli.model.kinds import Kind
from dqcli.sql.columns import ColumnType, ReadAs
from dqcli.sql.elements import Expr, parameter, raw_sql, sql_string
from dqcli.sql.relation import Relation

_HASH_DIGITS = 12


def sample(relation: Relation, share: Decimal, key: Sequence[str]) -> Relation:
    return relation.where(is_drawn(relation, key_text(relation, key), share))


def key_text(relation: Relation, key: Sequence[str]) -> Expr:
    """Return a text for each row's key."""
    parts = [sa.func.coalesce(_canonical(relation, column), sql_string("")) for column in key]
    return relation.dialect.concat(parts, "|")


def is_drawn(relation: Relation, text: Expr, share: Decimal) -> Expr:
    """Return whether the text hashes into the first `share` of all hashes."""
    dialect = relation.dialect
    digits = dialect.substring(dialect.md5(text), raw_sql(1), raw_sql(_HASH_DIGITS))
    return digits < parameter(f"{int(share * 16**_HASH_DIGITS):0{_HASH_DIGITS}x}")


def _canonical(relation: Relation, wanted: str) -> Expr:
    """Spell a value the same way for every engine, file format and notation."""
    dialect, column = relation.dialect, relation.column(wanted)
    kind = column.inferred_kind()
    text = relation.read(relation.field(wanted, ReadAs.CODE)).value
    if column.type.kind is not Kind.TEXT:
        return text
    if kind.is_time:
        values = relation.read(relation.field(wanted, ReadAs.TIME))
        return sa.func.coalesce(dialect.time_text(values.value, values.type), text)
    if kind is Kind.BOOLEAN:
        return sa.func.lower(text)
    # A fraction is trimmed wherever it stands, so that one stray word cannot change the sample.
    text = column.plain_number(text) if kind.is_number else text
    is_fraction = text.like(sql_string("%.%0")) & dialect.matches(text, r"-?[0-9]+\.[0-9]+")
    spellings: list[tuple[Expr, Expr]] = [(is_fraction, dialect.without_trailing_zeros(text))]
    if kind.is_number and column.is_untyped_text:
        # Programs differ in when they write an exponent, as in 1.000001e+06.
        as_float = dialect.float_text(dialect.parse_number(text, ColumnType(Kind.FLOAT)))
        spellings.append((text.ilike(sql_string("%e%")), sa.func.coalesce(as_float, text)))
    return sa.case(*spellings, else_=text)
