"""The JSON Schema of a preparation file."""

from dqcli.commands.prepare.config.keys import DatasetKeys, FileKeys, synonyms
from dqcli.commands.prepare.step_base import Step
from dqcli.commands.prepare.steps.registry import STEPS
from dqcli.config.json_schema import Schema, definition_schema, file_schema, struct_schema
from dqcli.config.tasks.keys import Scope, Task


def prepare_schema() -> Schema:
    steps = {name: _step(step) for name, step in STEPS.usable()}
    one_step = {"type": "object", "properties": steps, "additionalProperties": False}
    dataset = struct_schema(DatasetKeys)
    dataset["properties"]["steps"] |= _list_of(one_step | {"maxProperties": 1}, {"enum": [*steps]})
    dataset["properties"]["tests"] |= _list_of(*_tests())
    schema = file_schema(FileKeys)
    schema["properties"]["datasets"] |= _list_of(dataset)
    return schema


def _list_of(*forms: Schema) -> Schema:
    return {"type": ["array", "null"], "items": {"anyOf": list(forms)}}


def _step(step: type[Step]) -> Schema:
    full = struct_schema(step)
    keys, others = full["properties"], synonyms(step)
    forms = [keys[step.short]] if step.short else []
    if not step.is_always_short:
        required = [key for key in full["required"] if key not in others.values()]
        properties = keys | {word: keys[key] for word, key in others.items()}
        forms += [full | {"properties": properties, "required": required}, *step.other_forms]
    return {"description": full["description"], "anyOf": forms}


def _tests() -> list[Schema]:
    task, definition = struct_schema(Task), definition_schema([Scope])
    own = {key: task["properties"][key] for key in ("id", "description", "expect", "alert")}
    nested = task | {"properties": own | {"definition": definition}, "required": ["definition"]}
    flat = task | {"properties": own | definition["properties"], "required": ["method"]}
    return [nested, flat]
