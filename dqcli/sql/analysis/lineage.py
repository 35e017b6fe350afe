"""Column lineage: which columns of which tables each column of a view is computed from."""

from collections.abc import Callable, Sequence

import sqlglot
from sqlglot import exp
from sqlglot.lineage import lineage
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import build_scope, traverse_scope

from dqcli.sql.analysis.parser import parse, sqlglot_dialect

# A table's schema and name, as the view spells them.
TableName = tuple[str | None, str]
# None where it cannot be told.
Inputs = set[tuple[TableName, str]] | None

# These take columns without naming them, or in ways that `lineage` does not follow.
_UNTRACEABLE = (exp.Columns, exp.PositionalColumn, exp.Pivot, exp.UDTF, exp.TableColumn)


def column_lineage(
    definition: str, backend: str, columns_of: Callable[[TableName], Sequence[str]]
) -> list[Inputs] | None:
    """Return the inputs of each of a view's columns in order, or None if none can be told."""
    try:
        query = parse(definition, sqlglot_dialect(backend))
        query = query.expression if isinstance(query, exp.Create) else query
        query = query and query.unnest()
        return _trace(query, columns_of) if isinstance(query, exp.Query) else None
    except (sqlglot.errors.SqlglotError, ValueError, LookupError, RecursionError):
        return None


def _trace(
    query: exp.Query, columns_of: Callable[[TableName], Sequence[str]]
) -> list[Inputs] | None:
    tables: dict[str, TableName] = {}
    for scope in traverse_scope(query):
        for table in (source for source in scope.sources.values() if isinstance(source, exp.Table)):
            if not isinstance(table.this, exp.Identifier) or table.alias_column_names:
                return None
            if table.name not in tables:
                # Each gets a name of its own, so that schemas and case need no resolving.
                tables[label := f"dq_table_{len(tables)}"] = (table.db or None, table.name)
                alias = exp.TableAlias(this=exp.to_identifier(table.alias_or_name))
                for part, value in (("catalog", None), ("db", None), ("alias", alias)):
                    table.set(part, value)
                table.set("this", exp.to_identifier(label))
    for identifier in query.find_all(exp.Identifier):
        identifier.set("this", identifier.name.lower())
        identifier.set("quoted", False)
    for column in query.find_all(exp.Column):
        column.set("catalog", None)
        column.set("db", None)
    known = {label: {name.lower(): name for name in columns_of(t)} for label, t in tables.items()}
    if not all(known.values()):
        return None
    schema: dict[str, object] = {t: dict.fromkeys(names, "unknown") for t, names in known.items()}
    query = qualify(query, schema=schema, validate_qualify_columns=False, identify=False)
    outputs = [f"dq_column_{number}" for number in range(len(query.selects))]
    for output, selected in zip(outputs, list(query.selects), strict=True):
        selected.replace(exp.alias_(selected.unalias(), output))
    if any(map(_is_untraceable, query.walk())):
        return None
    root = build_scope(query)

    def inputs(output: str) -> Inputs:
        found = set()
        for node in lineage(
            output, query, schema, scope=root, trim_selects=False, copy=False
        ).walk():
            source, column = node.expression, node.name.rpartition(".")[2]
            if isinstance(source, exp.Table) and column in known.get(source.name, ()):
                found.add((tables[source.name], known[source.name][column]))
            elif isinstance(source, exp.Table | exp.Placeholder | exp.Query):
                return None
        return found

    return [inputs(output) for output in outputs]


def _is_untraceable(node: object) -> bool:
    if isinstance(node, exp.Star):
        return not isinstance(node.parent, exp.Count)
    if isinstance(node, exp.Dot):  # As in `email.upper()`, where no column is parsed.
        return not node.this.find(exp.Column)
    if isinstance(node, exp.Select):
        return len(set(node.named_selects)) < len(node.named_selects)
    if isinstance(node, exp.With | exp.SetOperation):
        return bool(node.args.get("recursive") or node.args.get("by_name"))
    return isinstance(node, _UNTRACEABLE)
