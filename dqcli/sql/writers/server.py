"""The base of the writers for a server, on which several runs may build tables at once."""

from collections.abc import Sequence

import sqlalchemy as sa

from dqcli.model.errors import TableBusy
from dqcli.sql.writers.writer import TableName, Writer


class ServerWriter(Writer):
    """Takes an advisory lock on each draft's name, which tells a live run's from a killed one's."""

    def __init__(self, connection: sa.Connection) -> None:
        super().__init__(connection)
        # The drafts whose names this run has locked.
        self._held: list[TableName] = []

    def commit(self) -> None:
        self.end_transaction(commit=True)

    def lock(self, places: Sequence[TableName]) -> None:
        for taken, place in enumerate(places):
            if not self._try_lock(place.draft):
                for _ in range(taken):
                    self._unlock(self._held.pop())
                raise TableBusy(f"Another run is building '{place}'. Let it finish.")
            self._held.append(place.draft)

    def clear_leftovers(self, schema: str | None) -> None:
        for table in (TableName(found, schema) for found in self._drafts_in(schema)):
            draft = TableName(table.name[: len(table.draft.name)], schema)
            if TableName(table.name) not in self._temporaries and self._try_lock(draft):
                self._held.append(draft)  # So that it is released even if the drop fails.
                self.drop(table)
                self._unlock(self._held.pop())

    def _try_lock(self, draft: TableName) -> bool:
        """Take the lock on a draft's name if it is free. It outlasts transactions."""
        raise NotImplementedError

    def _unlock(self, draft: TableName) -> None:
        raise NotImplementedError

    def _drafts_in(self, schema: str | None) -> list[str]:
        """List a schema's drafts, and the tables whose names start with a draft's."""
        raise NotImplementedError
