"""The rows that a load chose."""

from typing import NamedTuple

from dqcli.model.loads import Coverage, Mark
from dqcli.sql.relation import Relation


class Loaded(NamedTuple):
    """`unmarked` counts the rows that a `latest` load can never reach: the `unmarked_rows`.

    All the rows of a frame that is measured directly have no `relation`.
    """

    relation: Relation | None
    coverage: Coverage = Coverage()
    mark: Mark | None = None
    is_nothing_new: bool = False
    unmarked: int = 0
    unmarked_rows: Relation | None = None
