"""Which of a series' runs can be added up, so that no row counts twice in silence."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

from dqcli.model.display import plural, printable
from dqcli.model.loads import mark_order
from dqcli.model.results import Result, Status

_MOST_NAMED = 3

# Each end is a watermark's sort key, and whether the end lies just past that watermark.
_Interval = tuple[tuple[Any, bool], tuple[Any, bool]]


class RunSelection:
    """Chooses the runs to merge. They come oldest first, each given by one of its results.

    `notes` tell what was left out or may be counted twice, and `status` how much that matters.
    """

    def __init__(self, runs: Sequence[Result]) -> None:
        self.kept = list(runs)
        self.notes: list[str] = []
        self.status = Status.PASS
        self.counts_twice = False
        self._without_errors()
        if not self.kept:
            return
        newest = self.kept[-1]
        self._leave_out(
            lambda run: not run.definition.merges_with(newest.definition),
            "the test was defined otherwise then; see them with --until",
        )
        if newest.coverage.load == "latest":
            self._by_watermarks()
        else:
            self._by_batches()

    def _without_errors(self) -> None:
        """Leave out the runs that erred. A later run makes up for one, unless it had a batch."""
        newest = self.kept[-1]
        errors = [run for run in self.kept if run.status is Status.ERROR]
        self._leave_out(lambda run: run.status is Status.ERROR, "they could not be measured")
        if any(run.batch is not None or run is newest for run in errors):
            self.status = Status.ERROR

    def _by_batches(self) -> None:
        newest = self.kept[-1]
        if any(run.batch is not None for run in self.kept):
            why = "without a --batch, they may hold the batches' rows again"
            self._leave_out(lambda run: run.batch is None, why)
        else:
            why = "without a --batch, each run is taken to hold the earlier ones' rows again"
            self._leave_out(lambda run: run is not newest, why)
        scopes = {run.definition.scope for run in self.kept}
        if len(scopes) < len(self.kept):
            self.notes.append("batches read the same table, which is taken to have been refilled")
        elif len(scopes) > 1:
            self.notes.append("batches read different tables or conditions, taken not to overlap")

    def _by_watermarks(self) -> None:
        in_order = sorted(self.kept, key=lambda run: run.run_id)
        restarts = {run.definition.scope: run.run_id for run in in_order if run.coverage.restarted}
        self._leave_out(
            lambda run: run.run_id < restarts.get(run.definition.scope, ""),
            "the table was reloaded or emptied since, and measured afresh; see them with --until",
        )
        by_scope = defaultdict(list)
        for run in self.kept:
            by_scope[run.definition.scope].append(run)
        covered = {run.run_id for runs in by_scope.values() for run in _covered_again(runs)}
        why = "a later run measured their rows again"
        self._leave_out(lambda run: run.run_id in covered, why, Status.PASS)
        twice = [
            run
            for runs in by_scope.values()
            for run in _overlapping([run for run in runs if run.run_id not in covered])
        ]
        # Each table and condition has its own watermark, which starts from the first row.
        twice += [runs[0] for runs in list(by_scope.values())[1:] if runs[0].batch is None]
        if twice:
            self.counts_twice = True
            self._note(f"rows may count twice: {_named(twice)} measured some again", Status.WARN)

    def _leave_out(
        self, is_unfit: Callable[[Result], bool], why: str, status: Status = Status.WARN
    ) -> None:
        if unfit := list(filter(is_unfit, self.kept)):
            self.kept = [run for run in self.kept if not is_unfit(run)]
            self._note(f"left out {plural(len(unfit), 'run')} ({_named(unfit)}): {why}", status)

    def _note(self, note: str, status: Status) -> None:
        self.notes.append(note)
        self.status = Status.worst([self.status, status])


def _covered_again(runs: list[Result]) -> list[Result]:
    """The runs whose watermarks lie within a later run's, as after a failure or a batch's rerun."""
    kept: list[Result] = []
    covered = []
    for run in sorted(runs, key=lambda run: run.run_id):
        while kept and _covers(run, kept[-1]):
            covered.append(kept.pop())
        kept.append(run)
    return covered


def _covers(later: Result, earlier: Result) -> bool:
    outer = [_new_span(later), *_late_spans(later)]
    return all(
        start == end or any(low <= start and end <= high for low, high in outer)
        for start, end in (_new_span(earlier), *_late_spans(earlier))
    )


def _overlapping(runs: list[Result]) -> list[Result]:
    """The runs that measured rows which an earlier one of these had counted."""
    found = {run.run_id for run in sorted(runs, key=_new_span)[1:] if run.coverage.overlaps}
    # Late rows lie among those of earlier runs, so they can only clash with other late rows.
    new = [(span, run.run_id) for run in runs if (span := _new_span(run))[0] < span[1]]
    late = [(span, run.run_id) for run in runs for span in _late_spans(run)]
    for spans in (new, late):
        for ((_, end), first), ((start, _), second) in pairwise(sorted(spans)):
            if start < end and first != second:
                found.add(max(first, second))
    return [run for run in runs if run.run_id in found]


def _new_span(run: Result) -> _Interval:
    """The run's new watermarks: from just past where it started to just past where it ended."""
    coverage = run.coverage
    # Release 0.1.0 noted no late spans, and overlapped only in the rows of the mark's own value.
    takes_start = coverage.overlaps and not coverage.late
    return (mark_order(coverage.after), not takes_start), (mark_order(coverage.through), True)


def _late_spans(run: Result) -> list[_Interval]:
    return [((mark_order(low), False), (mark_order(high), True)) for low, high in run.coverage.late]


def _named(runs: Sequence[Result]) -> str:
    names = [
        f"{run.measured_at:%Y-%m-%d %H:%M}Z" if run.batch is None else f"batch {run.batch}"
        for run in runs[:_MOST_NAMED]
    ]
    return printable(", ".join(names + ["..."] * (len(runs) > _MOST_NAMED)))
