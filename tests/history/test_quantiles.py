"""Percentiles merged from stored ranks keep to the manual's bound."""

import numpy as np
import pytest

from dqcli.commands.history.sketches import Quantiles
from dqcli.model.states import Ranks

SHAPES = {
    "steady": lambda random, day, size: random.lognormal(0, 2, size),
    "rising": lambda random, day, size: random.normal(day, 30, size),
    "apart": lambda random, day, size: random.random(size) + 10 ** (day % 5),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("kept", "bound"), [(256, 0.004), (64, 0.016)])
@pytest.mark.parametrize("days", [2, 3650])
def test_the_error_in_rank(shape, kept, bound, days):
    random, merged, parts = np.random.default_rng(days), Quantiles(), []
    for day in range(days):
        parts.append(values := np.sort(SHAPES[shape](random, day, random.integers(300, 900))))
        middles = (2 * np.arange(kept) + 1) * len(values) // (2 * kept)
        merged.add(Ranks(len(values), values[middles].tolist()))
    whole = np.sort(np.concatenate(parts))
    for share in (0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99):
        assert abs(np.searchsorted(whole, merged.at(share)) / len(whole) - share) < bound
