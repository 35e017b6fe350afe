"""From numbers to places on a drawing. Decimals keep huge, close integers apart."""

from collections.abc import Iterable
from decimal import Decimal
from math import ceil

from dqcli.model.values import Number, duration_text, exact

_SUFFIXES = (("T", 12), ("B", 9), ("M", 6), ("k", 3))
_SPANS = (1, 5, 15, 60, 300, 900, 3_600, 10_800, 21_600, 43_200, 86_400)
_LONGEST_LABEL = 13


class Scale:
    """Puts the lowest of the values at `start`, and the highest at `end`."""

    def __init__(self, values: Iterable[Number], start: float, end: float) -> None:
        numbers = list(values)
        self.low, self.high = Decimal(min(numbers)), Decimal(max(numbers))
        self.extent = self.high - self.low
        self._start, self._length = start, end - start

    def __call__(self, value: Number) -> float:
        """A value beyond the ends is put a little way past them, and no further."""
        if self.extent:
            share = float((Decimal(value) - self.low) / self.extent)
        else:
            share = 0.5 + (value > self.low) - (value < self.low)
        return self._start + self._length * min(1.5, max(-0.5, share))

    def ticks(self, *, are_seconds: bool = False) -> list[tuple[int, str]]:
        """A few round values, each as its place and its label."""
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
    return label if len(label) <= _LONGEST_LABEL else f"{tick:.4g}"


def _shortest(tick: Decimal) -> str:
    abbreviated = [
        f"{Decimal(exact(tick.scaleb(-power))):,f}{suffix}"
        for suffix, power in _SUFFIXES
        if tick.adjusted() >= max(power, 4)
    ]
    return min([f"{Decimal(exact(tick)):,f}", *abbreviated], key=len)
