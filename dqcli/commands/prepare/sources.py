"""The open sources of one `dq prepare` run, each with a connection and a CTE builder."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from dqcli.commands.prepare.query import transfer
from dqcli.commands.prepare.query.cte import Cte
from dqcli.commands.prepare.query.cte_builder import CteBuilder
from dqcli.io.publish.tables import Target, in_snapshot
from dqcli.io.sessions.session import Session
from dqcli.io.sources.open_sources import Sources
from dqcli.io.sources.table import OpenTable
from dqcli.io.sources.table_lookup import find_table
from dqcli.model.errors import MeasureError, TimedOut
from dqcli.model.settings import Settings
from dqcli.model.tables import Table
from dqcli.sql.relation import Relation
from dqcli.sql.writers.writer import TableName


class PrepareSources(Sources):
    """Opens each source for writing, on the one connection that sees its temporary tables.

    `outputs` are the places to build in each source. The sources in `created` need not exist yet.
    """

    def __init__(
        self,
        urls: Mapping[str, str],
        settings: Settings,
        outputs: Mapping[str, Sequence[TableName]],
        created: Collection[str],
        *,
        replace: bool,
        frames: Mapping[str, Any],
    ) -> None:
        super().__init__(urls.__getitem__, settings, frames)
        self.built: dict[str, Cte] = {}
        self._outputs: dict[str, list[TableName]] = {}
        for source, places in outputs.items():
            self._outputs.setdefault(urls[source], []).extend(places)
        self._created = created
        self._replace = replace
        self._targets = ExitStack()
        self._builders: dict[Session, CteBuilder] = {}
        self._opened: dict[Table, Cte] = {}
        self._transferred: dict[tuple[Cte, CteBuilder], Cte] = {}

    def __exit__(self, *_: object) -> None:
        if not self._is_abandoned:
            self._targets.close()
        super().__exit__()

    def target(self, source: str) -> Target:
        session = self.session(source)
        assert isinstance(session, Target)
        return session

    def ctes(self, source: str | None) -> CteBuilder:
        """Return a source's CTE builder, or for None that of DuckDB, which reads files."""
        session = self.local() if source is None else self.session(source)
        if session not in self._builders:
            self._builders[session] = CteBuilder(session)
        return self._builders[session]

    def cte_builders(self) -> list[CteBuilder]:
        return list(self._builders.values())

    def rows_of(self, table: Table) -> Cte:
        if table not in self._opened:
            ctes = self.ctes(table.source)
            with ctes.labelled(table.name):
                self._opened[table] = transfer.open_table(self.table(table), ctes)
        return self._opened[table]

    def in_snapshot(self, tables: Iterable[Table], work: Callable[[], None]) -> None:
        """Call `work` while these tables hold still, and again if a writer gets in its way."""
        inputs: dict[Target, list[Any]] = {}
        locked = []
        for table in tables:
            if table.source and (target := self.target(table.source)).writer.has_snapshots:
                locked.append(table)
                try:
                    inputs.setdefault(target, []).append(find_table(target, table)[0])
                except TimedOut:
                    raise
                except MeasureError:
                    continue  # The step that reads it reports the error.

        def attempt() -> None:
            # What was read or copied before may be outdated, or rolled back.
            for table in locked:
                self._opened.pop(table, None)
                self._tables.pop(table, None)
            self._transferred = dict(before)
            work()

        before = dict(self._transferred)
        in_snapshot(inputs, attempt)

    def check_files(self) -> None:
        for table in self._opened:
            self.table(table).check_unchanged()

    def transferred(self, rows: Cte, ctes: CteBuilder) -> Cte:
        """Move rows to a builder's engine. Between two databases they pass through DuckDB."""
        if rows.ctes is ctes:
            return rows
        if (rows, ctes) not in self._transferred:
            local = self.ctes(None)
            self._transferred[rows, ctes] = (
                transfer.download(rows, local, self.local())
                if ctes is local
                else transfer.upload(self.transferred(rows, local), ctes)
            )
        return self._transferred[rows, ctes]

    def _open(self, table: Table) -> OpenTable:
        is_dataset = table == Table(table.name) and table.name in self.built
        return _Built(self.built[table.name]) if is_dataset else super()._open(table)

    def _connect(self, source: str, text: str) -> Session:
        if source not in self._created:
            self._existing_file(source, text)
        places, settings = self._outputs.get(text, ()), self._settings
        target = Target(
            source, text, settings, self.statements, replace=self._replace, read_only=not places
        )
        self._targets.enter_context(target).claim(places)
        return target


class _Built(OpenTable):
    """A built data set, as the table that its tests measure."""

    def __init__(self, rows: Cte) -> None:
        self.session, self.names, self._rows = rows.ctes.session, rows.names, rows

    def relation(self, columns: Collection[str]) -> Relation:
        return self._rows.as_relation([name for name in self.names if name in columns])
