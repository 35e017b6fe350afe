"""Judges an agreement that limits the distance between two distributions or schemas."""

from collections.abc import Iterator
from fractions import Fraction

from msgspec.structs import replace

from dqcli.commands.compare.comparison_operators import status_of_break
from dqcli.commands.compare.pairing import Pair
from dqcli.drift.distances import distance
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
    for before, after in pair.segments():
        found = replace(base, segment=next(side.segment for side in (after, before) if side))
        yield _judged(found, limit, agreement, before, after)


def _judged(
    found: Comparison,
    limit: float,
    agreement: Agreement,
    before: Result | None,
    after: Result | None,
) -> Comparison:
    """Judge one segment. Only `drift` is a share, so only it has a discrepancy in percent."""
    has_values = [
        side is not None and _own_distance(found.metric, side) == 0 for side in (before, after)
    ]
    if before and after and not any(has_values):
        return replace(found, status=Status.PASS, discrepancy=0.0)
    if not (before and after and all(has_values)):
        note = f"'{agreement.tags[has_values[0]]}' has no values"
        return replace(found, status=status_of_break(None, agreement.alerts), note=note)
    apart = distance(found.metric, before.states, after.states)
    if apart is None or apart.value is None:
        error = "The two sides were measured by different methods."
        return replace(found, status=Status.ERROR, error=error)
    found = replace(found, distance=apart.value, note=", ".join(apart.movers) or None)
    if apart.value <= limit:
        return replace(found, status=Status.PASS, discrepancy=0.0)
    size = 100 * Fraction(repr(apart.value)) if found.metric == "drift" else None
    shown = None if size is None else float(size)
    return replace(found, status=status_of_break(size, agreement.alerts), discrepancy=shown)


def _own_distance(metric: str, side: Result) -> float | None:
    found = distance(metric, side.states, side.states)
    return found.value if found else None


def _unmeasured(metric: str, results: list[Result]) -> str | None:
    needs = "a 'schema' test" if metric == "changed" else "a 'code' test or an 'amount' test"
    for side in results:
        if "segment" in side.masked or distance(metric, side.states, side.states) is None:
            return (
                f"'{side.tag}' kept nothing to measure {metric} by. That takes {needs}, "
                "with no mask and not narrowed by 'metrics'."
            )
    return None
