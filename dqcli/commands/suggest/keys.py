"""Which columns are keys. Values that merely happen not to repeat will do so next time."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import combinations, islice
from math import prod
from typing import Any

from dqcli.commands.suggest import column_names
from dqcli.commands.suggest.columns import ColumnProfile
from dqcli.commands.suggest.personal_data import EMAIL
from dqcli.model.kinds import Kind

# A key may be dirty, but not more than this.
MOST_REPEATS = 0.03
# Where chance would give this many repeats, having none is no chance.
_TELLING_REPEATS = 7
_UNGUESSABLE_LENGTH = 16
_MANY_VALUES = 1000
_MOST_PARTS_TRIED = 8
_MOST_TRIES = 3


def may_be_key(column: ColumnProfile, pattern: str | None, *, is_first: bool) -> bool:
    """By its sample. `is_first` says that no column before it may be."""
    values, distinct = column.seen.total(), len(column.seen)
    if values < 2 or values - distinct > MOST_REPEATS * values:
        return False
    if not (column.is_text or column.is_whole or column.kind is Kind.DATE):
        return False
    is_named = column_names.is_identifier(column.name)
    if values > distinct:
        return is_named and is_first
    if is_first and (is_named or (column.is_text and pattern is not None)):
        return True
    if column.is_text and pattern is None:
        return is_named and values >= _MANY_VALUES
    is_unguessable = column.is_text and min(map(len, column.texts)) >= _UNGUESSABLE_LENGTH
    places = set(map(_place, column.seen))
    room = max(places) - min(places) + 1
    is_crowded = len(places) == values and _by_chance(values, room) >= _TELLING_REPEATS
    return is_crowded or is_unguessable or pattern == EMAIL


def _place(value: Any) -> int:
    """Where the value lies among those of its kind: text by its digits."""
    if isinstance(value, str):
        return int(re.sub("[^0-9]", "", value) or 0)
    return value.toordinal() if isinstance(value, date) else int(value)


def compound_keys(columns: Sequence[ColumnProfile]) -> list[tuple[str, ...]]:
    """The likeliest few pairs or threes of columns whose values never repeat in the sample."""
    return list(islice(_compound_keys(columns), _MOST_TRIES))


def _compound_keys(columns: Sequence[ColumnProfile]) -> Iterator[tuple[str, ...]]:
    parts = [c for c in columns if c.seen and (c.is_text or c.is_whole or c.kind.is_time)]
    for size in (2, 3):
        for key in combinations(parts[:_MOST_PARTS_TRIED], size):
            rows = list(zip(*(column.sample for column in key), strict=True))
            room = prod(len(column.seen) for column in key)
            if _by_chance(len(rows), room) >= _TELLING_REPEATS and len(set(rows)) == len(rows):
                yield tuple(column.name for column in key)


def _by_chance(draws: int, room: int) -> float:
    """How many pairs of random draws from so many values would be equal."""
    return draws * (draws - 1) / (2 * room)
