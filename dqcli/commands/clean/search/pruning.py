"""Learned pruning: predicts from finished blocks which candidates are not worth searching."""

import numpy as np

from dqcli.commands.clean.array_ops import Flags, Floats, Ints
from dqcli.commands.clean.grouping import group_sum, row_hash, unique_index
from dqcli.commands.clean.search.candidate_pool import CandidatePool

_ENOUGH_EXAMPLES = 200
_RIDGE = 0.1
_NEWTON_STEPS = 12
_MARGIN = 1.0


def worth_trying(pool: CandidatePool, cleared: Floats, finished: Ints, kept: Flags) -> Flags:
    """Flag promising candidates, by a logistic regression on which `finished` ones were `kept`.

    The threshold rejects no kept candidate, and rarely seen kinds are never rejected. `cleared` is
    the number of violations that each candidate would fix.
    """
    effect = np.clip(np.rint(cleared), 0, 2).astype(np.int64)
    first, kind = unique_index(row_hash([pool.output, effect]))
    features = _features(pool, pool.output[first], effect[first])
    tried = np.bincount(kind[finished], minlength=len(first)).astype(float)
    passed = group_sum(kind[finished], kept[finished], len(first))
    score = features @ _fit(features, tried, passed)
    threshold = score[passed > 0].min(initial=np.inf) - _MARGIN
    return np.asarray((score >= threshold) | (tried < _ENOUGH_EXAMPLES))[kind]


def _features(pool: CandidatePool, outputs: Ints, effects: Ints) -> Floats:
    """One-hot encode the operator, its setting, the columns involved and the effect."""
    described = []
    for index, effect in zip(outputs.tolist(), effects.tolist(), strict=True):
        operator, setting, batch = pool.outputs[index]
        target = next(iter(batch.values))
        facts = [f"by {operator}", f"by {operator} at {setting}", f"sets {target}"]
        facts += [f"where {name}" for name in batch.where or ()]
        facts += [f"clears {effect}", f"by {operator} on {target} clears {effect}", "any"]
        described.append(facts)
    names = sorted({fact for facts in described for fact in facts})
    return np.array([[name in facts for name in names] for facts in described], dtype=float)


def _fit(features: Floats, tried: Floats, passed: Floats) -> Floats:
    """Fit a ridge-regularized logistic regression by Newton's method."""
    weights = np.zeros(features.shape[1])
    for _ in range(_NEWTON_STEPS):
        chance = 1 / (1 + np.exp(-np.clip(features @ weights, -30, 30)))
        slope = features.T @ (passed - tried * chance) - _RIDGE * weights
        curvature = (features.T * (tried * chance * (1 - chance))) @ features
        weights += np.linalg.solve(curvature + _RIDGE * np.eye(len(weights)), slope)
    return weights
