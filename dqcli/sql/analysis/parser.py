"""Parses SQL with sqlglot, writes it back, and lists the tables in it."""

import logging
from functools import cache
from typing import Any

from sqlglot import Dialect, Generator, exp
from sqlglot.errors import SqlglotError

from dqcli.sql.dialects.registry import dialect_named

Node = Any

# The functions whose meaning matters to the rewriting of users' SQL.
_UNDERSTOOD = (
    *("ANY_VALUE", "AVG", "COALESCE", "COUNT", "FIRST", "FIRST_VALUE", "GREATEST", "IF", "IFNULL"),
    *("IIF", "LAG", "LAST", "LAST_VALUE", "LEAD", "LEAST", "MAX", "MIN", "NULLIF", "SUM"),
)
# MariaDB lacks the function that sqlglot would write, and DuckDB's versions differ on which it is.
_REGEX_OPERATORS = {"mysql": "REGEXP", "duckdb": "~"}

# It would print a warning, with the SQL, about syntax that it does not know.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())


def sqlglot_dialect(backend: str) -> str:
    """Return sqlglot's name for a SQLAlchemy backend."""
    return dialect_named(backend).sqlglot_name or backend


def parse(sql: str, dialect: str, *, keep_calls: bool = False) -> Node | None:
    """Return the first statement's syntax tree, or None if sqlglot cannot read the SQL.

    With `keep_calls`, most function calls stay anonymous, and so are written back as typed.
    """
    try:
        own = Dialect.get_or_raise(dialect)
        parser = _call_keeping_parser(type(own))(dialect=own) if keep_calls else own.parser()
        trees = parser.parse(own.tokenize(sql), sql)
    except (SqlglotError, ValueError, RecursionError):
        return None
    return trees[0] if trees else None


@cache
def _call_keeping_parser(dialect: type[Dialect]) -> Any:
    usual = dialect.parser_class
    # A function with a syntax of its own may look up its builder.
    kept = {*_UNDERSTOOD, *usual.FUNCTION_PARSERS}
    functions = {name: build for name, build in usual.FUNCTIONS.items() if name in kept}
    return type("CallKeepingParser", (usual,), {"FUNCTIONS": functions})


def write(tree: Node, dialect: str, **options: Any) -> str:
    """Write back a tree that was parsed with `keep_calls`, in the same dialect."""
    generator = _form_keeping_generator(dialect)
    return str(generator(dialect=dialect, normalize_functions=False, **options).generate(tree))


@cache
def _form_keeping_generator(dialect: str) -> Any:
    """Return a generator that leaves alone what sqlglot would translate to something else."""
    usual = Dialect.get_or_raise(dialect).generator_class
    forms = {**usual.TRANSFORMS, exp.WithinGroup: Generator.withingroup_sql}
    if operator := _REGEX_OPERATORS.get(dialect):
        forms[exp.RegexpLike] = lambda self, node: self.binary(node, operator)
    # SQLite's would be REAL, which divides otherwise.
    decimal = {exp.DataType.Type.DECIMAL: "DECIMAL"} if dialect == "sqlite" else {}
    members = {"TRANSFORMS": forms, "TYPE_MAPPING": usual.TYPE_MAPPING | decimal}
    return type("FormKeepingGenerator", (usual,), members)


def other_tables(tree: Node) -> list[exp.Table]:
    """List the tables and table functions in users' SQL, apart from its CTEs and `T`."""
    own = {"t", *(cte.alias.casefold() for cte in tree.find_all(exp.CTE))}
    return [t for t in tree.find_all(exp.Table) if t.db or t.name.casefold() not in own]


def dotted_name(table: exp.Table) -> str:
    return ".".join(part.name for part in table.parts)
