"""A result's lineage, stored so that a mask that is added later can find the result."""

from typing import NamedTuple

from dqcli.model.tables import Table


class Origin(NamedTuple):
    """The tables and columns that a result was measured from.

    `sql` and `condition` hold only the names in the test's SQL. `sql` is None if unknown.
    """

    table: Table
    columns: tuple[str, ...] = ()
    sql: str | None = ""
    condition: str = ""
    parent: Table | None = None
    # What the table is made from, where it is a prepared data set.
    inputs: tuple[Table, ...] = ()
