"""The geometry of bar charts and box plots, for the newest run and the one before it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from dqcli.model.display import plural, show
from dqcli.model.values import is_number, text_of
from dqcli.report.html.scales import Scale

Metrics = Mapping[str, Any]

_MAX_BARS = 12
_BOX = ("min", "p5", "p25", "p50", "p75", "p95", "max")
_BOX_START, _BOX_END = 62, 300


class Bar(NamedTuple):
    """One value's bar. `width` and `earlier` are percentages of the longest bar."""

    label: str
    rows: int
    share: str
    width: int
    earlier: int | None


class Bars(Struct, frozen=True):
    metric: str
    bars: list[Bar]
    rest: str

    @property
    def has_earlier(self) -> bool:
        return any(bar.earlier is not None for bar in self.bars)


class Boxes(Struct, frozen=True):
    """A box plot: the x positions of each run's extremes and percentiles, lowest first."""

    runs: dict[str, list[int]]
    ticks: list[tuple[int, str]]


def all_bars(newest: Metrics, earlier: Metrics) -> Iterator[Bars]:
    for metric, pairs in newest.items():
        # The top ten of a column in which nothing repeats are just ten values.
        if isinstance(pairs, list) and pairs and (metric != "topten" or pairs[0][1] > 1):
            yield _bars(metric, newest, earlier)


def boxes(newest: Metrics, earlier: Metrics) -> Boxes | None:
    runs = {
        label: [metrics[name] for name in _BOX]
        for label, metrics in (("newest", newest), ("before", earlier))
        if all(is_number(metrics.get(name)) for name in _BOX)
    }
    if "newest" not in runs:
        return None
    x = Scale((value for run in runs.values() for value in run), _BOX_START, _BOX_END)
    positions = {label: [round(x(value)) for value in run] for label, run in runs.items()}
    return Boxes(positions, x.ticks())


def _bars(metric: str, newest: Metrics, earlier: Metrics) -> Bars:
    pairs = newest[metric]
    shown = pairs if metric == "histogram" else pairs[:_MAX_BARS]
    now, before = _shares(metric, newest), _shares(metric, earlier)
    # A value missing from a full list had no rows. Missing from a top ten, its share is unknown.
    absent = 0.0 if before and metric != "topten" else None
    both = [(now[text_of(value)], before.get(text_of(value), absent)) for value, _ in shown]
    longest = max(share or 0 for pair in both for share in pair) or 1
    bars = []
    for (value, rows), (share, was) in zip(shown, both, strict=True):
        mark = None if was is None else round(100 * was / longest)
        bars.append(Bar(show(value), rows, f"{share:.1%}", round(100 * share / longest), mark))
    return Bars(metric, bars, _rest(pairs[len(shown) :]))


def _shares(metric: str, metrics: Metrics) -> dict[str, float]:
    pairs = metrics.get(metric) or []
    rows = metrics.get("count") or sum(count for _, count in pairs) or 1
    return {text_of(value): count / rows for value, count in pairs}


def _rest(pairs: Sequence[Sequence[Any]]) -> str:
    rows = sum(count for _, count in pairs)
    return f"and {plural(len(pairs), 'other value')} in {plural(rows, 'row')}" if pairs else ""
