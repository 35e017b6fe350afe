"""Reads the `comparisons` of a task file."""

from collections.abc import Collection
from decimal import Decimal
from typing import Annotated, Literal, Self

from msgspec import Struct, field

from dqcli.checks.selection import may_match_any_task
from dqcli.config.reader import NodeReader
from dqcli.config.yaml_nodes import Node
from dqcli.methods.registry import is_metric, metric_names
from dqcli.model.agreements import DEFAULT_WITHIN_SECONDS, Agreement, Relation
from dqcli.model.drift import DISTANCES, Margin
from dqcli.model.errors import suggestion
from dqcli.model.expectations import Level
from dqcli.model.values import Duration
from dqcli.model.yaml_keys import InvalidKey, doc


class Threshold(Struct, frozen=True):
    """The discrepancy past which an alert is raised."""

    threshold: Annotated[float, doc("A percentage; 0 fires on any break.", ge=0)] = 0.0
    alert: Annotated[Level, doc("The alert's level.")] = "error"


class DistanceLimit(float):
    """The upper limit of a distance."""

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            return cls(Margin.parse(text).of(Decimal(1)))
        except ValueError:
            raise ValueError("A distance takes a limit, like 0.1.") from None


class DistanceKeys(Struct, frozen=True):
    """How far apart the two sides may be."""

    at_most: Annotated[DistanceLimit, doc("The greatest distance allowed.")]


class ComparisonKeys(Struct, frozen=True, kw_only=True):
    """An agreement between two tags."""

    tests: Annotated[tuple[str, ...], doc("An id, a pattern or a list.")] = field(name="testId")
    tags: Annotated[tuple[str, ...], doc("[BEFORE, AFTER]")]
    expect: Annotated[
        tuple[dict[str, Relation | DistanceLimit | DistanceKeys], ...],
        doc("How AFTER relates to BEFORE, by metric."),
    ]
    alerts: Annotated[tuple[Threshold, ...], doc("Without them, any break is an error.")] = ()
    within: Annotated[
        Duration | Literal["any"] | None,
        doc("How old or far apart results may be; 12h by default."),
    ] = None

    def __post_init__(self) -> None:
        if len(self.tags) != 2 or self.tags[0] == self.tags[1]:
            raise InvalidKey("tags", "Name two different tags, as in [raw, refined].")
        if not self.tests:
            raise InvalidKey("testId", "Name at least one test.")
        if not any(self.expect):
            raise InvalidKey("expect", "Agree on at least one metric, as in {count: equal}.")
        named = (metric for pairs in self.expect for metric in pairs)
        for metric in (name for name in named if name not in DISTANCES and not is_metric(name)):
            known = {*metric_names(), *DISTANCES}
            raise InvalidKey(
                "expect", f"There is no metric '{metric}'.{suggestion(metric, sorted(known))}"
            )


def read_agreements(
    node: Node | None, reader: NodeReader, task_ids: Collection[str]
) -> list[Agreement]:
    return [_agreement(item, reader, task_ids) for item in (node.items() if node else ())]


def _agreement(node: Node, reader: NodeReader, task_ids: Collection[str]) -> Agreement:
    found = reader.struct(node, ComparisonKeys, "A comparison")
    for pattern in found.tests:
        if task_ids and not may_match_any_task(pattern, task_ids):
            remedy = suggestion(pattern, task_ids)
            raise (node.get("testId") or node).mistake(f"No test matches '{pattern}'.{remedy}")
    within = Duration(seconds=DEFAULT_WITHIN_SECONDS) if found.within is None else found.within
    return Agreement(
        found.tests,
        (found.tags[0], found.tags[1]),
        tuple(
            (metric, _relation_or_limit(metric, given, node.get("expect") or node))
            for pairs in found.expect
            for metric, given in pairs.items()
        ),
        tuple((step.threshold, step.alert) for step in found.alerts or [Threshold()]),
        None if within == "any" else within.total_seconds(),
        str(node.position),
    )


def _relation_or_limit(
    metric: str, given: Relation | DistanceLimit | DistanceKeys, node: Node
) -> Relation | float:
    """Return a metric's relation or a distance's limit. Raise if it was given the other."""
    limit = given.at_most if isinstance(given, DistanceKeys) else given
    if metric not in DISTANCES:
        if isinstance(limit, float):
            remedy = "Write 'equal' or the like, and allow a margin under 'alerts'."
            raise node.mistake(f"'{metric}' takes a relation. {remedy}")
        return limit
    if not isinstance(limit, float) or (metric == "drift" and limit > 1):
        raise node.mistake(f"'{metric}' takes a limit, like {{at_most: 0.1}}, up to 1 for 'drift'.")
    return float(limit)
