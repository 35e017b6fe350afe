"""A result as rows of the store, and back."""

from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from dqcli.model.definition_hash import Definition
from dqcli.model.expectations import Bound
from dqcli.model.json_codec import from_typed_json, plain_json, typed_json
from dqcli.model.loads import Coverage
from dqcli.model.result_lineage import Origin
from dqcli.model.results import Finding, Result, Status, segment_key
from dqcli.model.values import is_number, text_of, utc
from dqcli.store.tables import key_of

_DETAIL = (
    "metrics",
    "findings",
    "subject",
    "method",
    "note",
    "masked",
    "approximate",
    "coverage",
    "definition",
    "accepted",
    "redacted_error",
)


class Series(NamedTuple):
    """One test under one tag, over time."""

    suite: str
    test_id: str
    tag: str

    @property
    def key(self) -> str:
        return key_of(*self)


def series_of(result: Result) -> Series:
    return Series(result.suite, result.id, result.tag)


def stored_time(time: datetime) -> datetime:
    return utc(time).replace(tzinfo=None)


def storable(text: str) -> str:
    """The text with NULs and lone surrogates escaped, since databases refuse them."""
    return text.replace("\0", "\\x00").encode(errors="backslashreplace").decode()


def rows_of(result: Result, result_id: str) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The result's row in `dq_outcomes`, and its rows in `dq_metrics`."""
    identity = {
        "result_id": result_id,
        "run_id": result.run_id,
        "suite": result.suite,
        "test_id": result.id,
        "tag": result.tag,
        "batch": result.batch,
        "segment": segment_key(result.segment),
        "measured_at": stored_time(result.measured_at),
        "status": result.status.value,
    }
    detail = {name: getattr(result, name) for name in _DETAIL}
    # As pairs, so that a column named like a tag of the codec stays a column.
    detail["segment"] = result.segment and list(result.segment.items())
    detail["origin"] = result.origin and result.origin.packed()
    detail["bounds"] = {name: list(map(_keys_set, own)) for name, own in result.bounds.items()}
    outcome = identity | {
        "series_key": series_of(result).key,
        "batch_key": key_of(result.batch),
        "error": result.error and storable(result.error),
        "detail": typed_json(detail),
        "states": typed_json(result.states),
    }
    return outcome, [
        identity | {"metric": metric, "value": _float(value), "exact": _exact(value)}
        for metric, value in result.metrics.items()
    ]


def result_of(row: sa.Row[Any]) -> Result:
    detail = from_typed_json(row.detail)
    detail["segment"] = detail["segment"] and dict(detail["segment"])
    detail["findings"] = [Finding(**finding) for finding in detail["findings"]]
    detail["coverage"] = Coverage(**detail["coverage"])
    detail["definition"] = Definition(*detail["definition"])
    packed = detail.get("origin")
    detail["origin"] = Origin.unpacked(packed) if packed else Origin.from_subject(detail["subject"])
    detail["bounds"] = {
        name: tuple(Bound(**keys) for keys in own) for name, own in detail["bounds"].items()
    }
    return Result(
        run_id=row.run_id,
        suite=row.suite,
        id=row.test_id,
        tag=row.tag,
        batch=row.batch,
        measured_at=utc(row.measured_at),
        status=Status(row.status),
        error=row.error,
        states=from_typed_json(getattr(row, "states", "{}")),
        **detail,
    )


def _keys_set(bound: Bound) -> dict[str, Any]:
    return bound.limits() | {"alert": bound.alert} | ({"basis": bound.basis} if bound.basis else {})


def _float(value: Any) -> float | None:
    return float(value) if is_number(value) and abs(value) < 1.79e308 else None


def _exact(value: Any) -> str | None:
    if value is None:
        return None
    return storable(plain_json(value) if isinstance(value, list) else text_of(value))
