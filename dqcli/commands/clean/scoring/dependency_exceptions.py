"""Finds legitimate exceptions to a functional dependency. Errors are random; exceptions recur."""

from math import lgamma, log

import numpy as np

from dqcli.commands.clean.array_ops import Flags, Floats, Ints, ints
from dqcli.commands.clean.scoring.dependency_term import DependencyTerm
from dqcli.commands.clean.text.fuzzy_match import are_similar, edit_distances

_HIGH_CONFLICT_RATE = 0.2
"""Above this conflict rate rows probably copy each other, so recurrence proves nothing."""
_ESTABLISHED_ROWS = 3
_ESTABLISHED_SHARE = 0.25
_MANY_ROWS = 8
_BY_CHANCE = 0.01
_LIKELIEST_TYPO = 0.1
_ENOUGH_RECURRING = 3
_SHARE_RECURRING = 0.05


def exceptions_to(term: DependencyTerm, is_alone: Flags) -> Ints:
    """Return the vote entries that conflict with their key's winner but are probably correct.

    An entry qualifies if many of its key's rows share it. If several entries recur beyond chance,
    the rule has exceptions, and every plausible entry qualifies. Only entries that conflict in this
    column alone (`is_alone`) count towards that, since the others may have a wrong key.
    """
    votes, column = term.votes, term.column
    losers = np.flatnonzero(~votes.wins & term.validity[term.name].is_valid()[votes.value])
    if not len(losers) or term.has_trust or term.conflict_rate() > _HIGH_CONFLICT_RATE:
        return ints([])
    value, usual = votes.value[losers], votes.value[votes.winner[losers]]
    edits = edit_distances(column, value, usual)
    rows, expected = votes.rows[losers], _expected(term, losers, edits)
    could_be_right = column.are_numbers(value) & column.are_numbers(usual)
    could_be_right |= np.isin(value, votes.value[votes.wins_outright])
    could_be_right &= edits > 0
    is_exception = could_be_right | ~are_similar(column, value, usual)

    recurs = could_be_right & _are_beyond_chance(rows, expected)
    judged = could_be_right & is_alone[losers]
    if (recurs & judged).sum() < max(_ENOUGH_RECURRING, _SHARE_RECURRING * judged.sum()):
        share = rows / votes.rows[votes.winner[losers]]
        is_many = (rows >= _ESTABLISHED_ROWS + 3 * expected - 0.5) & (share >= _ESTABLISHED_SHARE)
        is_exception &= is_many | (recurs & (rows >= _MANY_ROWS))
    return losers[is_exception]


def _expected(term: DependencyTerm, losers: Ints, edits: Ints) -> Floats:
    """Return each entry's expected rows if all conflicts were random errors."""
    votes, counts = term.votes, term.column.counts()
    value, rows = votes.value[losers], votes.rows[losers]
    in_other_keys = (np.bincount(value, rows)[value] - rows) / rows.sum()
    share = np.maximum(counts[value] / counts.sum(), in_other_keys)
    share = np.maximum(share, 1 / np.count_nonzero(counts))
    share = np.maximum(share, _LIKELIEST_TYPO * (edits == 1))
    return np.asarray(votes.sizes[votes.group[losers]] * term.conflict_rate() * share)


def _are_beyond_chance(rows: Ints, expected: Floats) -> Flags:
    """Flag the counts that are improbably high for a zero-truncated Poisson distribution."""
    expected = np.maximum(expected, 1e-9)
    log_factorial = np.array([lgamma(count + 1) for count in rows.tolist()])
    log_chance = rows * np.log(expected) - expected - log_factorial - np.log(-np.expm1(-expected))
    return np.asarray((rows > expected) & (log_chance < log(_BY_CHANCE)))
