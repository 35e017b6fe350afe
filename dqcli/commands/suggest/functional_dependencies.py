"""Discovers approximate functional dependencies: one column determines another, but for typos."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

from dqcli.commands.suggest.column_profile import ColumnProfile
from dqcli.commands.suggest.measurements import Measurement, measure_all
from dqcli.commands.suggest.table_profile import TableProfile
from dqcli.io.sources.open_sources import Sources
from dqcli.methods.dependency import Dependency

# Support is the number of rows that repeat a key.
_MIN_SUPPORT, _ENOUGH_SUPPORT = 20, 200
_MAX_CONFLICTS = 0.15
# A key may leave at most this share of the errors of always guessing the commonest value.
_MAX_UNEXPLAINED = 0.3
# A typo is seldom made twice. A value that recurs under one key is likelier a true exception.
_MAX_RECURRING = 0.4
_SIGNIFICANCE = 0.001
_KEYS_FOR_A_COLUMN = 2


class FunctionalDependency(NamedTuple):
    key: str
    column: str
    conflicts: int


class Evidence(NamedTuple):
    """The sampled rows that differ from their key's commonest value, and their share."""

    conflicts: list[int]
    rate: float


def dependencies(profile: TableProfile, sources: Sources) -> list[FunctionalDependency]:
    """Find dependencies in the sample, then count their conflicts on all rows."""
    rules = _rules([column for column in profile.measured if len(column.sample_counts) > 1])
    reach = Counter(key for rates in rules.values() for key in rates)
    measurements = {}
    for column, rates in rules.items():
        for key in _best(rates, reach):
            method = Dependency(key=(key.name,), column=column.name)
            measurements[key, column] = Measurement(profile.table, method, "conflicts")
    measure_all(measurements.values(), sources)
    return [
        FunctionalDependency(key.name, column.name, conflicts)
        for (key, column), measurement in measurements.items()
        if (conflicts := measurement.metrics.get("conflicts")) is not None
        and conflicts <= _MAX_CONFLICTS * column.present
    ]


def _groups(key: ColumnProfile) -> list[list[int]]:
    """Group the sample's rows by key. A key with one row supports any rule, so it is dropped."""
    rows = defaultdict(list)
    for row, value in enumerate(key.sample):
        rows[value].append(row)
    return [same for value, same in rows.items() if value is not None and len(same) > 1]


def _rules(columns: Sequence[ColumnProfile]) -> dict[ColumnProfile, dict[ColumnProfile, float]]:
    """Map each column to the keys that determine it, with their conflict rates."""
    groups = {key: _groups(key) for key in columns if key.is_text or key.is_whole}
    likely = {
        (key, column): found
        for key, column in product(groups, columns)
        if key is not column and (found := _evidence(column.sample, groups[key]))
    }
    spurious = {
        pair
        for pair, found in likely.items()
        if any(_explains(other, found) for other in columns if other not in pair)
    }
    rules: dict[ColumnProfile, dict[ColumnProfile, float]] = defaultdict(dict)
    for (key, column), found in likely.items():
        # A cleaning repairs keys too, so it would take a true exception for a typo on either side.
        if spurious.isdisjoint({(key, column), (column, key)}):
            rules[column][key] = found.rate
    return rules


def _best(rates: dict[ColumnProfile, float], reach: Counter[ColumnProfile]) -> list[ColumnProfile]:
    """Choose the keys for a column. Typos break all true keys alike, so a worse rate is false.

    Keys that determine many columns come first, since one that determines few may do so by chance.
    """
    genuine = [key for key, rate in rates.items() if rate <= 2 * min(rates.values())]
    return sorted(genuine, key=lambda key: -reach[key])[:_KEYS_FOR_A_COLUMN]


def _evidence(values: Sequence[Any], groups: list[list[int]]) -> Evidence | None:
    """Return the conflicts of a dependency, or None if the groups do not determine the values."""
    overall: Counter[Any] = Counter()
    conflicts: list[int] = []
    support = recurring = 0
    for rows in groups:
        counts = Counter(value for row in rows if (value := values[row]) is not None)
        if counts.total() > 1:
            (usual, _), *others = counts.most_common()
            overall.update(counts)
            support += counts.total() - 1
            conflicts += [row for row in rows if values[row] not in (usual, None)]
            recurring += sum(n for _, n in others if n > max(1, _MAX_CONFLICTS * counts.total()))
            if len(conflicts) > _MIN_SUPPORT + 2 * _MAX_CONFLICTS * support:
                return None
    if support < max(_MIN_SUPPORT, min(_ENOUGH_SUPPORT, len(values) // 5)):
        return None
    baseline_errors = support * (1 - max(overall.values()) / overall.total())
    holds = len(conflicts) <= min(_MAX_CONFLICTS * support, _MAX_UNEXPLAINED * baseline_errors)
    is_clear = baseline_errors >= _MIN_SUPPORT / 2 and recurring <= _MAX_RECURRING * len(conflicts)
    return Evidence(conflicts, len(conflicts) / support) if holds and is_clear else None


def _explains(other: ColumnProfile, found: Evidence) -> bool:
    """Tell whether conflicts go with another column's value, and so are exceptions, not typos."""
    together = Counter(value for row in found.conflicts if (value := other.sample[row]) is not None)
    overall = other.sample_counts
    return any(
        rows > overall[value] / 2 and found.rate**rows * len(overall) < _SIGNIFICANCE
        for value, rows in together.items()
        if rows > 1
    )
