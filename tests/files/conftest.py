import pytest

from dqcli.io.sources.file import OpenFile
from dqcli.io.sources.open_sources import Sources
from dqcli.model.settings import Settings
from dqcli.model.tables import FileOptions, Table
from dqcli.model.values import text_of
from dqcli.sql.columns import Field, ReadAs


class Folder:
    """Writes files and reads them back through the file reader."""

    def __init__(self, path, session):
        self.path, self.session, self.db = path, session, session.database
        self._opened = {}

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def open(self, content=None, name="t.csv", **options):
        if content is not None:
            self.write(name, content)
        table = Table(name, folder=str(self.path), file=FileOptions(**options))
        opened = OpenFile(self.session, table, lambda: self.path)
        self._opened[opened.file] = opened
        return opened.file

    def rows(self, table, names=None):
        names = names or table.names
        cells = ", ".join(f'"{table.identifier(name)}"' for name in names)
        return self.db.execute(f"SELECT {cells} FROM {table.read(names)}").fetchall()

    def relation(self, table):
        return self._opened[table].relation(table.names)

    def numbers(self, table, name):
        return self._values(table, Field(name, ReadAs.NUMBER))

    def times(self, table, name):
        return self._values(table, Field(name, ReadAs.TIME))

    def _values(self, table, field):
        """As text, and `invalid` for a cell that cannot be read so."""
        relation = self.relation(table)
        read = relation.read(field)
        rows = relation.fetch(relation.select(read.value, read.present))
        return [
            text_of(relation.dialect.from_driver(value, read.type)).rstrip("Z")
            if value is not None
            else ("invalid" if is_present else None)
            for value, is_present in rows
        ]


@pytest.fixture(scope="session")
def files_session():
    with Sources(str, Settings()) as sources:
        yield sources.local()


@pytest.fixture
def folder(tmp_path, files_session):
    return Folder(tmp_path, files_session)
