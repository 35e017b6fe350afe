"""Columns that one other column determines, but for what look like slips."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

from dqcli.commands.suggest.columns import ColumnProfile
from dqcli.commands.suggest.probe import Probe, Question
from dqcli.commands.suggest.profile import TableProfile
from dqcli.methods.dependency import Dependency

# Rows that repeat a key.
_FEWEST_WITNESSES, _ENOUGH_WITNESSES = 20, 200
_MOST_CONFLICTS = 0.15
# A key must leave no more than this share of the errors that always guessing one value would.
_MOST_UNEXPLAINED = 0.3
# A slip is seldom made twice. A value that recurs under one key is likelier a true exception.
_MOST_RECURRING = 0.4
_COINCIDENCE = 0.001
_KEYS_FOR_A_COLUMN = 2


class Mined(NamedTuple):
    key: str
    column: str
    conflicts: int


class Evidence(NamedTuple):
    """The sample's rows that differ from their key's usual value, and their share."""

    conflicts: list[int]
    rate: float


def dependencies(profile: TableProfile, probe: Probe) -> list[Mined]:
    """Found in the sample, and counted on all rows."""
    rules = _rules([column for column in profile.measured if len(column.seen) > 1])
    reach = Counter(key for rates in rules.values() for key in rates)
    questions = {
        (key, column): Question(
            profile.table, Dependency(key=(key.name,), column=column.name), "conflicts"
        )
        for column, rates in rules.items()
        for key in _best(rates, reach)
    }
    probe.ask(questions.values())
    return [
        Mined(key.name, column.name, conflicts)
        for (key, column), question in questions.items()
        if (conflicts := question.answer.get("conflicts")) is not None
        and conflicts <= _MOST_CONFLICTS * column.present
    ]


def _groups(key: ColumnProfile) -> list[list[int]]:
    """The sample's rows that share a value. A row that stands alone bears out any rule."""
    rows = defaultdict(list)
    for row, value in enumerate(key.sample):
        rows[value].append(row)
    return [same for value, same in rows.items() if value is not None and len(same) > 1]


def _rules(columns: Sequence[ColumnProfile]) -> dict[ColumnProfile, dict[ColumnProfile, float]]:
    """For each column, the keys that determine it, with their rates of conflict."""
    groups = {key: _groups(key) for key in columns if key.is_text or key.is_whole}
    likely = {
        (key, column): found
        for key, column in product(groups, columns)
        if key is not column and (found := _evidence(column.sample, groups[key]))
    }
    false = {
        pair
        for pair, found in likely.items()
        if any(_accounts_for(other, found) for other in columns if other not in pair)
    }
    rules: dict[ColumnProfile, dict[ColumnProfile, float]] = defaultdict(dict)
    for (key, column), found in likely.items():
        # A cleaning mends keys too, and would take a true exception for a slip from either side.
        if false.isdisjoint({(key, column), (column, key)}):
            rules[column][key] = found.rate
    return rules


def _best(rates: dict[ColumnProfile, float], reach: Counter[ColumnProfile]) -> list[ColumnProfile]:
    """Slips in a column break all its true keys alike, so a key that fares worse is false.

    A key that determines many columns names a thing; one that determines few may do so by luck.
    """
    true = [key for key, rate in rates.items() if rate <= 2 * min(rates.values())]
    return sorted(true, key=lambda key: -reach[key])[:_KEYS_FOR_A_COLUMN]


def _evidence(values: Sequence[Any], groups: list[list[int]]) -> Evidence | None:
    """None where the groups do not determine the values."""
    everywhere: Counter[Any] = Counter()
    conflicts: list[int] = []
    witnesses = recurring = 0
    for rows in groups:
        counts = Counter(value for row in rows if (value := values[row]) is not None)
        if counts.total() > 1:
            (usual, _), *others = counts.most_common()
            everywhere.update(counts)
            witnesses += counts.total() - 1
            conflicts += [row for row in rows if values[row] not in (usual, None)]
            recurring += sum(n for _, n in others if n > max(1, _MOST_CONFLICTS * counts.total()))
            if len(conflicts) > _FEWEST_WITNESSES + 2 * _MOST_CONFLICTS * witnesses:
                return None
    if witnesses < max(_FEWEST_WITNESSES, min(_ENOUGH_WITNESSES, len(values) // 5)):
        return None
    guessing = witnesses * (1 - max(everywhere.values()) / everywhere.total())
    holds = len(conflicts) <= min(_MOST_CONFLICTS * witnesses, _MOST_UNEXPLAINED * guessing)
    is_telling = guessing >= _FEWEST_WITNESSES / 2 and recurring <= _MOST_RECURRING * len(conflicts)
    return Evidence(conflicts, len(conflicts) / witnesses) if holds and is_telling else None


def _accounts_for(other: ColumnProfile, found: Evidence) -> bool:
    """Slips fall anywhere. Conflicts that go with another column's value are true exceptions."""
    together = Counter(value for row in found.conflicts if (value := other.sample[row]) is not None)
    return any(
        rows > other.seen[value] / 2 and found.rate**rows * len(other.seen) < _COINCIDENCE
        for value, rows in together.items()
        if rows > 1
    )
