"""Reads the expectations that depend on earlier results: changes, anomalies and drift."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Annotated, Any

from msgspec.structs import replace

from dqcli.checks.default_expectations import with_implied
from dqcli.config.definitions import Limits, has_metric, read_expectations
from dqcli.config.reader import NodeReader
from dqcli.config.type_hints import keys_of
from dqcli.config.yaml_nodes import Node
from dqcli.methods.base import Method
from dqcli.methods.schema import Schema
from dqcli.model.drift import DISTANCES, Change, Margin, Usual, Warmup, Watch
from dqcli.model.errors import suggestion
from dqcli.model.expectations import Bound, Level
from dqcli.model.yaml_keys import doc

# By method: its distances, and the metric whose states they are computed from.
_DISTANCES = {
    "code": (("drift", "psi"), "frequencies"),
    "amount": (("drift", "psi"), "p50"),
    "schema": (("changed",), "extra"),
}
_FIXED = ("equals", "at_least", "above", "at_most", "below")


class HistoryLimits(Limits, frozen=True):
    """Bounds on a metric: fixed, or from the test's earlier results."""

    max_change: Annotated[Margin | None, doc("From the last run, like 20% or 500.")] = None
    max_increase: Annotated[Margin | None, doc("The same, for a rise only.")] = None
    max_decrease: Annotated[Margin | None, doc("The same, for a fall only.")] = None
    usual: Annotated[
        bool | Usual | None,
        doc("Within a band that follows the trend and the weekday."),
    ] = None
    warmup: Annotated[Warmup, doc("What too little history gives.")] = "warning"


def read_bounds_and_watches(
    node: Node | None, reader: NodeReader, method: Method, alert: Level
) -> tuple[dict[str, tuple[Bound, ...]], tuple[Watch, ...]]:
    """Read `expect` into fixed bounds, including implied ones, and watches over the history.

    The fixed bounds have an entry, perhaps empty, for each metric that a watch needs, so that it is
    measured.
    """
    fixed: dict[str, Node] = {}
    watches: list[Watch] = []
    for metric, bounds in node.mapping("'expect'").items() if node else ():
        if bounds.value is None or not _applies(metric, bounds, method):
            continue
        items = [_expand_shorthand(metric, item, method) for item in bounds.items()]
        watches += [w for item in items for w in _watches(metric, item, reader, method, alert)]
        plain = [part for item in items if (part := _fixed_part(item)) is not None]
        # An empty table fails unless a fixed bound allows it, whatever its history.
        if metric not in DISTANCES and (plain or not items or metric != "count"):
            fixed[metric] = replace(bounds, value=plain)
    stated = read_expectations(node and replace(node, value=fixed), reader, method, alert)
    watches += _implied_watches(method, watches, alert)
    expect = with_implied(method, stated, alert)
    if any(watch.metric in DISTANCES for watch in watches):
        expect.setdefault(_DISTANCES[method.name][1], ())
    return expect, tuple(watches)


def _applies(metric: str, node: Node, method: Method) -> bool:
    """Whether the method has this metric or distance. Raise if it is not just a default."""
    own = _DISTANCES.get(method.name, ((), ""))[0]
    if metric not in DISTANCES:
        if not method.metric(metric) and "Did you" in (near := suggestion(metric, own)):
            raise node.mistake(f"The method '{method.name}' has no metric '{metric}'.{near}")
        return has_metric(metric, node, method)
    if metric in own or node.is_default:
        return metric in own
    methods = " or ".join(f"'{name}'" for name, (has, _) in _DISTANCES.items() if metric in has)
    raise node.mistake(f"The method '{method.name}' has no '{metric}'. Use the method {methods}.")


def _expand_shorthand(metric: str, item: Node, method: Method) -> Node:
    """Expand `usual` to `{usual: true}`, and a distance's bare number to `{at_most: N}`."""
    if isinstance(item.value, dict) or not _is_a_number(metric, method):
        return item
    if item.value == "usual":
        return replace(item, value={"usual": replace(item, value="true")})
    return replace(item, value={"at_most": item}) if metric in DISTANCES else item


def _is_a_number(metric: str, method: Method) -> bool:
    known = method.metric(metric)
    return known is None or known.scale in ("number", "duration")


def _fixed_part(item: Node) -> Node | None:
    """Return a bound without its keys about history, or None if it has only those."""
    if not isinstance(item.value, dict):
        return item
    own = {key: value for key, value in item.value.items() if key in keys_of(Limits)}
    needs_history = any(item.get(key) for key in item.value if key not in own)
    return replace(item, value=own) if any(map(item.get, _FIXED)) or not needs_history else None


def _watches(
    metric: str, item: Node, reader: NodeReader, method: Method, alert: Level
) -> Iterator[Watch]:
    if not isinstance(item.value, dict):
        return
    what = f"A bound on '{metric}'"
    given = reader.struct(item, HistoryLimits, what)
    alert = given.alert or alert
    rules: list[Change | Usual | Bound] = []
    up, down = given.max_increase or given.max_change, given.max_decrease or given.max_change
    if up or down:
        rules.append(Change(up, down))
    if given.usual:
        rules.append(given.usual if isinstance(given.usual, Usual) else Usual())
    if rules and not _is_a_number(metric, method):
        remedy = "Use 'drift' on a 'code' or 'amount' test, or a count such as 'distinct'."
        raise item.mistake(f"'{metric}' is no number, so it has no size of change. {remedy}")
    if metric in DISTANCES and any(map(item.get, _FIXED)):
        rules.append(_bound_on_distance(metric, item, reader, alert))
    if not rules and (metric in DISTANCES or _fixed_part(item) is None):
        raise item.mistake(f"{what} needs a limit, such as 'at_most' or 'max_change'.")
    yield from (Watch(metric, rule, alert, given.warmup) for rule in rules)


def _bound_on_distance(metric: str, item: Node, reader: NodeReader, alert: Level) -> Bound:
    nodes = {key: found for key in _FIXED if (found := item.get(key))}
    limits: dict[str, Any] = {key: _distance(metric, found, reader) for key, found in nodes.items()}
    return Bound(**limits, alert=alert)


def _distance(metric: str, node: Node, reader: NodeReader) -> Decimal:
    margin: Margin = reader.read(node, Margin, f"The bound on '{metric}'")
    limit = margin.of(Decimal(1))
    if metric == "drift" and limit > 1:
        raise node.mistake("'drift' runs from 0 to 1. Write it like 0.1 or 10%.")
    return limit


def _implied_watches(method: Method, stated: list[Watch], alert: Level) -> list[Watch]:
    """Watch for schema drift in a `schema` test that lists no columns."""
    is_open = isinstance(method, Schema) and not method.columns
    if not is_open or any(watch.metric == "changed" for watch in stated):
        return []
    return [Watch("changed", Bound(at_most=0, alert=alert), alert)]
