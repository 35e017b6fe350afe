"""The terms that are evaluated by SQL or by a user's Python function."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from dqcli.aggregates.scan_query import ScanQuery
from dqcli.commands.clean.array_ops import Flags, Floats, Ints
from dqcli.commands.clean.candidates import Candidates
from dqcli.commands.clean.grouping import distinct, group_rank
from dqcli.commands.clean.scoring.sql_table import SqlTable, typed_values
from dqcli.commands.clean.scoring.term import QualityTerm, RowTerm
from dqcli.commands.clean.scoring.term_specs import Python
from dqcli.commands.clean.scoring.value_checks import violation_tallies
from dqcli.commands.clean.table import NULL, TextColumn, TextTable
from dqcli.commands.clean.user_code import import_object
from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.sql.elements import Query
from dqcli.sql.lexer import mentioned_columns
from dqcli.sql.relation import Relation
from dqcli.sql.user_sql import user_query

_MAX_EVALUATIONS = 256
"""Beyond this many in one round, the remaining groups of candidates share their change."""


class SqlTerm(QualityTerm):
    """A term that runs a query in DuckDB."""

    _prepared: tuple[int, SqlTable] | None = None

    def read_columns(self) -> list[str]:
        """Return the columns that the method or its SQL names, or else all of them."""
        named = mentioned_columns(self.criterion.method.user_sql() or "", self.table.names)
        return [*super().read_columns(), *named] or self.table.names

    def select(self, relation: Relation) -> Query:
        raise NotImplementedError

    def query(self, table: TextTable) -> Sequence[Any]:
        """Run the query on a version of the table. It is rebuilt when new texts are proposed."""
        own = TextTable(self.table[name] for name in self.columns)
        texts = sum(len(column.vocabulary) for column in own)
        try:
            if self._prepared is None or self._prepared[0] != texts:
                self._prepared = texts, SqlTable(own, self.select)
            return self._prepared[1].query(table)
        except MeasureError as cause:
            failed = f"The SQL of '{self.label}' failed:"
            raise MeasureError(f"{failed} {cause}", redacted=f"{failed} {cause.redacted}") from None


class RuleTerm(SqlTerm, RowTerm):
    """Evaluates the SQL predicates of a method's tallies on each row, as for `rule`."""

    def select(self, relation: Relation) -> Query:
        rows = ScanQuery(relation, (), grouped=False)
        offends = [tally.offends(rows) for tally in violation_tallies(self.criterion, self.table)]
        return sa.select(sa.or_(sa.false(), *offends)).select_from(rows.top())

    def broken(self, table: TextTable) -> Flags:
        return np.array(self.query(table), dtype=bool).reshape(-1)


class WholeTableTerm(SqlTerm):
    """A `sql` or `python` term: one number, which cannot be updated from a few rows."""

    def select(self, relation: Relation) -> Query:
        return user_query(relation, self.criterion.method.user_sql() or "").select

    def measure(self, table: TextTable) -> float:
        method = self.criterion.method
        if isinstance(method, Python):
            return self._number(self._call(method, table))
        rows = self.query(table)
        return self._number(rows[0][0] if len(rows) == 1 and len(rows[0]) == 1 else rows)

    @cached_property
    def value(self) -> float:
        return self.measure(self.table)

    def count(self) -> float:
        return self.value

    def change(self, candidates: Candidates) -> Floats:
        """Use group testing: try candidates together, and bisect only where the number changes."""
        change = np.zeros(candidates.count)
        pending = _layers(candidates, distinct(candidates.touched_rows(self.codes).owner))
        tried = 0
        while pending:
            group = pending.pop(0)
            tried += 1
            difference = self.measure(candidates.take(group).applied_to(self.table)) - self.value
            if difference and len(group) > 1 and tried + len(pending) < _MAX_EVALUATIONS:
                pending += np.array_split(group, 2)
            else:
                change[group] = difference / len(group)
        return change

    def _call(self, method: Python, table: TextTable) -> object:
        function, arrays = import_object(method.function), {}
        for name in self.columns:
            values, codes = typed_values(table[name], _kind(self.table[name])), table[name].codes
            arrays[name] = values.take(pa.array(codes, mask=codes == NULL))
        try:
            return function(pa.table(arrays).to_pandas())
        except Exception as error:
            failed = f"The function '{method.function}' failed"
            raise MeasureError(f"{failed}: {error!r}", redacted=f"{failed}.") from error

    def _number(self, found: Any) -> float:
        try:
            if math.isfinite(number := float(0 if found is None else found)):
                return number
        except (TypeError, ValueError):
            pass
        raise MeasureError(f"The term '{self.label}' must give one finite number.")


def _layers(candidates: Candidates, chosen: Ints) -> list[Ints]:
    """Split the candidates into groups that edit different cells, and so can be tried together."""
    some = candidates.take(chosen)
    layer = np.zeros(some.count, dtype=np.int64)
    np.maximum.at(layer, some.owner, group_rank(some.cells(), -some.owner))
    return [chosen[layer == each] for each in distinct(layer)]


def _kind(column: TextColumn) -> Kind:
    """Return a column's kind for a Python function: that of most of its cells."""
    if column.kind is not Kind.TEXT:
        return column.kind
    counts = column.counts()[1:]
    for kind, read in ((Kind.FLOAT, column.numbers), (Kind.TIMESTAMP, column.seconds)):
        if 2 * counts[~np.isnan(read()[1:])].sum() > counts.sum():
            return kind
    return Kind.TEXT
