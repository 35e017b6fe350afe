"""The rows of several tables below each other: what `union` and `universe` share."""

from collections.abc import Callable, Sequence

from dqcli.model.tables import column_or_none
from dqcli.prepare import readings
from dqcli.prepare.rows import Item, Rows, select_sql, selected


def stacked(
    parts: Sequence[Rows], columns: Sequence[str], read: Callable[[Rows, str], Item]
) -> Rows:
    """Columns are matched by name, and are NULL in the rows of a table that lacks them."""
    shop = parts[0].shop
    lists: list[list[tuple[str, Item]]] = [[] for _ in parts]
    for column in columns:
        found = {n: c for n, part in enumerate(parts) if (c := column_or_none(column, part.names))}
        alike = readings.alike([(parts[n], c) for n, c in found.items()], read)
        type = readings.widest(item.type for item in alike if item.type)
        values = {number: item.value for number, item in zip(found, alike, strict=True)}
        is_raw = any(item.is_raw for item in alike)
        for number, items in enumerate(lists):
            items.append((column, Item(values.get(number, shop.builder.null(type)), type, is_raw)))
    rest = [select_sql(shop, items, part.alias) for items, part in zip(lists, parts, strict=True)]
    return selected(shop, lists[0], "\nUNION ALL\n".join([parts[0].alias, *rest[1:]]))
