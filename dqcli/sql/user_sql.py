"""Users' conditions and queries on a relation, with its mixed columns as the SQL means them."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from dqcli.model.errors import MeasureError, Unreachable
from dqcli.model.fragments import mentioned_columns, without_text_tests
from dqcli.model.kinds import Kind
from dqcli.sql.columns import Field, Reading
from dqcli.sql.elements import STAR, Enclosed, Expr, Qualified, name, verbatim
from dqcli.sql.relation import Relation

if TYPE_CHECKING:
    from dqcli.sql.column_uses import Rewritten

_SLOT = re.compile(r"\bdq_(value|text|stray)_([0-9]+)\b")


class Condition(NamedTuple):
    """`unjudged` is true where a stray word makes `holds` NULL, and None if none can."""

    holds: Expr
    unjudged: Expr | None = None


class UserSelect(NamedTuple):
    """`unjudged` is true for the rows from which `select` would read a stray word as a value."""

    select: sa.Select[Any]
    unjudged: Expr | None = None


def user_condition(relation: Relation, sql: str, *, is_rule: bool = False) -> Condition:
    """The condition on one of the relation's rows."""

    def trial(empty: Relation, found: "Rewritten") -> None:
        empty.fetch(empty.select(_filled(empty, found, found.sql)))

    if (found := _rewritten(relation, sql, relation.alias, trial)) is None:
        return Condition(relation.dialect.user_sql(sql))
    return Condition(_filled(relation, found, found.sql), _unjudged(relation, found))


def user_query(relation: Relation, sql: str) -> UserSelect:
    """The query, with the relation as its table T."""

    def trial(empty: Relation, found: "Rewritten") -> None:
        empty.fetch(_select(empty, sql, found))

    found = _rewritten(relation, sql, None, trial)
    return UserSelect(_select(relation, sql, found), found and _unjudged(relation, found))


def _rewritten(
    relation: Relation, sql: str, alias: str | None, trial: Callable[[Relation, "Rewritten"], None]
) -> "Rewritten | None":
    """None where the SQL reads no mixed column, which is found out without a parser."""
    doubtful = mentioned_columns(without_text_tests(sql), relation.columns)
    columns = [relation.column(each) for each in mentioned_columns(sql, relation.columns)]
    asked = [column for column in columns if column.name in doubtful or column.is_declared()]
    held = {c.name: what for c in asked if c.mixed and (what := c.mixed())}
    if not (mixed := {each: what for each, what in held.items() if what.kind is not Kind.TEXT}):
        return None
    from dqcli.sql.column_uses import Uses

    texts = held.keys() - mixed.keys()
    dialect = "sqlite" if relation.dialect.is_loosely_typed else "duckdb"
    uses = Uses(sql, dialect, mixed, texts, relation.columns, alias)
    found = uses.rewritten()
    if found.is_guess:
        try:
            trial(relation.where(verbatim(1) == verbatim(0)), found)
        except Unreachable:
            raise
        except MeasureError:
            return uses.rewritten(guesses_text=True)
    return found


def _select(relation: Relation, sql: str, found: "Rewritten | None") -> sa.Select[Any]:
    columns: dict[str, Expr] = {
        each: Qualified(relation.alias, each) for each in mentioned_columns(sql, relation.columns)
    }
    if found:
        sql = found.sql
        columns |= {each: _slot(relation, found, "value", each) for each in found.as_values}
        columns |= _slots(relation, found, sql)
    labelled = [
        value.label(label if _SLOT.fullmatch(label) else name(label))
        for label, value in columns.items()
    ]
    loaded = relation.select(*labelled or [verbatim(1).label("dq_row")])
    asked = Enclosed(relation.dialect.user_sql(sql), "dq_query")
    return sa.select(STAR).select_from(asked).add_cte(loaded.cte(sa.quoted_name("T", quote=False)))


class _Filled(sa.ColumnElement[Any]):
    """SQL with an expression in the place of each slot."""

    inherit_cache = False

    def __init__(self, sql: Expr, slots: dict[str, Expr]) -> None:
        self.sql, self.slots = sql, slots


@compiles(_Filled)
def _write_filled(element: _Filled, compiler: SQLCompiler, **options: Any) -> str:
    return _SLOT.sub(
        lambda slot: f"({compiler.process(element.slots[slot[0]], **options)})",
        compiler.process(element.sql, **options),
    )


def _unjudged(relation: Relation, found: "Rewritten") -> Expr | None:
    return _filled(relation, found, found.unjudged) if found.unjudged else None


def _filled(relation: Relation, found: "Rewritten", sql: str) -> Expr:
    return _Filled(relation.dialect.user_sql(sql), _slots(relation, found, sql))


def _slots(relation: Relation, found: "Rewritten", sql: str) -> dict[str, Expr]:
    names = list(found.columns)
    return {s[0]: _slot(relation, found, s[1], names[int(s[2])]) for s in _SLOT.finditer(sql)}


def _slot(relation: Relation, found: "Rewritten", what: str, column: str) -> Expr:
    cell, reading = relation.cell(column), Reading.of(found.columns[column].kind)
    if what == "text":
        return cell
    values = relation.read(Field(column, reading))
    if what == "stray":
        return values.value.is_(None) & cell.is_not(None)
    if reading is Reading.TIME and relation.dialect.is_loosely_typed:
        # SQLite's SQL compares times as they are spelled.
        return sa.case((values.value.is_not(None), cell))
    return relation.dialect.for_arithmetic(values.value, values.type)
