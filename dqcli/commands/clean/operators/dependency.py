"""Repairs violations of a functional dependency, by majority vote or by correcting the key."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import numpy as np

from dqcli.commands.clean.array_ops import Flags, concat, ints, to_mask
from dqcli.commands.clean.error_model.source_trust import MAX_LEARNED_TRUST
from dqcli.commands.clean.grouping import equijoin
from dqcli.commands.clean.operators.base import Operator, Proposals, RoundState
from dqcli.commands.clean.operators.dependency_keys import KeyRepairs
from dqcli.commands.clean.scoring.dependency_set import DependencySet
from dqcli.commands.clean.scoring.dependency_term import DependencyTerm
from dqcli.commands.clean.table import NULL, TextColumn
from dqcli.commands.clean.text.normalize import join_names
from dqcli.methods.complete import Complete
from dqcli.model.yaml_keys import doc

_CONTENDER = 0.5
"""A value with this share of the winner's votes is proposed too, and edit costs decide."""
_MAX_CONTENDERS = 4


class DependencyOperator(Operator, frozen=True):
    """Gives a row the value that other rows with its key hold, or corrects the key."""

    support: Annotated[
        tuple[Annotated[float, doc("", ge=0, le=1)], ...],
        doc("The share of a key's votes that its leading value must have, round by round."),
    ] = (0.7, 0.0)

    name = "dependency"

    def sweep(self) -> Sequence[float]:
        return sorted(self.support, reverse=True)

    def propose(self, state: RoundState, column: TextColumn, setting: float) -> Iterator[Proposals]:
        for term in state.quality.dependencies_of(column.name):
            if not term.votes.wins.all():
                yield _majority_repairs(state, term, setting)
        for fd_set in state.quality.keyed_by(column.name):
            yield KeyRepairs(state, fd_set, column, setting).propose()


def _majority_repairs(state: RoundState, term: DependencyTerm, least: float) -> Proposals:
    """Propose each key's leading values for its other rows, if the lead is at least `least`."""
    votes, support = term.votes, term.votes.support
    leading = support[votes.winner]
    is_open = votes.is_clear(least) & (votes.widths > 1)[votes.group]
    rank = np.arange(len(support)) - votes.winner
    is_close = (support >= _CONTENDER * leading) & (rank < _MAX_CONTENDERS)
    can_win = ~term.validity[term.name].is_invalid()[votes.value] & (votes.value != NULL)
    if term.has_trust:
        can_win &= _is_credible(term)
    targets = np.flatnonzero(is_open & is_close & can_win)

    fd_set = state.quality.fd_sets[term.key]
    is_exempt = fd_set.exceptions[term.name] | _is_optional(term)
    is_exempt |= _is_misfiled(fd_set, term)
    sources = np.flatnonzero(is_open & ~is_exempt)
    source, target = equijoin(votes.group[sources], votes.group[targets])
    source, target = sources[source], targets[target]
    source, target = source[source != target], target[source != target]

    def reason(index: int) -> str:
        entry = target[index]
        rows = f"{votes.rows[entry]} of {votes.sizes[votes.group[entry]]} rows"
        weighed = ", weighed by trust" if term.has_trust else ""
        return f"the value in {rows} with this {join_names(term.key)}{weighed}"

    values = {term.name: term.column.cells(votes.sample[target])}
    return Proposals(votes.sample[source], values, reason, where=term.key)


def _is_credible(term: DependencyTerm) -> Flags:
    """Flag entries backed by a good source or by much weight, since poor sources copy errors."""
    best = term.trust[term.trust <= MAX_LEARNED_TRUST].max(initial=0)
    good = np.flatnonzero(term.trust > best / 2)
    entries = term.votes.find(term.keys()[good], term.column.codes[good])
    is_weighty = term.votes.support > float(best)
    return to_mask(entries[entries >= 0], len(is_weighty)) | is_weighty


def _is_misfiled(fd_set: DependencySet, term: DependencyTerm) -> Flags:
    """Flag the values of misfiled rows and their keys' winners: either may be the misfiled one."""
    votes = term.votes
    rows = ints([]) if term.has_trust else fd_set.misfiled_rows
    entries = votes.find(votes.keys[fd_set.group[rows]], term.column.codes[rows])
    entries = entries[~votes.wins[entries]]
    return to_mask(concat([entries, votes.winner[entries]]), len(votes.rows))


def _is_optional(term: DependencyTerm) -> Flags:
    """Flag NULL entries that outnumber the winner, in a column that some keys leave empty."""
    votes = term.votes
    is_null = votes.value == NULL
    has_empty_keys = (is_null & votes.wins & (votes.rows > 2)).any()
    is_optional = has_empty_keys and not term.validity[term.name].has(Complete)
    return np.asarray(is_optional & is_null & (votes.rows > votes.rows[votes.winner]))
