"""Summarizes the candidates' edits to one column, as input to the edit cost."""

import numpy as np
from msgspec import Struct

from dqcli.commands.clean.array_ops import Flags, Floats, Ints, ints, lookup
from dqcli.commands.clean.candidates import Candidates
from dqcli.commands.clean.error_model.source_trust import MAX_LEARNED_TRUST
from dqcli.commands.clean.grouping import group_sum, row_hash, run_starts, unique_index
from dqcli.commands.clean.scoring.dependency_term import DependencyTerm
from dqcli.commands.clean.scoring.quality_function import QualityFunction
from dqcli.commands.clean.scoring.votes import key_ids
from dqcli.commands.clean.table import NULL


class ColumnEdits(Struct, frozen=True):
    """One entry for each candidate and (old, new) pair, with its rows and their total trust."""

    owner: Ints
    old: Ints
    new: Ints
    rows: Ints
    weight: Floats
    is_backed: Flags
    """Whether other rows with the same key already hold the new value."""
    wins: Ints
    """1 where the old value clearly wins its key's vote."""


def column_edits(candidates: Candidates, quality: QualityFunction, name: str) -> ColumnEdits:
    touched = candidates.touched_rows({name: quality.table[name].codes})
    (old,), (new,) = touched.before, touched.after
    is_backed, leads, wins = np.zeros((3, len(old)), dtype=bool)
    for term in quality.dependencies_of(name):
        whole = candidates.touched_rows({n: quality.table[n].codes for n in (*term.key, name)})
        own = whole.before[-1] != whole.after[-1]
        key = key_ids([part[own] for part in whole.after[:-1]], term.usable())
        is_backed |= term.votes.find(key, new) >= 0
        entry = term.votes.find(key, old)
        leads |= np.append(term.votes.wins, False)[entry]
        wins |= np.append(term.votes.wins_outright, False)[entry]
    weight = np.ones(len(old))
    if name in quality.trust:
        trust = quality.trust[name][touched.row]
        # An outvoted preferred source costs no more to repair than any good source.
        trust = np.where(leads, trust, np.minimum(trust, MAX_LEARNED_TRUST))
        weight = np.where(quality.validity[name].is_valid()[old], trust, 1)
    first, entry = unique_index(row_hash([touched.owner, old, new]))
    totals = np.bincount(entry), group_sum(entry, weight), group_sum(entry, ~is_backed) == 0
    return ColumnEdits(touched.owner[first], old[first], new[first], *totals, ints(wins[first]))


def conflicts_resolved(
    candidates: Candidates, term: DependencyTerm, part: str
) -> tuple[Ints, Ints]:
    """Find candidates that move all rows of a conflicting value to a key that has that value.

    Returns the candidates, and each value's entry in the vote counts.
    """
    votes, codes = term.votes, {name: term.table[name].codes for name in (*term.key, term.name)}
    touched = candidates.touched_rows(codes)
    first = np.flatnonzero(run_starts(touched.owner))
    candidate = touched.owner[first]
    *old_key, value = (column[first] for column in touched.before)
    *new_key, new_value = (column[first] for column in touched.after)
    entry = votes.find(key_ids(old_key, term.usable()), value)
    leaves = old_key[term.key.index(part)] != new_key[term.key.index(part)]
    leaves &= (value == new_value) & (value != NULL)
    leaves &= lookup(votes.rows, entry) == np.bincount(touched.owner)[candidate]
    leaves &= lookup(votes.widths[votes.group], entry) > 1
    leaves &= votes.find(key_ids(new_key, term.usable()), value) >= 0
    return candidate[leaves], entry[leaves]
