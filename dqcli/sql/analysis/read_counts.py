"""Counts the table reads in a query, for engines that run a CTE again at each mention."""

from collections import Counter

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
from sqlglot.optimizer.scope import Scope, build_scope

from dqcli.sql.analysis.parser import dotted_name, parse, sqlglot_dialect

_NO_ROWS = sqlglot.condition("1 = 0")


def count_reads(sql: str, backend: str) -> Counter[str] | None:
    """Return how often the query reads each table, or None if sqlglot cannot parse it."""
    dialect = sqlglot_dialect(backend)
    try:
        tree = parse(sql, dialect)
        scope = build_scope(normalize_identifiers(tree, dialect=dialect)) if tree else None
        return None if scope is None else _reads_in(scope, ())
    except (sqlglot.errors.SqlglotError, RecursionError):
        return None


def _reads_in(scope: Scope, outer: tuple[Scope, ...]) -> Counter[str]:
    reads: Counter[str] = Counter()
    where = scope.expression.args.get("where")
    if scope in outer or (where and where.this == _NO_ROWS):
        return reads
    sources = [source for _, source in scope.selected_sources.values()]
    # The branches of a UNION, and the subqueries in expressions.
    children = (each for each in scope.traverse() if each.parent is scope)
    sources += [
        each for each in children if not (each.is_cte or each.is_derived_table or each.is_udtf)
    ]
    for source in sources:
        if isinstance(source, Scope):
            reads += _reads_in(source, (*outer, scope))
        elif isinstance(source, exp.Table) and source.name:
            reads[dotted_name(source)] += 1
    return reads
