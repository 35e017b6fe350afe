"""Estimates the worst-case cost of a pattern on a backtracking engine.

The pattern becomes an automaton with a state for each character (a Glushkov automaton). The cost is
the number of paths that one text can take: one for `\\d+-\\d+`, one more with each character for
`.*-.*`, and twice as many with each character for `(a+)+`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache, reduce
from itertools import islice
from math import inf
from typing import Any

from dqcli.sql.regex.parse_tree import (
    CHARACTERS,
    OPEN_END,
    Items,
    Ranges,
    class_of,
    complement,
    parse,
    parts_of,
)

EXPLOSIVE = (
    "A text can fit its repeats in too many ways. Give each repeat a clear end: "
    "write (\\w+ ?)+ as \\w+( \\w+)*."
)

_LONG_TEXT = 200
_FEW_PATHS = 1000
_TOO_MANY_PATHS = 10**8
_MOST_STEPS = 1_000_000
_START = 0

# The states at which the pattern so far may end, each with its number of paths.
Ends = Counter[int]


def cheap_length(pattern: str) -> float:
    """Return the length up to which every text has few paths."""
    paths = _path_counts(pattern)
    if len(paths) < _LONG_TEXT and paths[-1] <= _FEW_PATHS:
        return inf
    return sum(count <= _FEW_PATHS for count in paths) - 1


def is_explosive(pattern: str, most_paths: int = _TOO_MANY_PATHS) -> bool:
    """Tell whether some text would cause catastrophic backtracking."""
    return _path_counts(pattern)[-1] > most_paths


class _TooComplex(Exception):
    pass


@lru_cache(256)
def _path_counts(pattern: str) -> list[float]:
    """Bound the number of paths for each length of text, until it stops growing."""
    try:
        return list(islice(_Automaton(pattern).paths(), _LONG_TEXT))
    except _TooComplex:
        return [inf]


class _Automaton:
    """A pattern's states, each with the characters that it matches and its successors."""

    def __init__(self, pattern: str) -> None:
        self._classes: list[Ranges] = [[]]
        self._successors: list[Ends] = [Counter()]
        self._groups: dict[int, Items] = {}
        self._steps = 0
        tree = parse(pattern)
        self._flags = tree.state.flags
        self._add_state(complement([]), self._after(tree, Counter([_START])))

    def paths(self) -> Iterator[int]:
        arrivals = self._arrivals()
        before, paths = None, [1] * len(self._classes)
        while paths != before:
            yield (most := max(paths))
            if most > _TOO_MANY_PATHS:
                return
            before, paths = paths, list(paths)
            for state, together in arrivals:
                self._spend(len(together))
                paths[state] = max(paths[state], sum(before[at] * times for at, times in together))

    def _arrivals(self) -> set[tuple[int, tuple[tuple[int, int], ...]]]:
        """Pair each state with each group of predecessors that one text can reach together."""
        sources: dict[int, dict[int, int]] = defaultdict(dict)
        for at, successors in enumerate(self._successors):
            for state, times in successors.items():
                sources[state][at] = times
        return {
            (
                state,
                tuple((at, sources[state][at]) for at in sorted(others & sources[state].keys())),
            )
            for source, others in self._reached_together().items()
            for state in self._successors[source]
        }

    def _reached_together(self) -> dict[int, set[int]]:
        """Find, for each state, the states that the same text can also reach."""
        found: dict[int, set[int]] = defaultdict(set, {_START: {_START}})
        pending = {_START: {_START}}
        while pending:
            at, others = pending.popitem()
            reached = set[int]().union(*(self._successors[other] for other in others))
            for state in self._successors[at]:
                self._spend(len(reached))
                if new := {p for p in reached - found[state] if self._overlap(state, p)}:
                    found[state] |= new
                    pending.setdefault(state, set()).update(new)
        return found

    def _overlap(self, one: int, other: int) -> bool:
        own, its = self._classes[one], self._classes[other]
        return any(low <= top and bottom <= high for low, high in own for bottom, top in its)

    def _after(self, items: Items, ends: Ends) -> Ends:
        return reduce(lambda ends, item: self._item(str(item[0]), item[1], ends), items, ends)

    def _item(self, kind: str, detail: Any, ends: Ends) -> Ends:
        """Add an item's states. Anchors and lookarounds, which only restrict, count as true."""
        self._spend(10)
        if kind in CHARACTERS:
            ranges, negated = class_of(kind, detail, self._flags | re.S)
            return Counter([self._add_state(complement(ranges) if negated else ranges, ends)])
        if kind.endswith("REPEAT"):
            return self._repeated(*detail, ends=ends)
        if kind == "GROUPREF":
            return self._after(self._groups.get(detail, ()), ends)
        if kind == "SUBPATTERN":
            self._groups[detail[0]], outer = detail[3], self._flags
            self._flags = (outer | detail[1]) & ~detail[2]
            ends, self._flags = self._after(detail[3], ends), outer
            return ends
        found = Counter[int]()
        for part in parts_of(detail):
            found.update(self._after(part, ends))
        return ends if kind.startswith("ASSERT") or not found else found

    def _repeated(self, least: int, most: int, items: Items, *, ends: Ends) -> Ends:
        is_loop = most == OPEN_END or most - least > _LONG_TEXT
        for _ in range(least - is_loop):
            ends = self._after(items, ends)
        if is_loop:
            return self._looped(items, ends) + (Counter() if least else ends)
        found = Counter(ends)
        for _ in range(most - least):
            found.update(ends := self._after(items, ends))
        return found

    def _looped(self, items: Items, ends: Ends) -> Ends:
        """Add the states of items that repeat once or more."""
        entrance = self._add_state([], Counter())
        last = self._after(items, Counter([entrance]))
        empty, first = last.pop(entrance, 0), self._successors[entrance]
        self._link(ends + last, first)
        return last + Counter({at: times * empty for at, times in ends.items()})

    def _add_state(self, ranges: Ranges, ends: Ends) -> int:
        self._classes.append(ranges)
        self._successors.append(Counter())
        self._link(ends, Counter([state := len(self._classes) - 1]))
        return state

    def _link(self, ends: Ends, states: Ends) -> None:
        self._spend(10 * len(ends) * len(states))
        for at, times in ends.items():
            self._successors[at].update({state: times * more for state, more in states.items()})

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MOST_STEPS:
            raise _TooComplex
