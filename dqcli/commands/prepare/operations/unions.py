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
    selects: list[list[tuple[str, SelectItem]]] = [[] for _ in parts]
    for column in columns:
        found = {n: c for n, part in enumerate(parts) if (c := column_or_none(column, part.names))}
        alike = casts.to_common_type([(parts[n], c) for n, c in found.items()], read)
        type, is_raw = casts.widest_type(alike), any(item.is_raw for item in alike)
        values = {number: item.value for number, item in zip(found, alike, strict=True)}
        for number, items in enumerate(selects):
            value = values.get(number, ctes.generator.null(type))
            items.append((column, SelectItem(value, type, is_raw)))
    rest = [select_sql(ctes, selects[n], parts[n].alias) for n in range(1, len(parts))]
    return select_from(ctes, selects[0], "\nUNION ALL\n".join([parts[0].alias, *rest]), parts)
