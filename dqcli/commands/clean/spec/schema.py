"""Builds the JSON Schema of a cleaning spec."""

from dqcli.commands.clean.operators.registry import OPERATORS
from dqcli.commands.clean.scoring.term_specs import QUALITY_METHODS
from dqcli.commands.clean.spec.keys import CleanKeys, TermKeys
from dqcli.config.json_schema import Schema, definition_schema, file_schema, struct_schema


def clean_schema() -> Schema:
    schema = file_schema(CleanKeys)
    term = definition_schema([TermKeys], QUALITY_METHODS) | {"required": ["method"]}
    schema["properties"]["quality"] |= {"type": "array", "items": term, "minItems": 1}
    schema["properties"]["operators"] |= {"type": ["array", "null"], "items": _operator()}
    return schema


def _operator() -> Schema:
    """Return the schema of an operator: its name alone, or a mapping with its keys."""
    use = {"anyOf": [{"enum": list(OPERATORS)}, {"type": "string", "pattern": ":"}]}
    narrowed = []
    for name, operator in OPERATORS.usable():
        own = struct_schema(operator)
        own["properties"]["use"] = {}
        narrowed.append({"if": {"properties": {"use": {"const": name}}}, "then": own})
    keys = {"properties": {"use": use}, "required": ["use"], "allOf": narrowed}
    return {"anyOf": [use, {"type": "object", **keys}]}
