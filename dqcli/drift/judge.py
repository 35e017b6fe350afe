"""Adds to a test's results what its watches find."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from dqcli.checks.policy import Policy
from dqcli.drift import limits
from dqcli.drift.distances import Distance, distance
from dqcli.drift.history import History, has_failed
from dqcli.drift.limits import Limit, TooLittleHistory
from dqcli.model.drift import DISTANCES, Change, Usual, Watch
from dqcli.model.errors import DqError, StoreError, as_measure_error
from dqcli.model.results import Finding, Result, Status, segment_key
from dqcli.model.states import MAX_FREQUENCIES
from dqcli.store.connection import Store
from dqcli.store.queries import StoreReader

_REMEDY = "if that is the new normal, run again with --accept"


def judged_by_history(
    tests: Sequence[tuple[list[Result], Sequence[Watch]]],
    location: str | None,
    policy: Policy,
    *,
    accepts: bool,
) -> list[list[Result]]:
    """Each test is its segments' results. With `accepts`, what breaks a watch becomes the norm."""
    if location is None:
        return [_judged(*test, None, accepts) for test in tests]
    try:
        with Store(location) as store, store.reading() as connection:
            reader = None if connection is None else StoreReader(connection, policy)
            return [_judged(*test, reader, accepts) for test in tests]
    except StoreError as error:
        return [_as_errors(results, f"Its history is unknown. {error}") for results, _ in tests]


def _as_errors(results: list[Result], error: str) -> list[Result]:
    return [
        replace(result, status=Status.ERROR, error=error, redacted_error=error)
        for result in results
    ]


def _judged(
    results: list[Result], watches: Sequence[Watch], reader: StoreReader | None, accepts: bool
) -> list[Result]:
    if results[0].status in (Status.ERROR, Status.SKIP):
        return results
    if refusal := _refusal(results, watches):
        return _as_errors(results, refusal)
    try:
        with as_measure_error():
            return _tried(results, watches, History(reader, results, watches), accepts)
    except DqError as error:
        return _as_errors(results, f"Its history is unknown. {error}")


def _tried(
    results: list[Result], watches: Sequence[Watch], past: History, accepts: bool
) -> list[Result]:
    judged = [_Trial(result, past, accepts).under(watches) for result in results]
    on_count = [watch for watch in watches if watch.metric == "count"]
    emptied = (_Trial(gone, past, accepts).under(on_count) for gone in _vanished(results, past))
    return judged + [gone for gone in emptied if gone.bounds and (gone.findings or accepts)]


def _refusal(results: list[Result], watches: Sequence[Watch]) -> str | None:
    masked = results[0].masked
    for metric in (watch.metric for watch in watches):
        if "segment" in masked:
            return "Masked segments cannot be followed over time. Use another column in 'by'."
        if metric in masked or (metric in DISTANCES and masked):
            return f"The column is masked, so nothing is kept to judge its {metric} by. Drop one."
        if metric in DISTANCES and any(
            distance(metric, r.states, r.states) is None for r in results
        ):
            return (
                f"The {metric} cannot be measured: there are over {MAX_FREQUENCIES:,} codes, "
                "or this database gives no ranks. Watch 'distinct' or a percentile instead."
            )
    return None


def _vanished(results: list[Result], past: History) -> Iterator[Result]:
    """A segment with no rows has no result of its own, though its count fell to 0."""
    present, first = {segment_key(result.segment) for result in results}, results[0]
    for key, earlier in past.recent.items():
        last = earlier[-1]
        if key and key not in present and (last.metrics.get("count") or has_failed(last, "count")):
            yield replace(
                first,
                segment=last.segment,
                status=Status.PASS,
                metrics={"count": 0},
                note=None,
                findings=[],
                **{name: {} for name in ("bounds", "states", "examples")},
            )


class _Trial:
    """One result before its watches."""

    def __init__(self, result: Result, past: History, accepts: bool) -> None:
        self._past = past
        self._accepts = accepts
        self._earlier = past.of(result)
        self._notes = [result.note] if result.note else []
        self._distances: dict[str, Distance] = {}
        self._result = replace(
            result,
            metrics=dict(result.metrics),
            findings=list(result.findings),
            bounds=dict(result.bounds),
            approximate=list(result.approximate),
            accepted={},
        )

    def under(self, watches: Sequence[Watch]) -> Result:
        for watch in watches:
            try:
                self._judge(watch)
            except TooLittleHistory as lack:
                self._unjudged(watch, lack)
        status = Status.of(finding.alert for finding in self._result.findings)
        return replace(
            self._result, status=status, note="; ".join(dict.fromkeys(self._notes)) or None
        )

    def _judge(self, watch: Watch) -> None:
        result, metric = self._result, watch.metric
        if metric in DISTANCES and metric not in self._distances:
            self._measure_distance(metric)
        if result.metrics.get(metric) is not None:
            self._hold(watch, self._limit(watch))
        # Whether no rows will do is for the bounds on `count` to say.
        elif result.metrics.get("count") != 0:
            result.findings.append(Finding(metric, None, "a value to judge", watch.alert))

    def _hold(self, watch: Watch, limit: Limit) -> None:
        result, metric, bound = self._result, watch.metric, limit.bound
        value = result.metrics.get(metric)
        result.bounds[metric] = (*result.bounds.get(metric, ()), bound)
        if value is None or not bound.holds(value):
            self._broken(watch, value, bound.wording(metric), limit.centre)

    def _limit(self, watch: Watch) -> Limit:
        match watch.rule:
            case Change() as change:
                return limits.from_last_run(watch, change, self._earlier)
            case Usual() as usual:
                return limits.from_band(watch, usual, self._result, self._past)
            case bound:
                return Limit(bound)

    def _measure_distance(self, metric: str) -> None:
        """From the last result that had values, and did not itself fail by a distance."""
        result = self._result
        result.metrics[metric] = None
        if distance(metric, result.states, result.states) == Distance(None):
            return
        for earlier in (r for r in reversed(self._earlier) if not has_failed(r, *DISTANCES)):
            found = distance(metric, self._past.states_of(earlier), result.states)
            if found and found.value is not None:
                self._distances[metric], result.metrics[metric] = found, found.value
                result.approximate += [] if found.is_exact else [metric]
                return
        raise TooLittleHistory

    def _broken(self, watch: Watch, value: Any, expected: str, centre: float | None) -> None:
        metric = watch.metric
        if self._accepts:
            self._notes.append(f"{metric} is accepted as the new normal")
            if isinstance(watch.rule, Usual):
                self._result.accepted[metric] = centre
            return
        movers = self._distances[metric].movers if metric in self._distances else []
        self._result.findings.append(Finding(metric, value, expected, watch.alert, movers))
        if watch.alert == "error" or isinstance(watch.rule, Usual):
            self._notes.append(_REMEDY)

    def _unjudged(self, watch: Watch, lack: TooLittleHistory) -> None:
        """Failing for so long that no good run is in reach does not end in a pass."""
        metric = watch.metric
        if self._earlier and (bound := limits.still_broken(watch, self._earlier[-1])):
            self._hold(watch, Limit(bound))
        elif watch.warmup == "note":
            self._notes.append(f"{metric} is not judged yet ({lack})")
        else:
            expected = f"earlier runs to judge it by ({lack})"
            value = self._result.metrics.get(metric)
            self._result.findings.append(Finding(metric, value, expected, "warning"))
