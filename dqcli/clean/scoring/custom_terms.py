"""The terms that users write themselves: a SQL condition, a SQL query or a Python function."""

import math
from functools import cache, cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from dqcli.clean.array_ops import Flags, Floats, Ints
from dqcli.clean.candidates import Candidates
from dqcli.clean.grouping import distinct, group_rank, group_sum
from dqcli.clean.scoring.criteria import Python
from dqcli.clean.scoring.term import QualityTerm, TermResult
from dqcli.clean.table import NULL, TextColumn, TextTable
from dqcli.clean.user_code import import_object
from dqcli.model.errors import MeasureError
from dqcli.model.fragments import mentioned
from dqcli.model.kinds import Kind
from dqcli.sql.connect import query_error


class CustomTerm(QualityTerm):
    def read_columns(self) -> list[str]:
        """Of SQL, the columns whose names stand in it; failing any, all of them."""
        if (sql := self.criterion.method.user_sql()) is None:
            return super().read_columns()
        return mentioned(sql, self.table.names) or self.table.names

    def typed(self, table: TextTable, kinds: dict[str, Kind]) -> Any:
        """An Arrow table in which the columns of numbers and times have those types."""
        arrays = {}
        for name in self.columns:
            column = table[name]
            values = _typed_values(column, kinds[name])
            arrays[name] = values.take(pa.array(column.codes, mask=column.codes == NULL))
        return pa.table(arrays)

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """What the columns' cells mostly are, unless the SQL runs only on their own types."""
        usual = {name: _kind(self.table[name]) for name in self.columns}
        try:
            if self.sql is not None:
                self._query(self.table.take(np.arange(min(len(self.table), 1))), usual)
        except MeasureError:
            return {name: self.table[name].kind for name in self.columns}
        return usual

    @property
    def sql(self) -> str | None:
        return self.criterion.method.user_sql()

    def query(self, table: TextTable) -> Any:
        return self._query(table, self.kinds)

    def _query(self, table: TextTable, kinds: dict[str, Kind]) -> Any:
        import duckdb

        try:
            cursor = _database().cursor().register("T", self.typed(table, kinds))
            return cursor.execute(self.sql).fetchall()
        except duckdb.Error as error:
            failed, cause = f"The SQL of '{self.label}' failed", query_error(error)
            raise MeasureError(
                f"{failed}: {cause}", discreet=f"{failed}: {cause.discreet}"
            ) from None


class RuleTerm(CustomTerm):
    @property
    def sql(self) -> str:
        return f"SELECT coalesce(NOT ({super().sql}\n), false) FROM T"

    def broken(self, table: TextTable) -> Flags:
        return np.array(self.query(table), dtype=bool).reshape(-1)

    @cached_property
    def broken_now(self) -> Flags:
        return self.broken(self.table)

    def violating_rows(self) -> Ints:
        return np.flatnonzero(self.broken_now)

    def change(self, candidates: Candidates) -> Floats:
        touched = candidates.touched_rows(self.codes)
        columns = zip(self.columns, touched.after, strict=True)
        after = self.broken(TextTable(self.table[name].with_codes(new) for name, new in columns))
        return group_sum(
            touched.owner, after.astype(float) - self.broken_now[touched.row], candidates.count
        )


class WholeTableTerm(CustomTerm):
    """One number from the whole table, which cannot be updated from a few rows."""

    # More evaluations than this in one round, and the moves that are left share their change.
    _EVALUATIONS = 256

    def measure(self, table: TextTable) -> float:
        method = self.criterion.method
        if isinstance(method, Python):
            return self._number(self._call(method, table))
        rows = self.query(table)
        return self._number(rows[0][0] if len(rows) == 1 and len(rows[0]) == 1 else rows)

    @cached_property
    def value(self) -> float:
        return self.measure(self.table)

    def result(self) -> TermResult:
        return TermResult(self.label, self.value, self.violating_rows())

    def change(self, candidates: Candidates) -> Floats:
        """By group testing: moves are tried together, and halved only where the number changes."""
        change = np.zeros(candidates.count)
        pending = _layers(candidates, distinct(candidates.touched_rows(self.codes).owner))
        tried = 0
        while pending:
            group = pending.pop(0)
            tried += 1
            difference = self.measure(candidates.take(group).applied_to(self.table)) - self.value
            if difference and len(group) > 1 and tried + len(pending) < self._EVALUATIONS:
                pending += np.array_split(group, 2)
            else:
                change[group] = difference / len(group)
        return change

    def _call(self, method: Python, table: TextTable) -> object:
        function = import_object(method.function)
        try:
            return function(self.typed(table, self.kinds).to_pandas())
        except Exception as error:
            failed = f"The function '{method.function}' failed"
            raise MeasureError(f"{failed}: {error!r}", discreet=f"{failed}.") from error

    def _number(self, found: Any) -> float:
        try:
            if math.isfinite(number := float(0 if found is None else found)):
                return number
        except (TypeError, ValueError):
            pass
        raise MeasureError(f"The term '{self.label}' must give one finite number.")


def _layers(candidates: Candidates, chosen: Ints) -> list[Ints]:
    """The moves in groups that can be tried together, since they edit different cells."""
    some = candidates.take(chosen)
    layer = np.zeros(some.count, dtype=np.int64)
    np.maximum.at(layer, some.owner, group_rank(some.cells(), -some.owner))
    return [chosen[layer == each] for each in distinct(layer)]


def _kind(column: TextColumn) -> Kind:
    """Text that is mostly numbers is read as numbers, and its other cells as NULL."""
    if column.kind is not Kind.TEXT:
        return column.kind
    counts = column.counts()[1:]
    for kind, read in ((Kind.FLOAT, column.numbers), (Kind.TIMESTAMP, column.seconds)):
        if 2 * counts[~np.isnan(read()[1:])].sum() > counts.sum():
            return kind
    return Kind.TEXT


def _typed_values(column: TextColumn, kind: Kind) -> Any:
    texts = column.vocabulary.texts
    if kind is Kind.BOOLEAN:
        return pa.array([text.lower() in ("true", "t", "1", "yes") for text in texts])
    if not (kind.is_number or kind.is_time):
        return pa.array(texts)
    if kind.is_number:
        numbers = pa.array(column.numbers(), from_pandas=True)
        return numbers.cast(pa.int64(), safe=False) if kind is Kind.INTEGER else numbers
    micros = pa.array(column.seconds() * 1e6, from_pandas=True).cast(pa.int64(), safe=False)
    times = micros.cast(pa.timestamp("us"))
    return times.cast(pa.date32()) if kind is Kind.DATE else times


@cache
def _database() -> Any:
    import duckdb

    return duckdb.connect(config={"enable_external_access": False})
