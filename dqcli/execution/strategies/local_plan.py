"""Chooses how to measure each scan of local data, by its size and the memory budget."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from dqcli.arrays.base import BYTES_A_VALUE
from dqcli.execution.planner import Scan
from dqcli.execution.strategies import array, spill
from dqcli.execution.strategies.fingerprint import only_seeks_repeats
from dqcli.execution.strategies.preview import preview
from dqcli.io.sessions.local import LocalSession
from dqcli.model.errors import MeasureError
from dqcli.sql.relation import Relation

# Below this many values in all, or for fewer scans, importing NumPy costs more than it saves.
_FEWEST_ROWS = 100_000
_FEWEST_SCANS = 8
# From here on it pays to leave columns with few values to SQL.
_ROWS_WORTH_A_PREVIEW = 1_000_000
# A key of some 30 characters in a hash table, with room to spare.
_BYTES_A_GROUP = 150
_VALUES_A_QUERY = 4_000_000


class LocalPlan:
    """Each of `shortcuts` serves a batch of scans. Those `left` take one statement each."""

    def __init__(self, session: LocalSession, scans: Sequence[Scan]) -> None:
        self._session = session
        self.at_once = session.dialect.connections
        self.shortcuts: list[tuple[Callable[[], None], list[Scan]]] = []
        by_relation: dict[Relation, list[Scan]] = defaultdict(list)
        for scan in scans:
            if scan.keys:
                by_relation[scan.relation].append(scan)
            elif scan.is_standalone and scan.by:
                self._add(spill.run_by_segment, scan)
        for relation, candidates in by_relation.items():
            # The SQL form meets the same error, and finds the tests that own it.
            with suppress(MeasureError):
                self._plan(relation, candidates)
        taken = {id(scan) for _, batch in self.shortcuts for scan in batch}
        self.left = [scan for scan in scans if id(scan) not in taken]

    def _plan(self, relation: Relation, scans: list[Scan]) -> None:
        rows = (relation.drawn_from or relation).size
        if self._room(rows) < self.at_once:
            rows = relation.size
        if rows * len(scans) < _FEWEST_ROWS and len(scans) < _FEWEST_SCANS:
            return
        # Queries that spill are quicker, and surer to fit, one at a time.
        self.at_once = max(1, min(self.at_once, self._room(rows)))
        if self._room(rows):
            self._on_arrays(relation, rows, [scan for scan in scans if not scan.by])
            return
        parts = math.ceil(rows * _BYTES_A_GROUP / self._session.budget)
        for scan in filter(_has_many_values, scans):
            self._add(partial(spill.run_in_slices, slices=parts), scan)

    def _on_arrays(self, relation: Relation, rows: int, scans: list[Scan]) -> None:
        scans = [scan for scan in scans if array.is_numeric(scan) or only_seeks_repeats(scan)]
        if rows > _ROWS_WORTH_A_PREVIEW and not relation.drawn_from:
            scans = list(filter(_has_many_values, scans))
        numeric = []
        for scan in scans:
            if array.is_numeric(scan):
                numeric.append(scan)
            elif rows >= _FEWEST_ROWS:
                self._add(array.run_hashed, scan)
        size = max(1, min(_VALUES_A_QUERY // max(1, rows), relation.dialect.tests_per_scan))
        for start in range(0, len(numeric), size):
            batch = numeric[start : start + size]
            self.shortcuts.append((partial(array.run_numeric, self._session, batch), batch))

    def _add(self, run: Callable[[LocalSession, Scan], None], scan: Scan) -> None:
        self.shortcuts.append((partial(run, self._session, scan), [scan]))

    def _room(self, rows: int) -> int:
        """How many columns of that length memory may hold at once."""
        return self._session.budget // 2 // max(1, rows * BYTES_A_VALUE)


def _has_many_values(scan: Scan) -> bool:
    return preview(scan).has_many_values
