"""The rows that a load chose."""

from collections.abc import Sequence
from typing import NamedTuple

from dqcli.aggregates.tallies import Unjudged
from dqcli.execution.statement import SegmentKey
from dqcli.model.loads import Coverage, Mark
from dqcli.sql.elements import Expr
from dqcli.sql.relation import Relation


class UnjudgedRows(NamedTuple):
    """By segment, how many of `rows` a condition or a query could not judge."""

    rows: Relation
    tally: Unjudged
    counts: dict[SegmentKey, int]


class LoadedRows(NamedTuple):
    """A load's rows, and what is known of them."""

    # None for all the rows of a frame that is measured without SQL.
    relation: Relation | None
    coverage: Coverage = Coverage()
    # Where the next `latest` load starts, if this one passes.
    mark: Mark | None = None
    is_nothing_new: bool = False
    # The rows without a readable watermark, which `latest` never reaches, and their number.
    unmarked: int = 0
    unmarked_rows: Relation | None = None
    # Set if rows that were left out may share its keys: all rows, and a condition for the loaded.
    part_of: tuple[Relation, Expr] | None = None
    # Set if a key is repeated or in conflict: the loaded rows and all others of their keys.
    sharing_keys: Relation | None = None
    # The rows that a stray word kept the condition from placing, or a query from reading.
    unjudged: Sequence[UnjudgedRows] = ()
