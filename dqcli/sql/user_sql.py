"""Users' conditions and queries on a relation, with its mixed columns as the SQL means them."""

import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from dqcli.model.errors import MeasureError, Unreachable
from dqcli.model.kinds import Kind
from dqcli.sql.columns import Column, ColumnType, Field, Mixed, ReadAs
from dqcli.sql.elements import NEVER, STAR, Expr, QualifiedColumn, RawSubquery, name, raw_sql
from dqcli.sql.lexer import mentioned_columns, without_text_tests
from dqcli.sql.mixed_columns import is_placeholder
from dqcli.sql.relation import Relation

if TYPE_CHECKING:
    from dqcli.sql.analysis.mixed_column_rewrite import Rewritten

_SLOT = re.compile(r"\bdq_(value|text|stray)_([0-9]+)\b")
_INNERMOST_PARSE = re.compile(r"\bdq_parse_([0-9]+)\(((?:(?!dq_parse_).)*?), dq_end\)", re.DOTALL)
_REAL_TEXT = Mixed(Kind.TEXT, has_strays=False)


class Condition(NamedTuple):
    """`unjudged` is true where a stray word makes `holds` NULL, and None if none can."""

    holds: Expr
    unjudged: Expr | None = None


class UserSelect(NamedTuple):
    """`unjudged` is true for the rows from which `select` would read a stray word as a value."""

    select: sa.Select[Any]
    unjudged: Expr | None = None


def user_condition(relation: Relation, sql: str, *, is_rule: bool = False) -> Condition:
    """Return the condition on one row. A rule judges all rows, and so has no use for an index."""

    def holds(rows: Relation, rewrite: "Rewritten | None") -> Expr:
        return _Filled(rows, rewrite, rewrite.sql) if rewrite else rows.dialect.user_sql(sql)

    def trial(rows: Relation, rewrite: "Rewritten") -> sa.Select[Any]:
        return rows.select(holds(rows, rewrite))

    rewrite = _rewritten(relation, sql, trial, alias=relation.alias, is_rule=is_rule)
    return Condition(holds(relation, rewrite), _unjudged(relation, rewrite))


def user_query(relation: Relation, sql: str) -> UserSelect:
    """Return the query, with the relation as its table T."""
    rewrite = _rewritten(relation, sql, partial(_select, sql))
    return UserSelect(_select(sql, relation, rewrite), _unjudged(relation, rewrite))


def _rewritten(
    relation: Relation,
    sql: str,
    trial: Callable[[Relation, "Rewritten"], sa.Select[Any]],
    *,
    alias: str | None = None,
    is_rule: bool = False,
) -> "Rewritten | None":
    """Rewrite a condition on the table `alias`, or else a query. Return None if it can run as is.

    That is mostly clear without a parser. `trial` builds the statement that tests a guess.
    """
    columns = [relation.column(each) for each in mentioned_columns(sql, relation.columns)]
    doubtful = mentioned_columns(without_text_tests(sql), relation.columns)
    surveys = {
        c.name: c.mixed for c in columns if c.mixed and (c.name in doubtful or c.is_declared())
    }
    texts = {c.name for c in columns if c.name in surveys and _is_text(c)}
    money = {c.name for c in columns if c.name in surveys and c.type.is_money}
    floats = {c.name for c in columns if c.name in surveys and c.type.single_precision}
    known = {c: mixed for c, survey in surveys.items() if c not in texts and (mixed := survey())}
    if not (texts or known or money or floats):
        return None
    from dqcli.sql.analysis.mixed_column_rewrite import Rewriter, meets_stored_floats, parsed
    from dqcli.sql.analysis.mixed_column_uses import Context, Use, Uses, marked

    # To sqlglot, the empty name is standard SQL.
    dialect = relation.dialect.sqlglot_name or ""
    if (tree := parsed(sql, dialect)) is None:
        for each, survey in surveys.items():
            if (mixed := survey()) and mixed.kind is not Kind.TEXT:
                raise MeasureError(
                    f"This SQL cannot be parsed, so it is unclear whether '{each}' is text in it. "
                    "Check its syntax, or write it in a more usual way."
                )
        return None
    kinds = {column.name: column.inferred_kind() for column in columns}
    context = Context(dialect, alias, kinds, is_rule, relation.dialect.bills_by_scan)

    # A text column is surveyed only if it would matter that it held numbers or times.
    supposed = (known | dict.fromkeys(texts, Mixed(k)) for k in (Kind.DECIMAL, Kind.TIMESTAMP))
    needed = {each for mixed in supposed for each in Uses(tree, context, mixed).not_plain_text()}
    for each in sorted(texts):
        if mixed := (surveys[each]() if each in needed else _REAL_TEXT):
            known[each] = mixed

    uses = Uses(tree, context, known)
    if not relation.dialect.rewrites_user_sql:
        for each in sorted(uses.left_as_text()):
            _require_text_order(relation, each, known[each], is_rule=is_rule)
        return None

    # An unclear use is taken for a value, unless the engine then refuses the statement.
    floats = set() if meets_stored_floats(tree) else floats
    is_guess = bool(money) or any(marked(uses.tree, Use.LIKELY_VALUE))
    rewrite = Rewriter(uses, context, floats | money).rewritten(Use.VALUE)
    if rewrite and is_guess and not _runs(relation, lambda no_rows: trial(no_rows, rewrite)):
        return Rewriter(Uses(tree, context, known), context, floats).rewritten(Use.TEXT)
    return rewrite


