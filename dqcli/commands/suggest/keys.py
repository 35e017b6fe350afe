"""Finds candidate keys, leaving out columns whose values are unique only by chance."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import combinations
from math import prod
from typing import Any

from dqcli.commands.suggest import name_hints
from dqcli.commands.suggest.column_profile import ColumnProfile
from dqcli.commands.suggest.personal_data import EMAIL
from dqcli.model.kinds import Kind

# The largest share of duplicates that a dirty key may have.
MAX_DUPLICATES = 0.03
# If chance would give this many duplicates, having none is significant.
_SIGNIFICANT_COLLISIONS = 7
_TOKEN_LENGTH = 16
_MANY_VALUES = 1000
_MAX_PARTS_TRIED = 8


def may_be_key(column: ColumnProfile, *, is_first: bool) -> bool:
    """Tell from the sample whether a column may be a key. `is_first`: no earlier one may be."""
    values, distinct = column.sample_counts.total(), len(column.sample_counts)
    if values < 2 or values - distinct > MAX_DUPLICATES * values:
        return False
    if not (column.is_text or column.is_whole or column.kind is Kind.DATE):
        return False
    is_named = name_hints.is_identifier(column.name)
    if values > distinct:
        return is_named and is_first
    if is_first and (is_named or (column.is_text and column.pattern is not None)):
        return True
    if column.is_text and column.pattern is None:
        return is_named and values >= _MANY_VALUES
    is_token = column.is_text and min(map(len, column.texts)) >= _TOKEN_LENGTH
    ordinals = set(map(_ordinal, column.sample_counts))
    room = max(ordinals) - min(ordinals) + 1
    is_dense = len(ordinals) == values and _collisions(values, room) >= _SIGNIFICANT_COLLISIONS
    return is_dense or is_token or column.pattern == EMAIL


def _ordinal(value: Any) -> int:
    """Map a value to an integer: text by its digits, and a date by its day number."""
    if isinstance(value, str):
        return int(re.sub("[^0-9]", "", value) or 0)
    return value.toordinal() if isinstance(value, date) else int(value)


def compound_keys(columns: Sequence[ColumnProfile]) -> Iterator[tuple[str, ...]]:
    """Yield the pairs, then the triples, of columns whose values never repeat in the sample."""
    parts = [c for c in columns if c.sample_counts and (c.is_text or c.is_whole or c.kind.is_time)]
    for size in (2, 3):
        for key in combinations(parts[:_MAX_PARTS_TRIED], size):
            rows = list(zip(*(column.sample for column in key), strict=True))
            room = prod(len(column.sample_counts) for column in key)
            is_significant = _collisions(len(rows), room) >= _SIGNIFICANT_COLLISIONS
            if is_significant and len(set(rows)) == len(rows):
                yield tuple(column.name for column in key)


def _collisions(draws: int, room: int) -> float:
    """Return the expected number of equal pairs among random draws from `room` values."""
    return draws * (draws - 1) / (2 * room)
