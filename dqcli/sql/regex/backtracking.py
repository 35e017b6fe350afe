"""In how many ways a text can fit a pattern, which is what an engine that backtracks pays.

Each character of the pattern is a place. Ways add up where one text can arrive at a place from
several others: never for `\\d+-\\d+`, once a character for `.*-.*`, doubling for `(a+)+`.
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
_FEW_WAYS = 1000
_TOO_MANY_WAYS = 10**8
_MOST_STEPS = 1_000_000
_START = 0

# The places at which a text may have ended so far, each with the number of ways onward from it.
Ends = Counter[int]


def cheap_length(pattern: str) -> float:
    """Up to this many characters, no text fits in more than a few ways."""
    ways = _ways(pattern)
    if len(ways) < _LONG_TEXT and ways[-1] <= _FEW_WAYS:
        return inf
    return sum(count <= _FEW_WAYS for count in ways) - 1


def is_explosive(pattern: str, most_ways: int = _TOO_MANY_WAYS) -> bool:
    return _ways(pattern)[-1] > most_ways


class _TooIntricate(Exception):
    pass


@lru_cache(256)
def _ways(pattern: str) -> list[float]:
    """An upper bound for each length of text, for as long as it grows."""
    try:
        return list(islice(_Places(pattern).ways(), _LONG_TEXT))
    except _TooIntricate:
        return [inf]


class _Places:
    def __init__(self, pattern: str) -> None:
        self._classes: list[Ranges] = [[]]
        self._onward: list[Ends] = [Counter()]
        self._groups: dict[int, Items] = {}
        self._steps = 0
        tree = parse(pattern)
        self._flags = tree.state.flags
        self._place(complement([]), self._after(tree, Counter([_START])))

    def ways(self) -> Iterator[int]:
        arrivals = self._arrivals()
        before, ways = None, [1] * len(self._classes)
        while ways != before:
            yield (most := max(ways))
            if most > _TOO_MANY_WAYS:
                return
            before, ways = ways, list(ways)
            for place, together in arrivals:
                self._spend(len(together))
                ways[place] = max(ways[place], sum(before[at] * times for at, times in together))

    def _arrivals(self) -> set[tuple[int, tuple[tuple[int, int], ...]]]:
        """Each place, with each group of places that one text can come to it from."""
        sources: dict[int, dict[int, int]] = defaultdict(dict)
        for at, onward in enumerate(self._onward):
            for place, times in onward.items():
                sources[place][at] = times
        return {
            (
                place,
                tuple((at, sources[place][at]) for at in sorted(others & sources[place].keys())),
            )
            for source, others in self._companions().items()
            for place in self._onward[source]
        }

    def _companions(self) -> dict[int, set[int]]:
        """For each place, those that some one text reaches as well."""
        found: dict[int, set[int]] = defaultdict(set, {_START: {_START}})
        news = {_START: {_START}}
        while news:
            at, others = news.popitem()
            reached = set[int]().union(*(self._onward[other] for other in others))
            for place in self._onward[at]:
                self._spend(len(reached))
                if new := {p for p in reached - found[place] if self._overlap(place, p)}:
                    found[place] |= new
                    news.setdefault(place, set()).update(new)
        return found

    def _overlap(self, one: int, other: int) -> bool:
        own, its = self._classes[one], self._classes[other]
        return any(low <= top and bottom <= high for low, high in own for bottom, top in its)

    def _after(self, items: Items, ends: Ends) -> Ends:
        return reduce(lambda ends, item: self._item(str(item[0]), item[1], ends), items, ends)

    def _item(self, kind: str, detail: Any, ends: Ends) -> Ends:
        """What only narrows a match, such as an anchor or a lookahead, is taken to hold."""
        self._spend(10)
        if kind in CHARACTERS:
            ranges, negated = class_of(kind, detail, self._flags | re.S)
            return Counter([self._place(complement(ranges) if negated else ranges, ends)])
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
        """Once or more."""
        entrance = self._place([], Counter())
        last = self._after(items, Counter([entrance]))
        empty, first = last.pop(entrance, 0), self._onward[entrance]
        self._link(ends + last, first)
        return last + Counter({at: times * empty for at, times in ends.items()})

    def _place(self, ranges: Ranges, ends: Ends) -> int:
        self._classes.append(ranges)
        self._onward.append(Counter())
        self._link(ends, Counter([place := len(self._classes) - 1]))
        return place

    def _link(self, ends: Ends, places: Ends) -> None:
        self._spend(10 * len(ends) * len(places))
        for at, times in ends.items():
            self._onward[at].update({place: times * more for place, more in places.items()})

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MOST_STEPS:
            raise _TooIntricate
