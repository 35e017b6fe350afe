"""The relation that each step takes and returns: a named query (CTE) with typed columns."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from dqcli.commands.prepare.query.column_names import check_names
from dqcli.commands.prepare.query.cte_builder import CteBuilder
from dqcli.model.kinds import Kind
from dqcli.model.tables import column_or_none, match_columns
from dqcli.sql.columns import Column, ColumnType
from dqcli.sql.elements import Expr, name
from dqcli.sql.relation import Relation

INTEGER, FLOAT, TEXT = (ColumnType(kind) for kind in (Kind.INTEGER, Kind.FLOAT, Kind.TEXT))

_NEW_LINE = "\n  "


class SelectItem(NamedTuple):
    """An expression in a select list. Without a `type`, the engine is asked for it.

    `is_raw` marks stored cells, whose type SQLite does not enforce. `is_volatile` marks one, such
    as random(), that must be computed only once.
    """

    value: Expr
    type: ColumnType | None = None
    is_raw: bool = False
    is_volatile: bool = False

    @property
    def kind(self) -> Kind:
        return (self.type.declared or self.type.kind) if self.type else Kind.OTHER


class Cte(Relation):
    """The rows after a step.

    `raw` names the columns whose cells may not be of their type, as SQLite allows. `unique` names
    columns that identify a row, where any are known.
    """

    def __init__(
        self,
        ctes: CteBuilder,
        alias: str,
        columns: Iterable[Column],
        raw: Iterable[str] = (),
        unique: Collection[str] | None = None,
    ) -> None:
        super().__init__(ctes.dialect, sa.table(alias), alias, columns, ctes.fetch)
        self.ctes = ctes
        self.generator = ctes.generator
        self.raw = set(raw) if ctes.dialect.is_loosely_typed else set()
        self.unique = unique
        self.names = list(self.columns)

    def cell(self, wanted: str) -> Expr:
        return sa.column(name(self.column(wanted).name))

    def kind(self, wanted: str) -> Kind:
        return self.column(wanted).stored_kind()

    def item(self, wanted: str) -> SelectItem:
        """Select a column unchanged."""
        column = self.column(wanted)
        return SelectItem(self.cell(wanted), column.type, column.name in self.raw)

    def select_items(self, without: Collection[str] = ()) -> dict[str, SelectItem]:
        """Select all columns unchanged, apart from some."""
        return {column: self.item(column) for column in self.names if column not in without}

    def describe(self) -> list[ColumnType]:
        """Have the engine check the query, and return the column types where it knows them."""
        return self.ctes.describe(f"SELECT * FROM {self.alias}", [self.alias])

    def snapshot(self, columns: Iterable[str] = ()) -> "Cte":
        """Copy at least these columns, on an engine where rows can change between statements."""
        if not self.generator.has_unrepeatable_reads or self.ctes.is_materialized(self.alias):
            return self
        rows = self.project({c: self.item(c) for c in columns or self.names}.items())
        self.ctes.materialize(rows.alias)
        return rows

    def as_relation(self, columns: Collection[str]) -> Relation:
        """Return the rows as a self-contained relation, for queries such as those of tests."""
        rows, chosen = self.ctes.subquery(self.alias), [self.columns[name] for name in columns]
        return Relation(self.dialect, rows, self.alias, chosen, self.ctes.session.fetch)

    def matching(self, patterns: Iterable[str]) -> list[str]:
        """List the columns that names and `*` patterns stand for, each once."""
        found = (column for pattern in patterns for column in match_columns(pattern, self.names))
        return list(dict.fromkeys(found))

    def derived(self, query: sa.Select[Any], columns: Iterable[Column] | None = None) -> "Cte":
        columns = self.columns.values() if columns is None else columns
        alias = self.ctes.define(self.ctes.sql(query), [self.alias])
        return Cte(self.ctes, alias, columns, self.raw)

    def where(self, condition: Expr) -> "Cte":
        return self.with_columns({}, f"WHERE {self.ctes.sql(condition)}")

    def with_columns(self, changes: Mapping[str, SelectItem], ending: str = "") -> "Cte":
        """Replace some columns in their places, and add any others at the end."""
        changes = {column_or_none(n, self.names) or n: item for n, item in changes.items()}
        return self.project((self.select_items() | changes).items(), ending)

    def project(self, items: Iterable[tuple[str, SelectItem]], ending: str = "") -> "Cte":
        """Select these items from each row. `ending` is SQL to follow the FROM clause."""
        items = list(items)
        rows = select_from(self.ctes, items, f"{self.alias}\n{ending}".strip(), [self])
        kept = {label for label, item in items if _is_column(item.value, label)}
        if self.unique is not None and kept.issuperset(self.unique):
            rows.unique = self.unique
        return rows

    def grouped(
        self, keys: Mapping[str, SelectItem], items: Iterable[tuple[str, SelectItem]]
    ) -> "Cte":
        """Group by the keys. The result is materialized before it is first read."""
        positions = ", ".join(str(n) for n in range(1, len(keys) + 1))
        # Without keys or any aggregate, there would be a row for each of these.
        ending = f"GROUP BY {positions}" if keys else "LIMIT 1"
        items, from_sql = [*keys.items(), *items], f"{self.alias}\n{ending}"
        rows = select_from(self.ctes, items, from_sql, [self], is_grouped=True)
        rows.unique = list(keys)
        return rows


def select_from(
    ctes: CteBuilder,
    items: Sequence[tuple[str, SelectItem]],
    from_sql: str,
    inputs: Sequence[Cte] = (),
    *,
    is_costly: bool = False,
    is_grouped: bool = False,
) -> Cte:
    """Define the CTE `SELECT items FROM from_sql`, in which `from_sql` reads the `inputs`."""
    labels = [label for label, _ in items]
    check_names(labels, ctes.generator)
    sql, reads = select_sql(ctes, items, from_sql), [rows.alias for rows in inputs]
    untyped = [label for label, item in items if item.type is None]
    described = ctes.describe(sql, reads) if untyped or is_grouped else []
    group_width = len(items) if is_grouped else 0
    alias = ctes.define(sql, reads, is_costly=is_costly or is_grouped, group_width=group_width)
    if any(item.is_volatile for _, item in items):
        ctes.materialize(alias)
    types = dict(zip(labels, described, strict=False))
    if untyped and not described:
        types = _types_of_cells(ctes, alias, untyped)
    columns = [Column(label, item.type or types[label]) for label, item in items]
    return Cte(ctes, alias, columns, [label for label, item in items if item.is_raw])


def select_sql(ctes: CteBuilder, items: Iterable[tuple[str, SelectItem]], from_sql: str) -> str:
    """Write a SELECT, with a line for each computed column and for each run of plain ones."""
    text, was_plain = "SELECT", False
    for label, (value, *_) in items:
        is_plain = _is_column(value, label)
        written = ctes.quote(label) if is_plain else f"{ctes.sql(value)} AS {ctes.quote(label)}"
        text += f"{' ' if is_plain and was_plain else _NEW_LINE}{written},"
        was_plain = is_plain
    return f"{text[:-1]}\nFROM {from_sql}"


def _is_column(value: Expr, label: str) -> bool:
    return isinstance(value, sa.ColumnClause) and not value.is_literal and value.name == label


def _types_of_cells(ctes: CteBuilder, alias: str, labels: Sequence[str]) -> dict[str, ColumnType]:
    """Infer types from the values, on an engine whose expressions have none."""
    generator = ctes.generator
    kinds = (generator.cell_types(sa.column(name(label))) for label in labels)
    (found,) = ctes.fetch(sa.select(*kinds).select_from(sa.table(alias)))
    return dict(zip(labels, map(ColumnType, map(generator.kind_of_cell_types, found)), strict=True))
