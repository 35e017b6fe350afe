"""How many times a run would read a table."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple


class TableReads(NamedTuple):
    """Where `is_exact` is false, `times` is a lower bound."""

    source: str
    table: str
    times: int
    is_exact: bool = True


def summed(reads: Iterable[TableReads]) -> list[TableReads]:
    """Return one entry for each table."""
    tables: dict[tuple[str, str], list[TableReads]] = defaultdict(list)
    for each in reads:
        tables[each.source, each.table].append(each)
    return [
        TableReads(*table, sum(each.times for each in own), all(each.is_exact for each in own))
        for table, own in sorted(tables.items())
    ]
