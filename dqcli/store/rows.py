"""A result as rows of the store, and back."""

import re
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from dqcli.model.definition_hash import Definition
from dqcli.model.errors import StoreError
from dqcli.model.expectations import Bound
from dqcli.model.json_codec import from_typed_json, plain_json, typed_json
from dqcli.model.loads import Coverage
from dqcli.model.result_lineage import Origin
from dqcli.model.results import Finding, Result, Status, segment_key
from dqcli.model.tables import FileOptions, Table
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
_SUBJECT = re.compile(r"\w+ (?:of (?P<columns>.*) in|on|of) (?P<table>.*)", re.DOTALL)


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
    detail["origin"] = result.origin and _pack_origin(result.origin)
    detail["bounds"] = {name: list(map(_pack_bound, own)) for name, own in result.bounds.items()}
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
    """The result in a row of `dq_outcomes`."""
    try:
        return _decoded(row)
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError):
        raise StoreError(
            f"The stored result '{row.result_id}' is damaged. Delete it from dq_outcomes."
        ) from None


def pack_table(table: Table) -> list[str | None]:
    """Return what identifies a table, as the store keeps it."""
    return [table.name, table.source, table.database, table.folder, table.file.sheet]


def unpack_table(packed: list[Any]) -> Table:
    name, source, database, folder, sheet = packed
    return Table(name, source, database, folder, FileOptions(sheet=sheet))


def _decoded(row: sa.Row[Any]) -> Result:
    detail = from_typed_json(row.detail)
    detail["segment"] = detail["segment"] and dict(detail["segment"])
    detail["findings"] = [Finding(**finding) for finding in detail["findings"]]
    detail["coverage"] = Coverage(**detail["coverage"])
    detail["definition"] = Definition(*detail["definition"])
    packed = detail.get("origin")
    detail["origin"] = _unpack_origin(packed) if packed else _guess_origin(detail["subject"])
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


def _pack_origin(origin: Origin) -> list[Any]:
    table, columns, sql, condition, parent, inputs = origin
    packed_parent = parent and pack_table(parent)
    return [pack_table(table), columns, sql, condition, packed_parent, *map(pack_table, inputs)]


def _unpack_origin(packed: list[Any]) -> Origin:
    table, columns, sql, condition, parent, *inputs = packed
    parent = parent and unpack_table(parent)
    made_from = tuple(map(unpack_table, inputs))
    return Origin(unpack_table(table), tuple(columns), sql, condition, parent, made_from)


def _guess_origin(subject: str) -> Origin:
    """Guess the origin of a result of format 1, which knows its table by name alone."""
    found = _SUBJECT.fullmatch(subject)
    if found is None:
        return Origin(Table("*"), ("*",), None)
    listed = found["columns"]
    # A name may itself have a comma.
    columns = tuple(dict.fromkeys([listed, *listed.split(", ")])) if listed else ()
    return Origin(Table(found["table"]), columns, "" if listed else None)


def _pack_bound(bound: Bound) -> dict[str, Any]:
    return bound.limits() | {"alert": bound.alert} | ({"basis": bound.basis} if bound.basis else {})


def _float(value: Any) -> float | None:
    return float(value) if is_number(value) and abs(value) < 1.79e308 else None


def _exact(value: Any) -> str | None:
    if value is None:
        return None
    return storable(plain_json(value) if isinstance(value, list) else text_of(value))
