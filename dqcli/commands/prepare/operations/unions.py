"""Stacks the rows of several tables, for `union` and `universe`."""

from collections.abc import Callable, Sequence

from dqcli.commands.prepare.query import casts
from dqcli.commands.prepare.query.cte import Cte, SelectItem, select_from, select_sql
from dqcli.model.tables import column_or_none


def union_all(
    parts: Sequence[Cte], columns: Sequence[str], read: Callable[[Cte, str], SelectItem]
) -> Cte:
    """Write a UNION ALL by column name. A column that a table lacks is NULL in its rows."""
    ctes = parts[0].ctes
    lists: list[list[tuple[str, SelectItem]]] = [[] for _ in parts]
    for column in columns:
        found = {n: c for n, part in enumerate(parts) if (c := column_or_none(column, part.names))}
        alike = casts.to_common_type([(parts[n], c) for n, c in found.items()], read)
        type = casts.widest_type(item.type for item in alike if item.type)
        values = {number: item.value for number, item in zip(found, alike, strict=True)}
        is_raw = any(item.is_raw for item in alike)
        for number, items in enumerate(lists):
            items.append(
                (column, SelectItem(values.get(number, ctes.builder.null(type)), type, is_raw))
            )
    rest = [select_sql(ctes, items, part.alias) for items, part in zip(lists, parts, strict=True)]
    return select_from(ctes, lists[0], "\nUNION ALL\n".join([parts[0].alias, *rest[1:]]), parts)
