"""Encodes JSON in two forms: plain for users' scripts, and typed for `dq` to read back."""

import json
import re
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import msgspec

from dqcli.model import states
from dqcli.model.display import RAW_IN_JSON
from dqcli.model.states import State
from dqcli.model.values import text_of

_plain = msgspec.json.Encoder(decimal_format="number", enc_hook=text_of)

# These tags are part of the store's format.
_STATES: dict[str, type[State]] = {
    "$count": states.Count,
    "$extremes": states.Extremes,
    "$total": states.Total,
    "$moments": states.Moments,
    "$comoments": states.Comoments,
    "$frequencies": states.Frequencies,
    "$leaders": states.TopValues,
    "$ranks": states.Ranks,
    "$hashes": states.Hashes,
    "$columns": states.Columns,
}
_STATE_TAGS = {state: tag for tag, state in _STATES.items()}
_SCALARS: dict[str, Any] = {
    "$decimal": Decimal,
    "$date": date.fromisoformat,
    "$time": datetime.fromisoformat,
}


def plain_json(value: Any, *, indent: int = 0) -> str:
    """Encode JSON that is safe to print. Decimals keep every digit, and times are ISO 8601."""
    try:
        encoded = _plain.encode(value)
    except UnicodeEncodeError:
        built = msgspec.to_builtins(value, builtin_types=[Decimal], enc_hook=text_of)
        encoded = _plain.encode(_encodable(built))
    text = (msgspec.json.format(encoded, indent=indent) if indent else encoded).decode()
    if text.isascii() and "\x7f" not in text:
        return text
    return re.sub(f"[{RAW_IN_JSON}]", lambda found: f"\\u{ord(found[0]):04x}", text)


def from_plain_json(text: str) -> Any:
    """Decode plain JSON, with a Decimal only where a float would lose digits."""

    def fraction(digits: str) -> float | Decimal:
        return float(digits) if Decimal(repr(float(digits))) == Decimal(digits) else Decimal(digits)

    return json.loads(text, parse_float=fraction)


def typed_json(value: Any) -> str:
    """Encode JSON from which `from_typed_json` restores decimals, times and states."""
    return _typed.encode(value)


def from_typed_json(text: str) -> Any:
    return _retyped.decode(text)


def _encodable(value: Any) -> Any:
    """Escape the bytes that are not UTF-8, as a file's name or an argument may have."""
    match value:
        case str():
            return value.encode(errors="backslashreplace").decode()
        case dict():
            return {_encodable(key): _encodable(item) for key, item in value.items()}
        case list() | tuple():
            return [_encodable(item) for item in value]
    return value


def _tagged(value: Any) -> Any:
    match value:
        case State():
            return {_STATE_TAGS[type(value)]: msgspec.structs.astuple(value)}
        case msgspec.Struct():
            return msgspec.structs.asdict(value)
        case Decimal():
            return {"$decimal": str(value)}
        case datetime():
            return {"$time": value.isoformat()}
        case date():
            return {"$date": value.isoformat()}
    return text_of(value)


def _untagged(mapping: dict[str, Any]) -> Any:
    if len(mapping) == 1:
        ((tag, content),) = mapping.items()
        if tag in _STATES:
            return _STATES[tag](*content)
        if tag in _SCALARS:
            return _SCALARS[tag](content)
    return mapping


_typed = json.JSONEncoder(default=_tagged, separators=(",", ":"), check_circular=False)
_retyped = json.JSONDecoder(object_hook=_untagged)
