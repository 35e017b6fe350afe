"""Chart axes: maps numbers to coordinates and picks ticks. Decimals keep huge integers apart."""

from collections.abc import Iterable
from decimal import Decimal
from math import ceil

from dqcli.model.values import Number, duration_text, exact

_SUFFIXES = (("T", 12), ("B", 9), ("M", 6), ("k", 3))
_SPANS = (1, 5, 15, 60, 300, 900, 3_600, 10_800, 21_600, 43_200, 86_400)
_MAX_LABEL_LENGTH = 13


class Scale:
    """A linear scale that maps the lowest value to `start` and the highest to `end`."""

    def __init__(self, values: Iterable[Number], start: float, end: float) -> None:
        numbers = list(values)
        self.low, self.high = Decimal(min(numbers)), Decimal(max(numbers))
        self.extent = self.high - self.low
        self._start, self._length = start, end - start

    def __call__(self, value: Number) -> float:
        """Return a value's coordinate, clamped to a little past the ends."""
        if self.extent:
            share = float((Decimal(value) - self.low) / self.extent)
        else:
            share = 0.5 + (value > self.low) - (value < self.low)
        return self._start + self._length * min(1.5, max(-0.5, share))

    def ticks(self, *, are_seconds: bool = False) -> list[tuple[int, str]]:
        """Return the coordinates and labels of a few round values."""
        if not self.extent:
            return [(round(self(self.low)), _label(+self.low, are_seconds))]
        step = _step(self.extent / 5, are_seconds)
        first = ceil(self.low / step)
        rounds = (step * (first + number) for number in range(6))
        inside = dict.fromkeys(tick for tick in rounds if self.low <= tick <= self.high)
        return [(round(self(tick)), _label(tick, are_seconds)) for tick in inside]


def _step(least: Decimal, are_seconds: bool) -> Decimal:
    if are_seconds and least > _SPANS[-1]:
        return _SPANS[-1] * _step(least / _SPANS[-1], are_seconds=False)
    power = Decimal(10) ** least.adjusted()
    steps = map(Decimal, _SPANS) if are_seconds else (power * size for size in (1, 2, 5, 10))
    return next(step for step in steps if step >= least)


def _label(tick: Decimal, are_seconds: bool) -> str:
    label = duration_text(float(tick)) if are_seconds else _shortest(tick)
    return label if len(label) <= _MAX_LABEL_LENGTH else f"{tick:.4g}"


def _shortest(tick: Decimal) -> str:
    abbreviated = [
        f"{Decimal(exact(tick.scaleb(-power))):,f}{suffix}"
        for suffix, power in _SUFFIXES
        if tick.adjusted() >= max(power, 4)
    ]
    return min([f"{Decimal(exact(tick)):,f}", *abbreviated], key=len)
