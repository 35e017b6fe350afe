"""Drops duplicate rows."""

from collections.abc import Sequence

import numpy as np

from dqcli.clean.array_ops import Ints
from dqcli.clean.data.revision import Revision
from dqcli.clean.grouping import factorize, first_index, group_ids


def deduped(revision: Revision, key: Sequence[str], keep: str) -> Revision:
    """Keep one row per key. As in `unique`, NULL equals NULL, but an all-NULL key is exempt."""
    if not key or not len(revision.rows):
        return revision
    parts = [_codes(revision, name) for name in key]
    groups, group = factorize(group_ids(parts))
    if keep == "first":
        chosen = first_index(group, len(groups))
    else:
        chosen = len(group) - 1 - first_index(group[::-1], len(groups))
    stays = ~np.any(parts, axis=0)
    stays[chosen] = True
    return revision.keeping(revision.rows[stays])


def _codes(revision: Revision, name: str) -> Ints:
    """Dictionary-encode a column, with 0 for NULL."""
    indices = revision.texts(name).combine_chunks().dictionary_encode().indices
    return np.asarray(indices.fill_null(-1), dtype=np.int64) + 1
