"""What one preparation has open: its sources, a workshop in each, and the drafts of its files."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from dqcli.engine.session import Session
from dqcli.engine.sources import Sources
from dqcli.engine.tables import OpenTable
from dqcli.model.settings import Settings
from dqcli.model.tables import Table
from dqcli.prepare.query import transfer
from dqcli.prepare.query.cte import Cte
from dqcli.prepare.query.cte_builder import CteBuilder
from dqcli.publish.tables import Place, Target
from dqcli.sql.relation import Relation


class PrepareSources(Sources):
    """Each source has one connection, which alone sees the drafts and the interim tables there.

    `outputs` are the places that each source gets. Those in `created` need not exist yet.
    """

    def __init__(
        self,
        urls: Mapping[str, str],
        settings: Settings,
        outputs: Mapping[str, Sequence[Place]],
        created: Collection[str],
        *,
        replace: bool,
        frames: Mapping[str, Any],
    ) -> None:
        super().__init__(urls.__getitem__, settings, frames)
        self.built: dict[str, Cte] = {}
        self._outputs: dict[str, list[Place]] = {}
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
        """A source's workshop, or the local one that reads files."""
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

    def check_files(self) -> None:
        for table in self._opened:
            self.table(table).check_unchanged()

    def transferred(self, rows: Cte, ctes: CteBuilder) -> Cte:
        """The rows in this workshop. From one database to another they pass the local one."""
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
        options = {"replace": self._replace, "read_only": text not in self._outputs}
        target = Target(source, text, self._settings, self.statements, **options)
        self._targets.enter_context(target).take_snapshot(self._outputs.get(text, ()))
        return target


class _Built(OpenTable):
    """A data set, as its tests see it."""

    def __init__(self, rows: Cte) -> None:
        self.session, self.names, self._rows = rows.ctes.session, rows.names, rows

    def relation(self, columns: Collection[str]) -> Relation:
        return self._rows.as_relation([name for name in self.names if name in columns])
