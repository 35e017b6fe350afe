"""Anomaly detection: judges each result against its history, and adds the findings to it."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from dqcli.drift import limits
from dqcli.drift.distances import Distance, can_measure, distance, has_values
from dqcli.drift.history import History, has_failed
from dqcli.drift.limits import Limit, TooLittleHistory
from dqcli.masking.policy import MaskingPolicy
from dqcli.model.drift import DISTANCES, Change, Usual, Watch
from dqcli.model.errors import DqError, StoreError, as_measure_error
from dqcli.model.results import Finding, Result, Status, segment_key
from dqcli.model.states import MAX_FREQUENCIES
from dqcli.store.connection import Store
from dqcli.store.reader import StoreReader

_REMEDY = "if that is the new normal, run again with --accept"


def judged_by_history(
    tests: Sequence[tuple[list[Result], Sequence[Watch]]],
    location: str | None,
    policy: MaskingPolicy,
    *,
    accepts: bool,
) -> list[list[Result]]:
    """Judge each test's results, one for each segment. `accepts` makes anomalies the new normal."""
    if location is None:
        return [_judge_test(*test, None, accepts) for test in tests]
    try:
        with Store(location).reading() as connection:
            reader = None if connection is None else StoreReader(connection, policy)
            return [_judge_test(*test, reader, accepts) for test in tests]
    except StoreError as error:
        return [_as_errors(results, f"Its history is unknown. {error}") for results, _ in tests]


def _as_errors(results: list[Result], error: str) -> list[Result]:
    return [replace(r, status=Status.ERROR, error=error, redacted_error=error) for r in results]


def _judge_test(
    results: list[Result], watches: Sequence[Watch], reader: StoreReader | None, accepts: bool
) -> list[Result]:
    if results[0].status in (Status.ERROR, Status.SKIP):
        return results
    if obstacle := _obstacle(results, watches):
        return _as_errors(results, obstacle)
    try:
        with as_measure_error():
            return _judge_segments(results, watches, History(reader, results, watches), accepts)
    except DqError as error:
        return _as_errors(results, f"Its history is unknown. {error}")


def _judge_segments(
    results: list[Result], watches: Sequence[Watch], history: History, accepts: bool
) -> list[Result]:
    judged = [_Detector(result, history, accepts).judge(watches) for result in results]
    on_count = [watch for watch in watches if watch.metric == "count"]
    emptied = (
        _Detector(gone, history, accepts).judge(on_count)
        for gone in _vanished_segments(results, history)
    )
    return judged + [gone for gone in emptied if gone.bounds and (gone.findings or accepts)]


def _obstacle(results: list[Result], watches: Sequence[Watch]) -> str | None:
    """Return the reason why these results cannot be judged over time, if there is one."""
    masked = results[0].masked
    for metric in (watch.metric for watch in watches):
        if "segment" in masked:
            return "Masked segments cannot be followed over time. Use another column in 'by'."
        if metric in masked or (metric in DISTANCES and masked):
            return f"The column is masked, so nothing is kept to judge its {metric} by. Drop one."
        if metric in DISTANCES and not all(can_measure(metric, r.states) for r in results):
            return (
                f"The {metric} cannot be measured: there are over {MAX_FREQUENCIES:,} codes, "
                "or this database gives no ranks. Watch 'distinct' or a percentile instead."
            )
    return None


def _vanished_segments(results: list[Result], history: History) -> Iterator[Result]:
    """Yield a result with a count of 0 for each segment that had rows and now has none."""
    present, first = {segment_key(result.segment) for result in results}, results[0]
    for key, earlier in history.recent.items():
        last = earlier[-1]
        if key and key not in present and (last.metrics.get("count") or has_failed(last, "count")):
            yield replace(
                first,
                segment=last.segment,
                status=Status.PASS,
                metrics={"count": 0},
                note=None,
                findings=[],
                bounds={},
                states={},
                examples={},
            )


class _Detector:
    """Judges one result against its history, working on a copy."""

    def __init__(self, result: Result, history: History, accepts: bool) -> None:
        self._history = history
        self._accepts = accepts
        self._earlier = history.of(result)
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

    def judge(self, watches: Sequence[Watch]) -> Result:
        for watch in watches:
            try:
                self._judge_watch(watch)
            except TooLittleHistory as shortage:
                self._warm_up(watch, shortage)
        status = Status.of(finding.alert for finding in self._result.findings)
        note = "; ".join(dict.fromkeys(self._notes))
        return replace(self._result, status=status, note=note or None)

    def _judge_watch(self, watch: Watch) -> None:
        result, metric = self._result, watch.metric
        if metric in DISTANCES and metric not in self._distances:
            self._measure_distance(metric)
        if result.metrics.get(metric) is not None:
            self._check(watch, self._limit(watch))
        # An empty table is left to the bounds on `count`.
        elif result.metrics.get("count") != 0:
            result.findings.append(Finding(metric, None, "a value to judge", watch.alert))

    def _check(self, watch: Watch, limit: Limit) -> None:
        result, metric, bound = self._result, watch.metric, limit.bound
        value = result.metrics.get(metric)
        result.bounds[metric] = (*result.bounds.get(metric, ()), bound)
        if value is None or not bound.holds(value):
            self._report_anomaly(watch, value, bound.wording(metric), limit.centre)

    def _limit(self, watch: Watch) -> Limit:
        match watch.rule:
            case Change():
                return limits.from_last_run(watch, watch.rule, self._earlier)
            case Usual():
                return limits.from_band(watch, watch.rule, self._result, self._history)
        return Limit(watch.rule)

    def _measure_distance(self, metric: str) -> None:
        """Measure the distance from the last result that had values and failed no distance."""
        result = self._result
        result.metrics[metric] = None
        if not has_values(metric, result.states):
            return
        for earlier in (r for r in reversed(self._earlier) if not has_failed(r, *DISTANCES)):
            found = distance(metric, self._history.states_of(earlier), result.states)
            if found and found.value is not None:
                self._distances[metric], result.metrics[metric] = found, found.value
                if not found.is_exact:
                    result.approximate.append(metric)
                return
        raise TooLittleHistory

    def _report_anomaly(
        self, watch: Watch, value: Any, expected: str, centre: float | None
    ) -> None:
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

    def _warm_up(self, watch: Watch, shortage: TooLittleHistory) -> None:
        """Handle too little history. A test that has failed for all of it keeps its last bound."""
        metric = watch.metric
        if self._earlier and (bound := limits.still_broken(watch, self._earlier[-1])):
            self._check(watch, Limit(bound))
        elif watch.warmup == "note":
            self._notes.append(f"{metric} is not judged yet ({shortage})")
        else:
            expected = f"earlier runs to judge it by ({shortage})"
            value = self._result.metrics.get(metric)
            self._result.findings.append(Finding(metric, value, expected, "warning"))
