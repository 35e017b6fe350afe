"""Tells the real exceptions to a dependency from slips. Slips fall at random; exceptions recur."""

from math import lgamma, log

import numpy as np

from dqcli.clean.array_ops import Flags, Floats, Ints, ints
from dqcli.clean.scoring.dependency_term import DependencyTerm
from dqcli.clean.text.fuzzy_match import are_similar, edit_distances

_WIDESPREAD_DISSENT = 0.2
"""Past this share the rows are reports that copy one another, and recurring proves nothing."""
_ESTABLISHED_ROWS = 3
_ESTABLISHED_SHARE = 0.25
_MANY_ROWS = 8
_BY_CHANCE = 0.01
_LIKELIEST_TYPO = 0.1
_ENOUGH_RECURRING = 3
_SHARE_RECURRING = 0.05


def exceptions_to(term: DependencyTerm, is_alone: Flags) -> Ints:
    """The entries that differ from their key's winner, and are taken to be meant.

    One is meant if many of its key's rows share it. If several recur beyond chance, the rule itself
    has exceptions, and all that could be right are meant. Only entries that differ from their key
    in this column alone show that, since the others may have the wrong key.
    """
    votes, column = term.votes, term.column
    odd = np.flatnonzero(~votes.wins & term.validity[term.name].is_valid()[votes.value])
    if not len(odd) or term.has_trust or term.conflict_rate() > _WIDESPREAD_DISSENT:
        return ints([])
    value, usual = votes.value[odd], votes.value[votes.winner[odd]]
    edits = edit_distances(column, value, usual)
    rows, expected = votes.rows[odd], _expected(term, odd, edits)
    could_be_right = column.are_numbers(value) & column.are_numbers(usual)
    could_be_right |= np.isin(value, votes.value[votes.wins_outright])
    could_be_right &= edits > 0
    is_meant = could_be_right | ~are_similar(column, value, usual)

    recurs = could_be_right & _are_beyond_chance(rows, expected)
    judged = could_be_right & is_alone[odd]
    if (recurs & judged).sum() < max(_ENOUGH_RECURRING, _SHARE_RECURRING * judged.sum()):
        share = rows / votes.rows[votes.winner[odd]]
        is_many = (rows >= _ESTABLISHED_ROWS + 3 * expected - 0.5) & (share >= _ESTABLISHED_SHARE)
        is_meant &= is_many | (recurs & (rows >= _MANY_ROWS))
    return odd[is_meant]


def _expected(term: DependencyTerm, odd: Ints, edits: Ints) -> Floats:
    """The rows that each entry would have if all dissent were random values and typos."""
    votes, counts = term.votes, term.column.counts()
    value, rows = votes.value[odd], votes.rows[odd]
    in_other_keys = (np.bincount(value, rows)[value] - rows) / rows.sum()
    share = np.maximum(counts[value] / counts.sum(), in_other_keys)
    share = np.maximum(share, 1 / np.count_nonzero(counts))
    share = np.maximum(share, _LIKELIEST_TYPO * (edits == 1))
    return np.asarray(votes.sizes[votes.group[odd]] * term.conflict_rate() * share)


def _are_beyond_chance(rows: Ints, expected: Floats) -> Flags:
    """For a Poisson count, given that it is not 0."""
    expected = np.maximum(expected, 1e-9)
    log_factorial = np.array([lgamma(count + 1) for count in rows.tolist()])
    log_chance = rows * np.log(expected) - expected - log_factorial - np.log(-np.expm1(-expected))
    return np.asarray((rows > expected) & (log_chance < log(_BY_CHANCE)))
