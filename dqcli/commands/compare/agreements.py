"""Judges a pair of results by an agreement, or lays them side by side."""

from collections.abc import Iterator

from msgspec.structs import replace

from dqcli.alerts.events import scope_of
from dqcli.commands.compare.comparison_operators import as_broken, discrepancy, holds
from dqcli.commands.compare.distances import judge_distance
from dqcli.commands.compare.pairing import Pair
from dqcli.commands.compare.segments import SegmentPair
from dqcli.model.agreements import Agreement, Relation
from dqcli.model.compare_report import Comparison
from dqcli.model.results import Result, Status

# Metrics that grow with the rows loaded, and so mean nothing across different loads.
_ADDITIVE = ("count", "sum")


def judge_agreement(
    agreement: Agreement, suite: str, test: str, pair: Pair
) -> Iterator[Comparison]:
    """A comparison for each of the agreement's metrics in each segment."""
    for metric, relation in agreement.expect:
        base = _unjudged(suite, test, metric, pair)
        if not isinstance(relation, str):
            yield from judge_distance(base, relation, agreement, pair)
            continue
        base = replace(base, expect=relation)
        if error := pair.error or _incomparable(metric, relation, pair.before[0], pair.after[0]):
            yield replace(base, status=Status.ERROR, error=error)
            continue
        for sides in pair.segments():
            yield _judged(_with_values(base, sides), relation, agreement, sides)


def side_by_side(suite: str, test: str, pair: Pair) -> Iterator[Comparison]:
    """Both sides' values of every metric, with no verdict."""
    for sides in pair.segments():
        for metric in dict.fromkeys(name for side in sides if side for name in side.metrics):
            yield _with_values(_unjudged(suite, test, metric, pair), sides)


def _unjudged(suite: str, test: str, metric: str, pair: Pair) -> Comparison:
    sides = [side[0] for side in (pair.before, pair.after) if side]
    return Comparison(
        suite=suite,
        id=test,
        metric=metric,
        batch=pair.batch,
        measured_at=max((side.measured_at for side in sides), default=None),
        run_ids=tuple(side.run_id for side in sides),
        scope=scope_of(sides, pair.batch),
        redacted_error=pair.redacted_error,
        is_stale=pair.is_stale,
    )


def _with_values(base: Comparison, sides: SegmentPair) -> Comparison:
    before, after = (side.metrics.get(base.metric) if side else None for side in sides)
    return replace(base, segment=sides.segment, before=before, after=after)


def _judged(
    found: Comparison, relation: Relation, agreement: Agreement, sides: SegmentPair
) -> Comparison:
    for tag, side in zip(agreement.tags, sides, strict=True):
        if side is None:
            return as_broken(replace(found, note=f"'{tag}' lacks this segment"), None, agreement)
    for side in filter(None, sides):
        if found.metric not in side.metrics:
            return replace(found, status=Status.ERROR, error=_unmeasured(found.metric, side))
    if holds(relation, found.before, found.after):
        return replace(found, status=Status.PASS, discrepancy=0.0)
    return as_broken(found, discrepancy(found.before, found.after), agreement)


def _unmeasured(metric: str, side: Result) -> str:
    remedy = side.note or "check that the test's method, and its 'metrics', give it"
    return f"'{side.tag}' did not measure {metric}: {remedy}."


def _incomparable(metric: str, relation: Relation, before: Result, after: Result) -> str | None:
    """Why the two sides cannot be compared on this metric, if so."""
    for side in (before, after):
        if metric not in side.metrics:
            return _unmeasured(metric, side)
        if metric in side.masked or "segment" in side.masked:
            what = metric if metric in side.masked else "segment"
            return f"The {what} of '{side.tag}' is masked, so it was not recorded to compare."
        if metric in _ADDITIVE and side.coverage.limit_reached:
            return f"'{side.tag}' reached its limit, so its {metric} is partial. Load it in full."
        if isinstance(side.metrics[metric], list) and relation != "equal":
            return f"{metric} is a list, which cannot be {relation}. Use 'equal'."
    if metric in _ADDITIVE and before.coverage.sample != after.coverage.sample:
        loads = (f"'{side.tag}' {_sampling(side)}" for side in (before, after))
        return f"The {metric} cannot be compared: {' and '.join(loads)}. Give both the same load."
    return None


def _sampling(side: Result) -> str:
    return f"is a sample of {side.coverage.sample}" if side.coverage.sample else "is no sample"
