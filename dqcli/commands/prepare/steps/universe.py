from collections.abc import Sequence
from typing import Annotated

import sqlalchemy as sa

from dqcli.commands.prepare.operations.unions import union_all
from dqcli.commands.prepare.query import casts
from dqcli.commands.prepare.query.cte import Cte
from dqcli.commands.prepare.step_base import Input, Step, StepContext
from dqcli.model.yaml_keys import InvalidKey, doc


class UniverseStep(Step, frozen=True):
    """Gives each key that these rows or other tables have, once, for the rest to be joined to."""

    key: Annotated[tuple[str, ...], doc("The key's columns, which every table has.")]
    tables: Annotated[tuple[Input, ...], doc("The other tables, files or data sets.")] = ()

    def __post_init__(self) -> None:
        if not self.key:
            raise InvalidKey("key", "Name at least one column in 'key'.")

    def inputs(self) -> Sequence[Input]:
        return self.tables

    def apply(self, rows: Cte, context: StepContext) -> Cte:
        key = rows.matching(self.key)
        parts = [rows, *map(context.rows_of, self.tables)]
        # A key with a NULL in it matches nothing.
        whole = [p.where(sa.and_(*(p.cell(column).is_not(None) for column in key))) for p in parts]
        keys = union_all(whole, key, casts.key)
        return keys.grouped(casts.keys(keys, key), [])
