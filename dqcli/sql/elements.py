"""Constructs that SQLAlchemy Core lacks: raw SQL, templates, native types and parameters."""

from collections.abc import Callable, Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.elements import Grouping
from sqlalchemy.types import UserDefinedType

from dqcli.model.values import is_number, text_of

Expr = sa.ColumnElement[Any]
Query = sa.Select[Any] | sa.CompoundSelect[Any]
# Runs a query and returns its rows.
Fetch = Callable[[Query], Sequence[Sequence[Any]]]
AnySelect = TypeVar("AnySelect", bound="sa.Select[*tuple[Any, ...]]")

STAR: Expr = sa.literal_column("*")
# A condition that no row meets. Not every engine has FALSE.
NEVER: Expr = sa.literal_column("1") == sa.literal_column("0")

_STATED_TYPES: dict[type, sa.types.TypeEngine[Any]] = {
    str: sa.Unicode(),
    int: sa.BigInteger(),
    float: sa.Double(),
    Decimal: sa.Numeric(),
    date: sa.Date(),
    datetime: sa.DateTime(),
}


def raw_sql(sql: str | int) -> Expr:
    """Wrap SQL that dq itself wrote. Unlike a parameter, it can be repeated in a GROUP BY."""
    return sa.literal_column(str(sql))


def sql_string(text: str) -> Expr:
    """Write a string literal. It is not escaped, so it must not come from a user."""
    return raw_sql(f"'{text}'")


def flag(condition: Expr) -> Expr:
    """Convert a condition to 1 where it is true, and else to 0."""
    return sa.case((condition, raw_sql(1)), else_=raw_sql(0))


def float_divide(top: Expr, bottom: Expr) -> Expr:
    """Divide two floats. SQLAlchemy's `/` would cast to a decimal, which some engines round."""
    return SqlTemplate("({} / {})", Grouping(top), Grouping(bottom))


def name(text: str) -> sa.quoted_name:
    """Mark an identifier to be always quoted, since no list of reserved words is complete."""
    return sa.quoted_name(text, quote=True)


class QualifiedColumn(sa.ColumnElement[Any]):
    """`alias.column`, without the cost of describing each column of a wide subquery."""

    inherit_cache = False

    def __init__(self, alias: str, column: str) -> None:
        self.parts = (alias, column)


@compiles(QualifiedColumn)
def _write_qualified(element: QualifiedColumn, compiler: SQLCompiler, **_: Any) -> str:
    return ".".join(compiler.preparer.quote(name(part)) for part in element.parts)


class RawSubquery(sa.TableClause):
    """SQL text that stands for a table, under an alias."""

    inherit_cache = False

    def __init__(self, query: Expr, alias: str) -> None:
        super().__init__(alias)
        self.query, self.alias_name = query, alias


@compiles(RawSubquery)
def _write_subquery(element: RawSubquery, compiler: SQLCompiler, **_: Any) -> str:
    return f"{compiler.process(element.query)} {element.alias_name}"


class RewrittenSql(sa.ColumnElement[Any]):
    """An expression, rewritten by a function on SQL text."""

    inherit_cache = False

    def __init__(self, template: Callable[[str], str], inner: Expr) -> None:
        self.template, self.inner = template, inner


@compiles(RewrittenSql)
def _write_rewritten(element: RewrittenSql, compiler: SQLCompiler, **options: Any) -> str:
    return f"({element.template(compiler.process(element.inner, **options))})"


class SqlTemplate(sa.ColumnElement[Any]):
    """Syntax that SQLAlchemy has no construct for, with `{}` where each operand goes."""

    inherit_cache = False

    def __init__(self, template: str, *operands: Expr) -> None:
        self.template, self.operands = template, operands


@compiles(SqlTemplate)
def _write_template(element: SqlTemplate, compiler: SQLCompiler, **options: Any) -> str:
    operands = (compiler.process(operand.self_group(), **options) for operand in element.operands)
    doubles_percents = compiler.dialect.paramstyle.endswith("format")
    template = element.template.replace("%", "%%") if doubles_percents else element.template
    return template.format(*operands)


class NativeType(UserDefinedType[Any]):
    """A type given by the engine's name for it. Its values are never converted."""

    cache_ok = True

    def __init__(self, type_name: str = "") -> None:
        self.type_name = type_name

    def get_col_spec(self, **_: Any) -> str:
        return self.type_name

    def literal_processor(self, dialect: sa.Dialect) -> Callable[[Any], str]:
        """Write values into the SQL. Only a dry run does so, for people to read."""

        def written(value: Any) -> str:
            text = str(value) if isinstance(value, date) else text_of(value)
            return text if is_number(value) else "'" + text.replace("'", "''") + "'"

        return written


def parameter(value: Any) -> Expr:
    """Bind a value unconverted, and state its type only to the drivers that need it."""
    return sa.bindparam(None, value, type_=_parameter_type(_STATED_TYPES.get(type(value))))


@cache
def _parameter_type(stated: sa.types.TypeEngine[Any] | None) -> sa.types.TypeEngine[Any]:
    native = NativeType()
    return native.with_variant(stated, "bigquery", "mssql", "oracle") if stated else native


def sql_text(query: sa.ClauseElement, dialect: sa.Dialect, *, with_values: bool) -> str:
    """Compile a query to text for people to read."""
    sql = str(query.compile(dialect=dialect, compile_kwargs={"literal_binds": with_values}))
    sql = sql.replace(" \n", "\n")
    return sql.replace("%%", "%") if dialect.paramstyle.endswith("format") else sql
