"""`dq history --merge`: one result for each test, tag and segment, from stored states."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from dqcli.commands.history.merged_metrics import MetricMerger
from dqcli.commands.history.overlaps import RunSelection
from dqcli.commands.history.search import Search
from dqcli.model.drift import DISTANCES
from dqcli.model.results import Merged, Result, Segment, Status, segment_key
from dqcli.store.queries import Window
from dqcli.store.reader import StoreReader, read_store
from dqcli.store.rows import Series

_SHARED = ("run_id", "suite", "id", "tag", "measured_at", "subject", "method", "definition")


def merge(search: Search, window: Window) -> list[Merged]:
    with read_store(search.location()) as reader:
        chosen = search.series_in(reader)
        return [found for series in chosen for found in _merged(reader, series, window)]


class _Segment:
    """What has been merged so far of one segment's results."""

    def __init__(self) -> None:
        self.label: Segment = None
        self._merger = MetricMerger()
        self._empty: Result | None = None
        self.statuses = Counter[Status]()
        self.metrics: dict[str, None] = {}

    def add(self, part: Result) -> None:
        self.label = part.segment
        if part.metrics.get("count") == 0:
            self._empty = part
        else:
            self._merger.add(part)
        self.statuses[part.status] += 1
        self.metrics |= dict.fromkeys(name for name in part.metrics if name not in DISTANCES)

    def merger(self) -> MetricMerger:
        """Return the merger. An empty part may lack states, so it is used only if all are."""
        if self._empty and not self._merger.parts:
            self._merger.add(self._empty)
        return self._merger


def _merged(reader: StoreReader, series: Series, window: Window) -> Iterator[Merged]:
    """Merge a series in two passes, so that only one result's states are in memory at a time."""
    runs: dict[str, Result] = {}
    masked: dict[str, None] = {}
    expects_nothing = True
    with reader.stream(series, window) as results:
        for result in results:
            runs.setdefault(result.run_id, replace(result, metrics={}, findings=[], bounds={}))
            expects_nothing &= result.expects_nothing
            masked |= dict.fromkeys(result.masked)
    if not runs:
        return
    selection = RunSelection(list(runs.values()))
    spanned = selection.kept or list(runs.values())[-1:]
    oldest, newest = spanned[0], spanned[-1]
    blank = Merged(
        **{name: getattr(newest, name) for name in _SHARED},
        status=selection.status,
        masked=list(masked),
        since=oldest.measured_at,
        left_out=len(runs) - len(selection.kept),
        has_expectations=not expects_nothing,
        is_doubtful=selection.status.is_bad,
    )
    if not selection.kept:
        yield replace(blank, error=newest.error, note="; ".join(selection.notes))
    for segment in _segments(reader, series, window, selection, "segment" in masked):
        yield _finished(blank, segment, selection)


def _segments(
    reader: StoreReader, series: Series, window: Window, selection: RunSelection, are_masked: bool
) -> list[_Segment]:
    """Merge the kept runs by segment. Masked segments have only a rank, and so become one."""
    kept = {run.run_id for run in selection.kept}
    segments: dict[str | None, _Segment] = defaultdict(_Segment)
    with reader.stream(series, window, with_states=True) as parts:
        for part in (part for part in parts if part.run_id in kept):
            part.segment = None if are_masked else part.segment
            segments[segment_key(part.segment)].add(part)
    if len(segments) > 1:
        segments.pop(None, None)  # A segmented test of no rows has one result, with no segment.
    return [segments[key] for key in sorted(segments, key=lambda key: key or "")]


def _finished(blank: Merged, segment: _Segment, selection: RunSelection) -> Merged:
    metrics: dict[str, Any] = dict.fromkeys(segment.metrics)
    approximate, lost = [], []
    for name in (name for name in metrics if name not in blank.masked):
        metrics[name], is_exact = segment.merger().metric(name, blank.method, blank.measured_at)
        if metrics[name] is None and not is_exact:
            lost.append(name)
        elif metrics[name] is not None and (selection.counts_twice or not is_exact):
            approximate.append(name)
    notes = [*selection.notes]
    if lost:
        notes.append(f"{', '.join(lost)} cannot be merged from what was stored")
    if "segment" in blank.masked:
        notes.append("masked segments are merged into one")
    return replace(
        blank,
        segment=segment.label,
        status=Status.worst([blank.status, *segment.statuses]),
        metrics=metrics,
        approximate=approximate,
        note="; ".join(notes) or None,
        parts=dict(segment.statuses),
    )
