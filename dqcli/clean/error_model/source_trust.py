"""What each reporter's word is worth, column by column."""

from collections.abc import Sequence

import numpy as np

from dqcli.clean.array_ops import Flags, Floats, Ints, group_sum, index_of, lookup
from dqcli.clean.scoring.dependency_term import DependencyTerm
from dqcli.clean.scoring.quality_function import QualityFunction
from dqcli.clean.scoring.votes import NO_KEY, VoteCounts, vote_score

FULL_TRUST = 10_000.0
"""The weight of a preferred or verified row, which outvotes all the others."""
MAX_LEARNED_TRUST = 3.0

_LEAST = 0.1
_NEARLY_ALWAYS = 0.9
_AMONG_THE_RELIABLE = 30.0
_IF_MENDED = 0.4
_PRIOR_REPORTS = 2
_REFINEMENTS = 3


def learn_trust(
    quality: QualityFunction, verified: QualityFunction, reporter: Ints, certain: Flags
) -> dict[str, Floats]:
    """A weight for each row of each dependent column, from how often its reporter is right.

    What is right is told by the `certain` rows of the verified table. Without any, it is the
    weighted vote, and weights and vote are refined in turn.
    """
    pairs = list(zip(quality.dependencies, verified.dependencies, strict=True))
    weights = {term.name: np.ones(len(reporter)) for term, _ in pairs}
    for _ in range(1 if certain.any() else _REFINEMENTS):
        records = {
            term.name: _record(term, truth, reporter, certain, weights[term.name])
            for term, truth in pairs
        }
        right, reports = sum(map(np.array, records.values()), np.zeros((2, 1)))
        overall = _accuracy(right, reports, prior=0.5)
        right_overall = right.sum() / max(reports.sum(), 1)
        for name, (right, reports) in records.items():
            accuracy = _accuracy(right, reports, prior=overall)
            weights[name] = np.clip(
                np.log(accuracy / (1 - accuracy)) + 1, _LEAST, MAX_LEARNED_TRUST
            )[reporter]
    for name, weight in weights.items():
        # A cell that has to be mended or filled first is not what the reporter's record is of.
        weight[~quality.validity[name].is_valid()[quality.table[name].codes]] *= _IF_MENDED
    # Where reporters hardly ever err, a preferred one that stands alone against ten has slipped.
    given = _AMONG_THE_RELIABLE if right_overall > _NEARLY_ALWAYS else FULL_TRUST
    return {name: np.where(certain, given, weight) for name, weight in weights.items()}


def _record(
    term: DependencyTerm, truth: DependencyTerm, reporter: Ints, certain: Flags, weight: Floats
) -> Sequence[Floats]:
    """Each reporter's right reports, and all those that could be checked."""
    is_valid, keys = term.validity[term.name].is_valid(), truth.keys()
    judges = is_valid[truth.column.codes] & (certain if certain.any() else True)
    votes = VoteCounts.count(np.where(judges, keys, NO_KEY), truth.column.codes, vote_score(weight))
    group = index_of(votes.keys, keys)
    checked = (group >= 0) & is_valid[term.column.codes]
    right = checked & (lookup(votes.value[votes.starts], group) == term.column.codes)
    return group_sum(reporter, right, 0), group_sum(reporter, checked, 0)


def _accuracy(right: Floats, reports: Floats, prior: Floats | float) -> Floats:
    return (right + _PRIOR_REPORTS * prior) / (reports + _PRIOR_REPORTS)
