"""What a dry run forecasts: its scans, and how many times each table would be read."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple


class PlannedScan(NamedTuple):
    """Tests that are measured together. `note` says which SQL depends on earlier answers."""

    tests: tuple[str, ...]
    strategy: str
    note: str | None


class TableReads(NamedTuple):
    """A dry run's count of scans of one table. Unless `is_exact`, it is a lower bound."""

    source: str
    table: str
    times: int
    is_exact: bool = True


def summed(reads: Iterable[TableReads]) -> list[TableReads]:
    """Add up the counts, giving one entry for each table."""
    tables: dict[tuple[str, str], list[TableReads]] = defaultdict(list)
    for each in reads:
        tables[each.source, each.table].append(each)
    return [
        TableReads(*table, sum(each.times for each in own), all(each.is_exact for each in own))
        for table, own in sorted(tables.items())
    ]
