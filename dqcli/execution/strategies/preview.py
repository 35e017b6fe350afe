"""A look at a scan's first rows, to choose among ways of measuring that give the same answers."""

from typing import NamedTuple

import sqlalchemy as sa

from dqcli.execution.planner import Scan
from dqcli.model.kinds import Kind
from dqcli.sql.elements import Expr, verbatim
from dqcli.sql.relation import Relation

PREVIEW_ROWS = 20_000


class Preview(NamedTuple):
    """Of the first rows, how many have a key, and how many different keys."""

    keyed: int
    distinct: int
    has_text: bool = False

    @property
    def cost(self) -> int:
        """Roughly, beside other scans of the same rows. A repeat rules the quickest ways out."""
        return self.distinct * (1 + self.has_text) * (1 + self.has_repeats)

    @property
    def has_many_values(self) -> bool:
        return self.distinct > PREVIEW_ROWS // 3

    @property
    def has_repeats(self) -> bool:
        return self.distinct < self.keyed


UNSEEN = Preview(0, 0)


def is_short(relation: Relation) -> bool:
    """Whether it has too few rows for any of its keys to have many values."""
    first = relation.select(verbatim(1).label("dq_one")).limit(PREVIEW_ROWS).subquery("dq_first")
    ((rows,),) = relation.fetch(sa.select(sa.func.count().label("dq_n")).select_from(first))
    return not Preview(rows, rows).has_many_values


def preview(scan: Scan) -> Preview:
    relation = scan.relation
    read = [relation.read(field) for field in scan.keys]
    values = [each.value.label(f"dq_{at}") for at, each in enumerate(read)]
    first = relation.select(*values).limit(PREVIEW_ROWS).subquery("dq_first")
    keys: list[Expr] = list(first.c)
    counted = sa.select(sa.func.count().label("dq_n")).select_from(first).group_by(*keys)
    counted = counted.where(sa.or_(*(key.is_not(None) for key in keys)))
    types = [each.type for each in read]
    counts = relation.dialect.grouping_many(counted, keys, types).subquery("dq_counts")
    totals: list[Expr] = [sa.func.sum(counts.c.dq_n), sa.func.count()]
    ((keyed, distinct),) = relation.fetch(sa.select(*totals))
    return Preview(int(keyed or 0), int(distinct), any(type.kind is Kind.TEXT for type in types))
