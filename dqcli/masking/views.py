"""Follows masks through a database's views, partitions and generated columns."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache, partial

from dqcli.io.sessions.session import Session
from dqcli.io.sources.table_lookup import find_table
from dqcli.masking.masks import ALL_COLUMNS, ANY_SOURCE, Mask
from dqcli.masking.policy import MaskingPolicy
from dqcli.masking.sql_names import names_in, selects_all_columns, tables_in
from dqcli.model.errors import MeasureError
from dqcli.model.tables import Table
from dqcli.sql.catalog.generated_columns import generated_columns
from dqcli.sql.catalog.views import View, list_view_names, list_views, view_definition

# For each column of a view, the tables and columns that it is computed from, or None if unknown.
Lineage = dict[str, set[tuple[Table, str]] | None]


class ViewGraph:
    """The views of one source. Tables are told apart by name alone, as masks are."""

    def __init__(
        self, session: Session, policy: MaskingPolicy, schemas: Iterable[str | None]
    ) -> None:
        self._session, self._policy = session, policy
        self._views: dict[str, list[View]] = defaultdict(list)
        for view in self._listed(schemas):
            self._views[view.name.casefold()].append(view)
        self.columns = cache(self._columns)
        self._lineage = cache(self._find_lineage)
        self._generated = cache(
            lambda name: session.with_connection(partial(generated_columns, table=name))
        )
        self._reads = cache(lambda view: tables_in(view.text))

    def upstream(self, names: Iterable[str]) -> set[str]:
        """Return these names, with all that their views read, however indirectly."""
        found, pending = set[str](), list(names)
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending += (n for view in self._views.get(name, ()) for n in self._reads(view))
        return found

    def unreadable(self, names: Collection[str]) -> list[Table]:
        """Return the views among these whose definitions the catalog withholds."""
        return [_table(view) for view in self._among(names) if not view.text]

    def follow(self, wanted: Collection[str], *, everywhere: bool = False) -> None:
        """Add masks on what masked views read, then on generated columns, then on views.

        The last two are limited to the `wanted` names, unless masks are followed `everywhere`.
        """
        # What a view derives from a masked column does not mask its other inputs.
        pending = [m for m in self._policy.masks if m.id and (not m.is_derived or m.known == ())]
        address = self._policy.address
        while pending:
            mask = pending.pop()
            own = address(mask.table)
            views = (view for view in self._among(None) if own.overlaps(address(_table(view))))
            pending += self._add_new(
                found for view in views for found in self._masks_on_inputs(view, mask)
            )
        masked = {address(m.table).name for m in self._policy.masks if m.table.source}
        names = sorted(({*wanted, *masked} if everywhere else set(wanted)) - self._views.keys())
        while self._add_new(found for name in names for found in self._generated_from(name)):
            pass
        reached = self._among(None if everywhere else wanted)
        while self._add_new(found for view in reached for found in self._masks_on_view(view)):
            pass

    def _generated_from(self, name: str) -> Iterator[Mask]:
        """Yield masks on a table's generated columns that are computed from masked ones."""
        table = Table(name, ANY_SOURCE)
        for mask in self._policy.on(table):
            if mask.known is None and mask.columns != ALL_COLUMNS:
                for column, sql in self._generated(name):
                    if mask.among(names_in(sql)) and not mask.among([column]):
                        yield mask.derived(table, [column])

    def _add_new(self, masks: Iterable[Mask]) -> list[Mask]:
        """Add these masks to the policy, and return those that it lacked."""
        known = set(self._policy.masks)
        new = [m for m in dict.fromkeys(masks) if (m.columns or m.sql) and m not in known]
        self._policy.add(*new)
        return new

    def _masks_on_inputs(self, view: View, mask: Mask) -> Iterator[Mask]:
        if view.kind == "partition":
            yield from (_copied(mask, Table(name, ANY_SOURCE)) for name in self._reads(view))
        elif view.kind == "view" and view.text:
            lineage = self._lineage(view)
            for inputs in map(lineage.__getitem__, sorted(mask.among(list(lineage)))):
                if inputs is None:
                    tables = (Table(name, ANY_SOURCE) for name in sorted(self._reads(view)))
                    yield from (mask.derived(table, ALL_COLUMNS) for table in tables)
                yield from (mask.derived(table, [column]) for table, column in inputs or ())

    def _masks_on_view(self, view: View) -> Iterator[Mask]:
        reads, address = self._reads(view), self._policy.address
        masks = [
            mask
            for mask in self._policy.masks
            if not mask.known and address(mask.table).is_among(reads)
        ]
        for mask in masks:
            if view.kind == "partition":
                yield _copied(mask, _table(view))
            elif view.kind == "function":
                is_read = selects_all_columns(view.text) or mask.among(names_in(view.text))
                yield mask.derived(_table(view), ALL_COLUMNS if is_read else ())
            else:
                yield mask.derived(_table(view), self._derived_columns(view, mask))

    def _derived_columns(self, view: View, mask: Mask) -> Sequence[str]:
        address, lineage = self._policy.address(mask.table), self._lineage(view)
        kinds = {other.kind for other in self._views.get(address.name, ())}
        if "function" in kinds or all(inputs is None for inputs in lineage.values()):
            return ALL_COLUMNS
        return [
            name
            for name, inputs in lineage.items()
            if inputs is None
            or any(address.overlaps(self._policy.address(t)) and mask.among([c]) for t, c in inputs)
        ]

    def _find_lineage(self, view: View) -> Lineage:
        from dqcli.sql.analysis.lineage import column_lineage

        def columns_of(table: tuple[str | None, str]) -> Sequence[str]:
            schema, name = table
            # A bare name is in the view's schema to some engines, and in the session's to others.
            is_beside = not schema and self._session.engine.dialect.name != "postgresql"
            beside = self.columns(name, view.schema) if is_beside else ()
            return beside or self.columns(name, schema)

        try:
            definition = self._session.with_connection(partial(view_definition, view=view))
        except MeasureError:
            definition = ""
        names = self.columns(view.name, view.schema)
        found = column_lineage(definition, self._session.engine.dialect.name, columns_of)
        if found is None or len(found) != len(names):
            return dict.fromkeys(names)
        return {
            name: None if own is None else {(Table(t, ANY_SOURCE, s), c) for (s, t), c in own}
            for name, own in zip(names, found, strict=True)
        }

    def _columns(self, name: str, schema: str | None) -> list[str]:
        """Return a table's column names; none if it cannot be found."""
        try:
            return list(find_table(self._session, Table(name, self._session.name, schema))[1])
        except MeasureError:
            return []

    def _among(self, names: Collection[str] | None) -> list[View]:
        chosen = self._views if names is None else (n for n in self._views if n in names)
        return [view for name in chosen for view in self._views[name]]

    def _listed(self, schemas: Iterable[str | None]) -> list[View]:
        ask = self._session.with_connection
        try:
            return ask(list_views)
        except MeasureError:
            return [v for schema in schemas for v in ask(partial(list_view_names, schema=schema))]


def _table(view: View) -> Table:
    return Table(view.name, ANY_SOURCE, view.schema)


def _copied(mask: Mask, table: Table) -> Mask:
    return mask.moved_to(table) if mask.known is None else mask.derived(table, ALL_COLUMNS)