def _require_text_order(relation: Relation, column: str, mixed: Mixed, *, is_rule: bool) -> None:
    """Raise MeasureError unless the column compares rightly as text, as clean ISO dates do."""
    has_words = mixed.kind.is_time and (
        mixed.has_strays or (is_rule and mixed.is_sampled and relation.has_other_than_dates(column))
    )
    if mixed.kind.is_number or has_words:
        held = "numbers" if mixed.kind.is_number else "dates and words"
        raise MeasureError(
            f"'{column}' holds {held} as text, and this engine would compare them as text. "
            "Cast it in your SQL: to a number or date, or to text if that is what you mean."
        )


def _is_text(column: Column) -> bool:
    """Whether it is text that only a survey can tell more about."""
    is_typed = column.is_untyped_text and column.inferred_kind() is not Kind.TEXT
    return column.type.kind is Kind.TEXT and not (is_typed or column.is_declared())


def _runs(relation: Relation, statement: Callable[[Relation], sa.Select[Any]]) -> bool:
    """Whether the engine accepts a statement, which is tried on no rows."""
    try:
        relation.fetch(statement(relation.where(NEVER)))
    except Unreachable:
        raise
    except MeasureError:
        return False
    return True


def _select(sql: str, relation: Relation, rewrite: "Rewritten | None") -> sa.Select[Any]:
    """Put the query under a CTE named T, which has only the columns that it mentions."""
    columns: dict[str, Expr] = {
        each: QualifiedColumn(relation.alias, each)
        for each in mentioned_columns(sql, relation.columns)
    }
    query = relation.dialect.user_sql(sql)
    if rewrite:
        query = filled = _Filled(relation, rewrite, rewrite.sql)
        columns |= {each: _slot(relation, rewrite, "value", each) for each in rewrite.as_values}
        # A query reads its slots as columns of T.
        columns, filled.slots = columns | filled.slots, {}
    labelled = [
        value.label(label if _SLOT.fullmatch(label) else name(label))
        for label, value in columns.items()
    ]
    loaded = relation.select(*labelled or [raw_sql(1).label("dq_row")])
    table = loaded.cte(sa.quoted_name("T", quote=False))
    rows: sa.FromClause = RawSubquery(query, "dq_query")
    if not relation.dialect.subquery_with_sees_ctes and re.match(r"(?i)with\b", sql):
        table, rows = table.suffix_with(", dq_query AS", query), sa.table("dq_query")
    return sa.select(STAR).select_from(rows).add_cte(table)


def _unjudged(relation: Relation, rewrite: "Rewritten | None") -> Expr | None:
    return _Filled(relation, rewrite, rewrite.unjudged) if rewrite and rewrite.unjudged else None


class _Filled(sa.ColumnElement[Any]):
    """Rewritten SQL with an expression in the place of each slot."""

    inherit_cache = False

    def __init__(self, relation: Relation, rewrite: "Rewritten", sql: str) -> None:
        self.sql, names = relation.dialect.user_sql(sql), rewrite.names
        self.slots = {
            s[0]: _slot(relation, rewrite, s[1], names[int(s[2])]) for s in _SLOT.finditer(sql)
        }
        self.parsers = {
            at: (relation.cell(names[int(at)]), _slot(relation, rewrite, "parse", names[int(at)]))
            for at in re.findall(r"\bdq_parse_([0-9]+)", sql)
        }


@compiles(_Filled)
def _write_filled(element: _Filled, compiler: SQLCompiler, **options: Any) -> str:
    def written(part: Expr) -> str:
        return compiler.process(part, **options)

    def parse(call: re.Match[str]) -> str:
        cell, value = map(written, element.parsers[call[1]])
        return f"({value.replace(cell, call[2])})"

    sql, calls = written(element.sql), 1
    while calls:
        sql, calls = _INNERMOST_PARSE.subn(parse, sql)
    return _SLOT.sub(lambda s: f"({written(element.slots[s[0]])})", sql) if element.slots else sql


def _slot(relation: Relation, rewrite: "Rewritten", what: str, column: str) -> Expr:
    """Return what fills a column's slot. `what` is `value`, `text`, `stray` or `parse`."""
    cell, dialect, mixed = relation.cell(column), relation.dialect, rewrite.mixed.get(column)
    if mixed is None:
        return relation.read(Field(column)).value
    if what == "text":
        return cell
    if mixed.kind is Kind.TEXT:
        text = dialect.trim(dialect.cast_text(cell))
        if what == "stray":
            return is_placeholder(text)
        if what == "value":
            return sa.case((~is_placeholder(text), cell))
        if not mixed.has_strays:
            # No number has been seen, so none is worth a scan to size it.
            return dialect.parse_number(dialect.by_code_point(text), ColumnType(Kind.FLOAT))
    reading = ReadAs.TIME if mixed.kind.is_time else ReadAs.NUMBER
    values = relation.read(Field(column, reading))
    if what == "stray":
        return values.value.is_(None) & cell.is_not(None)
    if what == "parse" and (found := relation.column(column).looked_up(cell, reading)) is not None:
        return dialect.for_arithmetic(found, values.type)
    if what == "value" and reading is ReadAs.TIME and dialect.is_loosely_typed:
        # SQLite's SQL compares times as they are spelled.
        return sa.case((values.value.is_not(None), cell))
    return dialect.for_arithmetic(values.value, values.type)
