"""Truth discovery: learns how far to trust each reporting source, column by column."""

from collections.abc import Sequence

import numpy as np

from dqcli.commands.clean.array_ops import Flags, Floats, Ints, lookup
from dqcli.commands.clean.grouping import group_sum, index_of
from dqcli.commands.clean.scoring.dependency_term import DependencyTerm
from dqcli.commands.clean.scoring.quality_function import QualityFunction
from dqcli.commands.clean.scoring.votes import NO_KEY, VoteCounts, vote_score

FULL_TRUST = 10_000.0
"""The weight of a preferred or verified row, enough to outvote all others."""
MAX_LEARNED_TRUST = 3.0

_MIN_TRUST = 0.1
_NEARLY_ALWAYS = 0.9
_AMONG_THE_RELIABLE = 30.0
_IF_INVALID = 0.4
_PRIOR_REPORTS = 2
_REFINEMENTS = 3


def learn_trust(
    quality: QualityFunction, verified: QualityFunction, reporter: Ints, certain: Flags
) -> dict[str, Floats]:
    """Return a vote weight for each row of each dependent column, from its source's accuracy.

    Accuracy is measured against the `certain` rows. Without any, it is measured against the
    weighted vote, and weights and vote are refined in turn.
    """
    pairs = list(zip(quality.dependencies, verified.dependencies, strict=True))
    weights = {term.name: np.ones(len(reporter)) for term, _ in pairs}
    for _ in range(1 if certain.any() else _REFINEMENTS):
        records = {
            term.name: _track_record(term, truth, reporter, certain, weights[term.name])
            for term, truth in pairs
        }
        right, reports = sum(map(np.array, records.values()), np.zeros((2, 1)))
        overall = _accuracy(right, reports, prior=0.5)
        right_overall = right.sum() / max(reports.sum(), 1)
        for name, (right, reports) in records.items():
            accuracy = _accuracy(right, reports, prior=overall)
            log_odds = np.log(accuracy / (1 - accuracy))
            weights[name] = np.clip(log_odds + 1, _MIN_TRUST, MAX_LEARNED_TRUST)[reporter]
    for name, weight in weights.items():
        # A source's accuracy is measured on valid cells, so its other cells weigh less.
        weight[~quality.validity[name].is_valid()[quality.table[name].codes]] *= _IF_INVALID
    # If sources rarely err, a preferred one that disagrees with ten others is itself wrong.
    given = _AMONG_THE_RELIABLE if right_overall > _NEARLY_ALWAYS else FULL_TRUST
    return {name: np.where(certain, given, weight) for name, weight in weights.items()}


def _track_record(
    term: DependencyTerm, truth: DependencyTerm, reporter: Ints, certain: Flags, weight: Floats
) -> Sequence[Floats]:
    """Count each source's correct reports, and its reports that could be checked."""
    is_valid, keys = term.validity[term.name].is_valid(), truth.keys()
    is_reference = is_valid[truth.column.codes] & (certain if certain.any() else True)
    voting = np.where(is_reference, keys, NO_KEY)
    votes = VoteCounts.count(voting, truth.column.codes, vote_score(weight))
    group = index_of(votes.keys, keys)
    checked = (group >= 0) & is_valid[term.column.codes]
    right = checked & (lookup(votes.value[votes.starts], group) == term.column.codes)
    return group_sum(reporter, right), group_sum(reporter, checked)


def _accuracy(right: Floats, reports: Floats, prior: Floats | float) -> Floats:
    return (right + _PRIOR_REPORTS * prior) / (reports + _PRIOR_REPORTS)
