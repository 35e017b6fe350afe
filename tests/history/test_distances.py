"""Distances against SciPy's, and as relations in `dq compare`."""

from collections import Counter

import numpy as np
import pytest
from scipy import stats

from dqcli.aggregates.sketches import WHOLE, even_ranks
from dqcli.arrays.value_counts import CountedArray
from dqcli.drift.distances import distance
from dqcli.model.states import Frequencies, TopValues


def listed(values):
    return {"leaders": TopValues(Frequencies.of(Counter(values.tolist()).items()).pairs, True)}


def ranked(values):
    return {"ranks": even_ranks(CountedArray(listed(values)["leaders"].pairs), WHOLE.ranks)}


@pytest.mark.parametrize("seed", range(10))
def test_drift_of_numbers_is_the_kolmogorov_smirnov_statistic(seed):
    random = np.random.default_rng(seed)
    before, after = (random.normal(random.random(), 1, 900).round(seed % 3) for _ in range(2))
    truth = stats.ks_2samp(before, after, method="asymp").statistic
    assert distance("drift", listed(before), listed(after)).value == pytest.approx(truth)
    rough = distance("drift", ranked(before), ranked(after)).value
    assert rough == pytest.approx(truth, abs=1 / WHOLE.ranks)


def test_psi_is_the_symmetric_divergence():
    shares = [[5, 3, 2], [2, 2, 6]]
    sides = [{"frequencies": Frequencies.of(zip("abc", s, strict=True))} for s in shares]
    truth = stats.entropy(*shares) + stats.entropy(*shares[::-1])
    assert distance("psi", *sides).value == pytest.approx(truth)


@pytest.mark.parametrize("moved", [4, 6])
def test_psi_sees_a_constant_move_either_way(moved):
    assert distance("psi", listed(np.full(9, 5)), listed(np.full(9, moved))).value > 1


def compared(days, folder, definition, expect, before, after, exit):
    agreed = f"comparisons: [{{testId: A, tags: [a, b], expect: {expect}}}]"
    folder.tasks(agreed, A=f"table: t.csv, {definition}")
    days.run(before, "--tag", "a", exit=None, hours=1)
    days.run(after, "--tag", "b", exit=None, hours=1)
    arguments = ("compare", "a", "b", "--now", days.now.isoformat())
    folder.dq(*arguments, "--html", "page.html", exit=exit)
    return folder.json(*arguments, exit=exit)["comparisons"][0]


CODE = "column: v, method: code"


@pytest.mark.parametrize(
    ("definition", "expect", "before", "after", "status", "apart"),
    [
        (CODE, "{drift: 0.25}", "aabb", "aaab", "pass", 0.25),
        (CODE, "{drift: {at_most: 10%}}", "aabb", "aaab", "fail", 0.25),
        (
            CODE,
            "{drift: 0}, alerts: [{threshold: 30}, {alert: warning}]",
            "ab",
            "aaab",
            "warn",
            0.25,
        ),
        (CODE, "{psi: 0.1}", "ab", "", "fail", None),
        (CODE, "{psi: 0.1}", "", "", "pass", None),
        (f"{CODE}, mask: true", "{drift: 0.1}", "ab", "ab", "error", None),
        ("method: size", "{drift: 0.1}", "ab", "ab", "error", None),
        ("column: v, method: amount", "{drift: 0.1}", "1234", "3456", "fail", 0.5),
        ("method: schema, columns: {v: any}", "{changed: 0}", "12", "ab", "fail", 1),
    ],
)
def test_a_distance_is_a_relation(days, folder, definition, expect, before, after, status, apart):
    exit = {"fail": 1, "error": 3}.get(status, 0)
    found = compared(days, folder, definition, expect, before, after, exit)
    assert (found["status"], found["distance"]) == (status, apart)


@pytest.mark.parametrize("expect", ["drift: equal", "drift: 5", "count: 5"])
def test_distances_take_limits_and_other_metrics_relations(folder, expect):
    agreed = f"comparisons: [{{testId: A, tags: [a, b], expect: {{{expect}}}}}]"
    folder.tasks(agreed, A=f"table: t.csv, {CODE}")
    assert "tasks.yaml:1" in folder.dq("run", exit=2).err
