"""Drops duplicate rows."""

from collections.abc import Sequence

import numpy as np

from dqcli.commands.clean.array_ops import Ints
from dqcli.commands.clean.data.table_changes import Revision
from dqcli.commands.clean.grouping import group_ids, unique_index


def drop_duplicates(revision: Revision, key: Sequence[str], keep: str) -> Revision:
    """Keep one row per key. As in `unique`, NULL equals NULL, but an all-NULL key is exempt."""
    if not key or not len(revision.rows):
        return revision
    parts = [_codes(revision, name) for name in key]
    order = np.arange(len(revision.rows))[:: 1 if keep == "first" else -1]
    first, _ = unique_index(group_ids(parts)[order])
    stays = ~np.any(parts, axis=0)
    stays[order[first]] = True
    return revision.keeping(revision.rows[stays])


def _codes(revision: Revision, name: str) -> Ints:
    """Dictionary-encode a column, with 0 for NULL."""
    indices = revision.texts(name).combine_chunks().dictionary_encode().indices
    return np.asarray(indices.fill_null(-1), dtype=np.int64) + 1
