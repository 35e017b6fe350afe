"""DuckDB in this process, within a memory budget."""

import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from dqcli.arrays.duckdb_numpy import load_numpy
from dqcli.io.sessions.session import Session
from dqcli.model.errors import MeasureError, TableBusy
from dqcli.model.settings import ByteSize, Settings
from dqcli.sql.connect import driver_message
from dqcli.sql.dialects.duckdb import DuckDB, open_database
from dqcli.sql.elements import Query

ARRAY_TABLE = sa.table("dq_held", sa.column("value"))

# DuckDB's limit leaves out some of what it uses, and Python needs the rest.
_DUCKDB_SHARE = 0.65
# DuckDB finds what the machine or container has, and proposes this much of it.
_PROPOSED_SHARE = 0.8


class LocalSession(Session):
    """Files, or a DuckDB database. `budget` is in bytes: half of the memory unless set."""

    is_local = True

    def __init__(
        self,
        name: str,
        path: Path | None,
        settings: Settings,
        statements: list[str],
        scratch: Callable[[], Path],
        config: Mapping[str, Any] = {},
    ) -> None:
        try:
            self.database = open_database(
                str(path or ":memory:"), read_only=path is not None, config=config
            )
        except Exception as error:
            kind = TableBusy if "Conflicting lock" in str(error) else MeasureError
            raise kind(f"Cannot open the source '{name}': {driver_message(error)}") from None
        self.database_lock = threading.RLock()
        self.budget = settings.memory or self._available_memory() // 2
        self.database.execute(f"SET memory_limit = '{int(self.budget * _DUCKDB_SHARE)}B'")
        self.database.execute("SET temp_directory = ?", [str(scratch() / f"spill-{id(self)}")])
        dialect = DuckDB()
        super().__init__(
            name, dialect, dialect.engine_on(self.database.cursor), settings, statements
        )

    def fetch_with_array(self, query: Query, values: Any) -> Sequence[Sequence[Any]]:
        """Run a query that reads a NumPy array as the table `ARRAY_TABLE`."""
        with self.connection() as connection:
            database = _database_for_arrays(connection)
            database.register(ARRAY_TABLE.name, {"value": values})
            try:
                return self.execute(connection, query).fetchall()
            finally:
                database.unregister(ARRAY_TABLE.name)

    def fetch_arrays(self, query: Query) -> list[Any]:
        """The query's columns as NumPy arrays, masked where they have NULLs."""
        with self.connection() as connection:
            database = _database_for_arrays(connection)
            with self.execute(connection, query):
                return list(database.fetchnumpy().values())

    def close(self) -> None:
        super().close()
        self.database.close()

    def _available_memory(self) -> int:
        ((proposed,),) = self.database.execute("SELECT current_setting('memory_limit')").fetchall()
        available = int(ByteSize.parse(proposed) / _PROPOSED_SHARE)
        if sys.platform == "win32":
            return available
        import resource

        address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
        return min(available, address_space) if address_space > 0 else available


def _database_for_arrays(connection: sa.Connection) -> Any:
    database = connection.connection.driver_connection
    load_numpy(database)
    return database
