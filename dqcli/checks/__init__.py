"""A check is one test under one tag: a method, the rows it measures, and what is expected."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dqcli.methods.base import Method
from dqcli.methods.metrics import Metric
from dqcli.model.errors import Position
from dqcli.model.expectations import Bound
from dqcli.model.loads import Load
from dqcli.model.results import Level
from dqcli.model.tables import Table

Frequency = Literal["hourly", "daily", "weekly", "monthly"]

DEFAULT_TAG = "default"


class Check(Struct, frozen=True, kw_only=True, eq=False):
    """`expect` includes what is implied. An `open_pattern` is a `column` still to be expanded."""

    id: str
    method: Method
    table: Table
    expect: dict[str, tuple[Bound, ...]]
    suite: str = ""
    tag: str = DEFAULT_TAG
    parent: Table | None = None
    load: Load = Load()
    by: tuple[str, ...] = ()
    narrowed_to: tuple[str, ...] = ()
    alert: Level = "error"
    frequency: Frequency | None = None
    is_recorded: bool = True
    open_pattern: str | None = None
    position: Position | None = None

    def on_column(self, column: str) -> "Check":
        """One of the tests that an open pattern stands for."""
        method = replace(self.method, column=column)
        return replace(self, id=f"{self.id}.{column}", method=method, open_pattern=None)

    @property
    def metrics(self) -> dict[str, Metric]:
        """The metrics to measure."""
        offered = self.method.offered()
        if not self.narrowed_to:
            return offered
        wanted = {"count", *self.narrowed_to, *self.expect}
        return {name: metric for name, metric in offered.items() if name in wanted}

    @property
    def subject(self) -> str:
        """What it measures, in a few words."""
        columns = ", ".join(self.method.named_columns())
        return f"{self.method.name} of {columns}{' in ' if columns else ''}{self.table}"

    @property
    def user_sql(self) -> list[str]:
        return [sql for sql in (self.load.condition, self.method.user_sql()) if sql]
