"""Distances between two results' distributions or schemas, computed from their stored states."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate
from math import log
from typing import Any, NamedTuple

from dqcli.model.display import show
from dqcli.model.states import Columns, Frequencies, Ranks, State, TopValues, with_common_type
from dqcli.model.values import is_number

_PSI_BINS = 10
# Replaces a share of 0, which has no logarithm.
_MIN_SHARE = 1e-4
_MAX_MOVERS = 3

States = Mapping[str, State]
Shares = dict[Any, float]


class Distance(NamedTuple):
    """A distance, or None where a side has no values. `movers` describe the largest changes."""

    value: float | None
    movers: list[str] = []
    is_exact: bool = True


class Distribution(NamedTuple):
    """A distribution as pairs of a value and its weight."""

    pairs: Sequence[Sequence[Any]]
    is_ordered: bool
    is_exact: bool = True


def distance(metric: str, before: States, after: States) -> Distance | None:
    """Return the `drift`, `psi` or `changed` distance, or None if the states cannot give it."""
    if metric == "changed":
        old, new = before.get("columns"), after.get("columns")
        if not (isinstance(old, Columns) and isinstance(new, Columns)):
            return None
        changes = _column_changes(old, new)
        return Distance(len(changes), changes)
    first, second = _distribution(before), _distribution(after)
    if first is None or second is None:
        return None
    if not (first.pairs and second.pairs):
        return Distance(None)
    return _between(metric, first, second) if first.is_ordered == second.is_ordered else None


def can_measure(metric: str, states: States) -> bool:
    """Whether a result kept the states that this distance is computed from."""
    if metric == "changed":
        return isinstance(states.get("columns"), Columns)
    return _distribution(states) is not None


def has_values(metric: str, states: States) -> bool:
    """Whether the distance can be measured, and the result was not of an empty column."""
    if metric == "changed":
        return can_measure(metric, states)
    found = _distribution(states)
    return found is not None and bool(found.pairs)


def _distribution(states: States) -> Distribution | None:
    if isinstance(codes := states.get("frequencies"), Frequencies):
        return Distribution(codes.pairs, is_ordered=False)
    if isinstance(ranks := states.get("ranks"), Ranks):
        return Distribution(list(Counter(ranks.values).items()), is_ordered=True, is_exact=False)
    if isinstance(leaders := states.get("leaders"), TopValues) and leaders.is_whole:
        return Distribution(leaders.pairs, all(is_number(value) for value, _ in leaders.pairs))
    return None


def _between(metric: str, before: Distribution, after: Distribution) -> Distance:
    old, new = map(_shares, with_common_type(before.pairs, after.pairs))
    is_exact = before.is_exact and after.is_exact
    if not before.is_ordered:
        value = _total_variation(old, new) if metric == "drift" else _psi(old, new)
        return Distance(_rounded(value), _movers(old, new), is_exact)
    gap, movers = _ks_statistic(old, new)
    if metric == "psi":
        edges = _deciles(old)
        # A bin below the minimum, or a drop from a constant column would not show.
        floor = edges[0] if edges[0] == min(old) else None
        gap = _psi(_binned(old, edges, floor), _binned(new, edges, floor))
    return Distance(_rounded(gap), movers, is_exact)


def _shares(pairs: Sequence[tuple[Any, int]]) -> Shares:
    total, shares = sum(count for _, count in pairs), Counter[Any]()
    for value, count in pairs:
        shares[value] += count
    return {value: count / total for value, count in shares.items()}


def _paired(old: Shares, new: Shares) -> list[tuple[Any, float, float]]:
    return [(value, old.get(value, 0.0), new.get(value, 0.0)) for value in sorted(old | new)]


def _total_variation(old: Shares, new: Shares) -> float:
    return sum(abs(now - was) for _, was, now in _paired(old, new)) / 2


def _psi(old: Shares, new: Shares) -> float:
    floored = ((max(was, _MIN_SHARE), max(now, _MIN_SHARE)) for _, was, now in _paired(old, new))
    return sum((now - was) * log(now / was) for was, now in floored)


def _ks_statistic(old: Shares, new: Shares) -> tuple[float, list[str]]:
    """Return the Kolmogorov-Smirnov statistic, and a description of where it is reached."""
    values, *shares = zip(*_paired(old, new), strict=True)
    cumulative = zip(values, *map(accumulate, shares), strict=True)
    value, was, now = max(cumulative, key=lambda row: abs(row[2] - row[1]))
    return abs(now - was), [_change_text(f"values up to {show(value)}", was, now)]


def _deciles(shares: Shares) -> list[Any]:
    """Return the upper edges of all decile bins but the last."""
    values = sorted(shares)
    cumulative = [_rounded(share) for share in accumulate(shares[value] for value in values)]
    return sorted({values[bisect_left(cumulative, at / _PSI_BINS)] for at in range(1, _PSI_BINS)})


def _binned(shares: Shares, edges: list[Any], floor: Any) -> Shares:
    bins: Shares = {}
    for value, share in shares.items():
        at = -1 if floor is not None and value < floor else bisect_left(edges, value)
        bins[at] = bins.get(at, 0.0) + share
    return bins


def _movers(old: Shares, new: Shares) -> list[str]:
    moved = sorted(_paired(old, new), key=lambda row: -abs(row[2] - row[1]))[:_MAX_MOVERS]
    return [_change_text(show(value), was, now) for value, was, now in moved if was != now]


def _change_text(what: str, was: float, now: float) -> str:
    return f"{what} went from {was:.1%} to {now:.1%}"


def _rounded(value: float) -> float:
    """Remove the rounding error of a sum, which could push a distance just past its bound."""
    return round(value, 10)


def _column_changes(before: Columns, after: Columns) -> list[str]:
    """List dropped, added and retyped columns. A file's empty column has no type to change."""
    old, new = dict(before.pairs), dict(after.pairs)
    retyped = [n for n in new if n in old and old[n] != new[n] and "any" not in (old[n], new[n])]
    return [
        *(f"{name} dropped" for name in old if name not in new),
        *(f"{name} added" for name in new if name not in old),
        *(f"{name} from {old[name]} to {new[name]}" for name in retyped),
    ]
