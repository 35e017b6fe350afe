"""Builds JSON Schemas from the structs that YAML is read into."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Any, Literal, get_args, get_origin

from msgspec import Struct

from dqcli.config.tasks.keys import Scope, Task, TaskFileKeys
from dqcli.config.type_hints import Hint, has_keys, hint_of, keys_of
from dqcli.config.yaml_nodes import Node
from dqcli.methods.base import Method
from dqcli.methods.registry import METHODS
from dqcli.plugins import Registry

Schema = dict[str, Any]

# An editor sees 000001 as a number and NO as a boolean, where `dq` sees text.
_TEXT: Schema = {"type": ["string", "number", "boolean"]}
_VARIABLE: Schema = {"type": "string", "pattern": r"\$\{"}
_TYPES = {bool: "boolean", int: "integer", float: "number", Decimal: "number"}
_LIMITS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}


def tasks_schema() -> Schema:
    schema = file_schema(TaskFileKeys)
    task = struct_schema(Task)
    task["properties"]["definition"] |= definition_schema([Scope])
    # Any key but the id may come from `defaults`.
    schema["$defs"] = {"task": task | {"required": []}}
    one = {"$ref": "#/$defs/task"}
    schema["properties"]["defaults"] |= {"anyOf": [one, {"type": "null"}]}
    schema["properties"]["tasks"] = {"type": "array", "items": one | {"required": ["id"]}}
    return schema


def file_schema(struct: type[Struct]) -> Schema:
    standard = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return standard | struct_schema(struct) | {"patternProperties": {"^x-": {}}}


def struct_schema(struct: type[Struct]) -> Schema:
    keys = keys_of(struct)
    return {
        "type": "object",
        "description": (struct.__doc__ or "").partition("\n")[0],
        "properties": {
            name: _value(key.hint, may_be_empty=not key.is_required) for name, key in keys.items()
        },
        "required": [name for name, key in keys.items() if key.is_required],
        "additionalProperties": False,
    }


def definition_schema(
    shared: Iterable[type[Struct]], methods: Registry[type[Method]] = METHODS
) -> Schema:
    """Build a definition's schema: every method's keys, narrowed once `method` is given."""
    common: Schema = {"method": {"description": "What is measured.", "enum": list(methods)}}
    for struct in shared:
        common |= struct_schema(struct)["properties"]
    own = {name: struct_schema(method)["properties"] for name, method in methods.usable()}
    properties = common | {key: value for keys in own.values() for key, value in keys.items()}
    # A method takes one column, but a definition may list several.
    columns = _value(hint_of(tuple[str, ...]), may_be_empty=True)
    properties["column"] = columns | {"description": properties["column"]["description"]}
    narrowed = [
        {
            "if": {"properties": {"method": {"const": name}}, "required": ["method"]},
            "then": {"propertyNames": {"enum": [*common, *keys]}},
        }
        for name, keys in own.items()
    ]
    return {
        "type": "object",
        "properties": properties,
        "additionalProperties": False,
        "allOf": narrowed,
    }


def _value(hint: Hint, *, may_be_empty: bool = False) -> Schema:
    described = {"description": hint.description} if hint.description else {}
    if Node in hint.choices or Any in hint.choices:
        return described
    forms = [form for choice in hint.choices for form in _forms(choice, hint)]
    if may_be_empty or hint.is_optional:
        forms.append({"type": "null"})
    return described | {"anyOf": forms}


def _forms(choice: Any, hint: Hint) -> list[Schema]:
    """List the schemas of the ways in which YAML may write a type."""
    origin, arguments = get_origin(choice), get_args(choice)
    if origin is tuple:
        item = hint_of(arguments[0])
        return [{"type": "array", "items": _value(item, may_be_empty=True)}, _value(item)]
    if origin is dict:
        return [
            {
                "type": "object",
                "additionalProperties": _value(hint_of(arguments[1]), may_be_empty=True),
            }
        ]
    if origin is Literal:
        return [{"enum": list(arguments)}, _VARIABLE]
    if choice in _TYPES:
        limits = {_LIMITS[name]: limit for name, limit in hint.limits.items()}
        return [{"type": _TYPES[choice], **limits}, _VARIABLE]
    return [struct_schema(choice) if has_keys(choice) else _TEXT]
