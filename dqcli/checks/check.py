"""A check is one test under one tag: a method, the rows it measures, and what is expected."""

import os
from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict, replace

from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.sketches import SEGMENT, WHOLE, sketches_for
from dqcli.masking.sql_names import only_names
from dqcli.methods.base import Method, Subject
from dqcli.methods.metrics import Metric
from dqcli.model.cached_property import lazy
from dqcli.model.definition_hash import Definition, digest
from dqcli.model.drift import Watch
from dqcli.model.errors import Position
from dqcli.model.expectations import Bound, Level
from dqcli.model.loads import Load
from dqcli.model.result_lineage import Origin
from dqcli.model.results import DEFAULT_TAG
from dqcli.model.tables import Table, fold_name
from dqcli.sql.columns import TableSchema
from dqcli.sql.relation import Relation

Frequency = Literal["hourly", "daily", "weekly", "monthly"]

# Keys that name what is read, or only state an expectation.
_NO_RULES = ("column", "key", "references", "max_age")


class Check(Struct, frozen=True, kw_only=True, eq=False, dict=True):
    """One test, ready to run. `expect` includes the implied expectations."""

    id: str
    method: Method
    table: Table
    expect: dict[str, tuple[Bound, ...]]
    suite: str = ""
    tag: str = DEFAULT_TAG
    parent: Table | None = None
    # What its table is made from, where that is a prepared data set.
    inputs: tuple[Table, ...] = ()
    load: Load = Load()
    by: tuple[str, ...] = ()
    narrowed_to: tuple[str, ...] = ()
    alert: Level = "error"
    frequency: Frequency | None = None
    is_recorded: bool = True
    accepts_row_policy: bool = False
    watches: tuple[Watch, ...] = ()
    # Whether its results go to a store.
    has_history: bool = False
    # The time of its run. Without one, no date is in the future.
    now: datetime | None = None
    # The method's SQL before its variables were filled in.
    typed_sql: str = ""
    # Digests of the names and the values of the variables that were filled into it.
    variables: tuple[str, str] = ("", "")
    # A `column` with wildcards, which is still to be expanded.
    open_pattern: str | None = None
    # Stands for a column whose name is hidden.
    column_alias: str | None = None
    position: Position | None = None

    def on_column(self, column: str, shown: str | None = None) -> "Check":
        """Return one of the tests of an open pattern. Outputs call its column `shown`."""
        method, id = replace(self.method, column=column), f"{self.id}.{shown or column}"
        alias = None if shown == column else shown
        return replace(self, id=id, method=method, open_pattern=None, column_alias=alias)

    @property
    def tables(self) -> tuple[Table, ...]:
        """Its table, and any that it refers to."""
        return (self.table, self.parent) if self.parent else (self.table,)

    @property
    def allows_no_rows(self) -> bool:
        return all(bound.holds(0) for bound in self.expect.get("count", ()))

    @property
    def shown_columns(self) -> tuple[str, ...]:
        return (self.column_alias,) if self.column_alias else self.method.named_columns()

    @lazy
    def origin(self) -> Origin:
        sql, condition = self.method.user_sql(), self.load.condition
        sql = only_names(sql, is_query=self.method.name == "sql") if sql else ""
        condition = only_names(condition) if condition else ""
        return Origin(self.table, self.shown_columns, sql, condition, self.parent, self.inputs)

    @lazy
    def metrics(self) -> dict[str, Metric]:
        """The metrics to measure."""
        offered, named = self.method.default_metrics(), (*self.narrowed_to, *self.expect)
        extra = {n: found for n in named if n not in offered and (found := self.method.metric(n))}
        wanted = {"count", *named, *(name for each in extra.values() for name in each.derived_from)}
        if self.narrowed_to:
            offered = {name: metric for name, metric in offered.items() if name in wanted}
        return offered | extra

    def aggregates(
        self, shape: TableSchema, parent: Relation | None = None
    ) -> dict[str, Aggregate]:
        """Return the aggregates that its metrics need, by role."""
        available = self.method.aggregates(Subject(shape, parent, self.metrics, self.now))
        needed = {role for metric in self.metrics.values() for role in metric.needs}
        chosen = {role: aggregate for role, aggregate in available.items() if role in needed}
        if self.has_history or self.watches:
            chosen |= sketches_for(chosen.values(), SEGMENT if self.by else WHOLE)
        return chosen

    @lazy
    def definition(self) -> Definition:
        method, load, sql = self.method, self.load, self.method.user_sql()
        columns = [fold_name(name) for name in self.shown_columns]
        keys = {key: value for key, value in asdict(method).items() if value and value != sql}
        return Definition(
            digest((method.name, columns, self.typed_sql, self.by, load.type, load.size, load.key)),
            digest({key: value for key, value in keys.items() if key not in _NO_RULES}),
            digest((self.table.source, str(self.table), str(self.parent), load.condition)),
            *self.variables,
        )

    @property
    def subject(self) -> str:
        """What it measures, in a few words."""
        columns = ", ".join(self.shown_columns)
        table = str(self.table)
        if self.table.source is None and "*" not in table:
            table = table.replace(os.sep, "/").rpartition("/")[2]
        return f"{self.method.name} {f'of {columns} in' if columns else 'on'} {table}"

    @property
    def user_sql(self) -> list[str]:
        return [sql for sql in (self.load.condition, self.method.user_sql()) if sql]
