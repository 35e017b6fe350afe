"""Judges an agreement that limits the distance between two distributions or schemas."""

from collections.abc import Iterator
from fractions import Fraction

from msgspec.structs import replace

from dqcli.commands.compare.comparison_operators import as_broken
from dqcli.commands.compare.pairing import Pair
from dqcli.commands.compare.segments import SegmentPair
from dqcli.drift.distances import can_measure, distance, has_values
from dqcli.model.agreements import Agreement
from dqcli.model.compare_report import Comparison
from dqcli.model.display import show
from dqcli.model.results import Result, Status


def judge_distance(
    base: Comparison, limit: float, agreement: Agreement, pair: Pair
) -> Iterator[Comparison]:
    base = replace(base, expect=f"at most {show(limit)}")
    if error := pair.error or _unmeasured(base.metric, [*pair.before, *pair.after]):
        yield replace(base, status=Status.ERROR, error=error)
        return
    for sides in pair.segments():
        yield _judged(replace(base, segment=sides.segment), limit, agreement, sides)


def _judged(
    found: Comparison, limit: float, agreement: Agreement, sides: SegmentPair
) -> Comparison:
    """Judge one segment. Only `drift` is a share, so only it has a discrepancy in percent."""
    before, after = sides
    empty_tags = [
        tag
        for tag, side in zip(agreement.tags, sides, strict=True)
        if side is None or not has_values(found.metric, side.states)
    ]
    if before and after and len(empty_tags) == 2:
        return replace(found, status=Status.PASS, discrepancy=0.0)
    if before is None or after is None or empty_tags:
        return as_broken(replace(found, note=f"'{empty_tags[0]}' has no values"), None, agreement)
    apart = distance(found.metric, before.states, after.states)
    if apart is None or apart.value is None:
        error = "The two sides were measured by different methods."
        return replace(found, status=Status.ERROR, error=error)
    found = replace(found, distance=apart.value, note=", ".join(apart.movers) or None)
    if apart.value <= limit:
        return replace(found, status=Status.PASS, discrepancy=0.0)
    size = 100 * Fraction(repr(apart.value)) if found.metric == "drift" else None
    return as_broken(found, size, agreement)


def _unmeasured(metric: str, results: list[Result]) -> str | None:
    needs = "a 'schema' test" if metric == "changed" else "a 'code' test or an 'amount' test"
    for side in results:
        if "segment" in side.masked or not can_measure(metric, side.states):
            return (
                f"'{side.tag}' kept nothing to measure {metric} by. That takes {needs}, "
                "with no mask and not narrowed by 'metrics'."
            )
    return None
