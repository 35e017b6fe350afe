"""Reads nodes into the types that a struct's hints ask for."""

import operator
from collections.abc import Callable, Collection
from datetime import date
from decimal import Decimal
from typing import Any, Literal, TypeVar, get_args, get_origin

from msgspec import Struct

from dqcli.config.type_hints import Hint, has_keys, hint_of, keys_of
from dqcli.config.variables import Variables
from dqcli.config.yaml_nodes import Node
from dqcli.model.errors import suggestion
from dqcli.model.values import parse_number, parse_time
from dqcli.model.yaml_keys import InvalidKey
from dqcli.sql.lexer import validate_fragment

S = TypeVar("S", bound=Struct)

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_LIMITS = {
    "ge": (operator.ge, "at least"),
    "gt": (operator.gt, "above"),
    "le": (operator.le, "at most"),
    "lt": (operator.lt, "below"),
}


def _boolean(text: str) -> bool:
    if text.lower() not in _BOOLEANS:
        raise ValueError(f"'{text}' is neither true nor false.")
    return _BOOLEANS[text.lower()]


def _integer(text: str) -> int:
    if not isinstance(number := parse_number(text), int):
        raise ValueError(f"'{text}' is not a whole number.")
    return number


_PARSERS: dict[Any, Callable[[str], Any]] = {
    str: str,
    Any: str,
    bool: _boolean,
    int: _integer,
    float: lambda text: float(str(parse_number(text))),
    Decimal: parse_number,
    date: parse_time,
}


def check_keys(node: Node, known: Collection[str], what: str) -> None:
    """Raise for a key that is not known, and suggest the nearest one."""
    for key, value in node.mapping(what).items():
        if key not in known:
            # What follows a colon was meant as the value, which may be a secret.
            name, colon, _ = key.partition(":")
            remedy = " Put a space after the colon." if colon else suggestion(key, known)
            raise value.mistake(f"{what} has no key '{name}{colon and ':...'}'.{remedy}")


class NodeReader:
    """Converts nodes to typed values, filling in variables. `what` names a value in errors.

    A tuple takes one value or a list. A `Node` is passed through, to be read later. `Any` gives
    nested lists, dicts and text. A class with a `parse` method is written as text.
    """

    def __init__(self, variables: Variables) -> None:
        self.variables = variables

    def struct(self, node: Node, struct: type[S], what: str) -> S:
        """Read a mapping into a struct. An unknown key is an error."""
        check_keys(node, keys_of(struct), what)
        return self.part(node, struct, what)

    def part(self, node: Node, struct: type[S], what: str) -> S:
        """Read a mapping into a struct, ignoring the keys that the struct lacks."""
        values = {}
        for name, key in keys_of(struct).items():
            if (found := node.get(name)) is not None:
                values[key.attribute] = self.read_as(found, key.hint, f"'{name}'")
            elif key.is_required:
                raise node.mistake(f"{what} needs the key '{name}'. {key.hint.description}".strip())
        return build_at(node, lambda: struct(**values))

    def read(self, node: Node, annotation: Any, what: str) -> Any:
        return self.read_as(node, hint_of(annotation), what)

    def text(self, node: Node, what: str) -> str:
        """Read a string. This is much faster than `read`, which matters on long lists."""
        if isinstance(node.value, str):
            return self.variables.fill(node.value, node, None)
        return str(self.read(node, str, what))

    def read_as(self, node: Node, hint: Hint, what: str) -> Any:
        """Read a node as whichever of the hint's types fits its shape."""
        if hint.choices == (Node,):
            return node
        if node.value is None:
            return None
        shapes = {_shape(choice): choice for choice in hint.choices}
        if Any in hint.choices:
            shapes |= {list: tuple[Any, ...], dict: dict[str, Any]}
        # Any other value may stand for a list of one.
        shape = type(node.value) if type(node.value) in shapes else list
        if shape not in shapes:
            single = "a single value. Put text that starts with [ or { in quotes"
            wanted = "a mapping of keys to values" if dict in shapes else single
            raise node.mistake(f"{what} must be {wanted}.")
        if shape is str:
            return self._scalar(node, hint, what)
        if has_keys(shapes[shape]):
            return self.struct(node, shapes[shape], what)
        if shape is dict:
            inner = hint_of(get_args(shapes[shape])[1])
            entries = node.mapping(what).items()
            return {
                key: self.read_as(value, inner, f"'{key}'")
                for key, value in entries
                if value.value is not None or inner.is_optional
            }
        inner = hint_of(get_args(shapes[shape])[0])
        items = [item for item in node.items() if item.value is not None or inner.is_optional]
        return tuple(self.read_as(item, inner, what) for item in items)

    def _scalar(self, node: Node, hint: Hint, what: str) -> Any:
        language = hint.language
        text = self.variables.fill(str(node.value), node, language)
        if language == "URL":
            self.variables.secrets.add_from_url(text)
        problems = []
        for choice in (choice for choice in hint.choices if _shape(choice) is str):
            try:
                value = _parse(validate_fragment(text) if language == "SQL" else text, choice)
            except ValueError as problem:
                problems.append(str(problem))
                continue
            for name, limit in hint.limits.items():
                holds, words = _LIMITS[name]
                if not holds(value, limit):
                    raise node.mistake(f"{what} must be {words} {limit}.")
            return value
        raise node.mistake(self.variables.secrets.hide(f"{what}: {' '.join(problems)}"))


def build_at(node: Node, build: Callable[[], S]) -> S:
    """Build a struct, and report an `InvalidKey` on that key's line."""
    try:
        return build()
    except InvalidKey as problem:
        raise (node.get(problem.key) or node).mistake(str(problem)) from None


def _shape(choice: Any) -> type:
    """Return how YAML writes a type: as a list, a dict or a str."""
    if get_origin(choice) is tuple:
        return list
    return dict if get_origin(choice) is dict or has_keys(choice) else str


def _parse(text: str, choice: Any) -> Any:
    if get_origin(choice) is not Literal:
        return (_PARSERS.get(choice) or choice.parse)(text)
    if (word := text.lower()) not in get_args(choice):
        raise ValueError(f"'{text}' is not known.{suggestion(text, get_args(choice))}")
    return word
