"""Reads a test's method and fixed bounds, for task files, cleaning specs and preparations."""

from collections.abc import Collection, Iterator
from datetime import date
from decimal import Decimal
from functools import partial
from typing import Annotated, Any, NamedTuple

from msgspec import Struct
from msgspec.structs import asdict, replace

from dqcli.checks.default_expectations import implied_bounds
from dqcli.config.reader import NodeReader, build_at, check_keys
from dqcli.config.type_hints import keys_of
from dqcli.config.yaml_nodes import Node
from dqcli.methods.base import Method, OnKey
from dqcli.methods.metrics import Scale
from dqcli.methods.registry import METHODS, is_metric
from dqcli.model.errors import suggestion
from dqcli.model.expectations import Bound, Level
from dqcli.model.values import Duration
from dqcli.model.yaml_keys import doc
from dqcli.plugins import Registry

_LIMIT_TYPES: dict[Scale, Any] = {
    "number": Decimal,
    "text": str,
    "time": date,
    "duration": Decimal | Duration,
}


class Limits(Struct, frozen=True):
    """Bounds on a metric."""

    equals: Annotated[str | None, doc("The one value allowed.")] = None
    at_least: Annotated[str | None, doc("The lowest value allowed.")] = None
    above: Annotated[str | None, doc("Values must be higher than this.")] = None
    at_most: Annotated[str | None, doc("The highest value allowed.")] = None
    below: Annotated[str | None, doc("Values must be lower than this.")] = None
    alert: Annotated[Level | None, doc("The level at which a break is raised.")] = None


class ColumnMethod(NamedTuple):
    """A method for one entry of `column`. `column` is set if the entry goes in the test's id."""

    method: Method
    column: str | None = None


def read_methods(
    node: Node,
    reader: NodeReader,
    other_keys: Collection[str],
    methods: Registry[type[Method]] = METHODS,
) -> list[ColumnMethod]:
    """Read a definition's method, once for each entry of its `column`."""
    keys = node.mapping("A definition")
    method = _method_class(node, reader, other_keys, methods)
    known = ["method", *keys_of(method), *other_keys]
    # A default or an empty key may be meant for the tasks of other methods.
    own = {
        key: value
        for key, value in keys.items()
        if key in known
        or not ((value.is_default or value.value is None) and key in _all_keys(methods))
    }
    what = f"The method '{method.name}'"
    check_keys(replace(node, value=own), known, what)
    columns = node.get("column") if "column" in known else None
    if columns is None or (columns.is_default and issubclass(method, OnKey) and node.get("key")):
        without_column = node.having(column=Node(None, node.position))
        return [ColumnMethod(reader.part(without_column, method, what))]
    if not (listed := [entry for entry in columns.items() if entry.value is not None]):
        raise columns.mistake("List at least one column.")
    names = [reader.text(entry, "'column'") for entry in listed]
    first = reader.part(node.having(column=listed[0]), method, what)
    is_listed = isinstance(columns.value, list)
    return [
        ColumnMethod(
            build_at(node, partial(replace, first, column=name)),
            name if is_listed or "*" in name else None,
        )
        for name in names
    ]


def _all_keys(methods: Registry[type[Method]]) -> Iterator[str]:
    """Yield the keys of every method. Plugins are loaded only if the caller reads that far."""
    return (key for _, method in methods.usable() for key in keys_of(method))


def _method_class(
    node: Node, reader: NodeReader, other_keys: Collection[str], methods: Registry[type[Method]]
) -> type[Method]:
    if (named := node.get("method")) is None:
        check_keys(node, ["method", *other_keys, *_all_keys(methods)], "A definition")
        raise node.mistake(f"A definition needs the key 'method'.{suggestion('', methods)}")
    name = reader.read(named, str, "'method'")
    if name.lower() not in methods:
        raise named.mistake(f"There is no method '{name}'.{suggestion(name, methods)}")
    return methods[name.lower()]


def has_metric(metric: str, node: Node, method: Method) -> bool:
    """Whether the method has the metric. If not, raise, unless it came from `defaults`."""
    if method.metric(metric):
        return True
    if node.is_default and is_metric(metric):
        return False
    if metric in method.metrics:
        raise node.mistake(f"'{metric}' counts {method.metrics[metric].description}. Add that key.")
    remedy = suggestion(metric, [*method.default_metrics(), *method.optional_metrics()])
    raise node.mistake(f"The method '{method.name}' has no metric '{metric}'.{remedy}")


def read_expectations(
    node: Node | None, reader: NodeReader, method: Method, alert: Level
) -> dict[str, tuple[Bound, ...]]:
    """Read the fixed bounds under `expect`, by metric."""
    stated = {}
    for metric, bounds in node.mapping("'expect'").items() if node else ():
        if has_metric(metric, bounds, method) and bounds.value is not None:
            stated[metric] = tuple(_bound(b, reader, method, metric, alert) for b in bounds.items())
    return stated


def _bound(node: Node, reader: NodeReader, method: Method, metric: str, alert: Level) -> Bound:
    scale = known.scale if (known := method.metric(metric)) else "number"
    if scale not in _LIMIT_TYPES:
        raise node.mistake(
            f"'{metric}' is a list, which no bound fits. Use 'values', or 'distinct'."
        )
    if not isinstance(node.value, dict):
        node = Node({"equals": node}, node.position)
    given = asdict(reader.struct(node, Limits, f"A bound on '{metric}'"))
    alert = given.pop("alert") or alert
    limits: dict[str, Any] = {}
    for test in given:
        if found := node.get(test):
            limit = reader.read(found, _LIMIT_TYPES[scale], f"The bound on '{metric}'")
            limits[test] = limit.total_seconds() if isinstance(limit, Duration) else limit
    if limits:
        return Bound(**limits, alert=alert)
    if metric in (implied := implied_bounds(method)):
        return replace(implied[metric], alert=alert)
    raise node.mistake(f"The bound on '{metric}' needs a limit, such as 'at_most' or 'at_least'.")
