"""The expectations that a method has by default."""

from collections.abc import Mapping

from msgspec.structs import replace

from dqcli.methods.base import Method
from dqcli.model.expectations import Bound, Level

_ABOUT_NULLS = {"nulls", "pctnull", "pctskipped"}


def implied_bounds(method: Method) -> dict[str, Bound]:
    has_rows = {"count": Bound(above=0)} if "count" in method.metrics else {}
    return has_rows | method.implied()


def with_implied(
    method: Method, stated: Mapping[str, tuple[Bound, ...]], alert: Level
) -> dict[str, tuple[Bound, ...]]:
    """Return the stated expectations, and the implied ones that they do not replace."""
    shares = filter(None, map(method.metric, stated))
    named = {*stated, *(name for metric in shares for name in metric.derived_from)}
    named |= _ABOUT_NULLS if _ABOUT_NULLS & named else set()
    implied = {
        metric: (replace(bound, alert=alert, is_implied=True),)
        for metric, bound in implied_bounds(method).items()
        if metric not in named
    }
    return {**implied, **stated}
