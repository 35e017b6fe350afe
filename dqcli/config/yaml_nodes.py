"""Parses YAML into a tree of nodes, which keep each value's text as typed and its line."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from msgspec import Struct
from msgspec.structs import replace

from dqcli.config import yaml_typos
from dqcli.model.errors import Position, SpecError

MAX_LEVELS = 50
MAX_VALUES = 1_000_000
# A long text counts as several values.
_CHARACTERS_A_VALUE = 100

_NULLS = ("", "~", "null", "Null", "NULL")


class SizeLimits(NamedTuple):
    """Limits on a file's size, and on its number of values once aliases are expanded."""

    bytes: int = 5_000_000
    values: int = MAX_VALUES


_DEFAULT_LIMITS = SizeLimits()


class Node(Struct, frozen=True):
    """A YAML value. In a mapping, `position` is its key's. `is_default` is set by `defaults`."""

    value: "str | list[Node] | dict[str, Node] | None"
    position: Position
    is_default: bool = False
    is_quoted: bool = False

    def mistake(self, message: str) -> SpecError:
        """Make an error that points at this line."""
        return SpecError(message, self.position)

    def mapping(self, what: str) -> "dict[str, Node]":
        if self.value is None:
            return {}
        if not isinstance(self.value, dict):
            raise self.mistake(f"{what} must be a mapping of keys to values.")
        return self.value

    def get(self, key: str) -> "Node | None":
        """Return a key's value, or None if it is absent or empty."""
        found = self.value.get(key) if isinstance(self.value, dict) else None
        return None if found is None or found.value is None else found

    def items(self) -> "list[Node]":
        """Return a list's items. A single value counts as a list of one."""
        if isinstance(self.value, list):
            return self.value
        return [] if self.value is None else [self]

    def children(self) -> "Iterable[Node]":
        """Return a mapping's values or a list's items. A single value has none."""
        if isinstance(self.value, dict):
            return self.value.values()
        return self.value if isinstance(self.value, list) else ()

    def size(self) -> int:
        """Count the values in it, as the limit on a file's values does."""
        if isinstance(self.value, str):
            return 1 + len(self.value) // _CHARACTERS_A_VALUE
        return 1 + sum(map(Node.size, self.children()))

    def having(self, **keys: "Node") -> "Node":
        """Return a copy of this mapping with these keys set."""
        return replace(self, value={**self.mapping("This"), **keys})

    def over(self, under: "Node | None", *, as_default: bool = True) -> "Node":
        """Merge this value over another, recursing into mappings. This one wins."""
        if under is None or under.value is None:
            return self
        if self.value is None:
            return under._as_default() if as_default else under
        if not (isinstance(self.value, dict) and isinstance(under.value, dict)):
            return self
        absent = Node(None, self.position)
        merged = {
            key: self.value.get(key, absent).over(under.value.get(key), as_default=as_default)
            for key in {**under.value, **self.value}
        }
        return replace(self, value=merged)

    def _as_default(self) -> "Node":
        value = self.value
        if isinstance(value, dict):
            value = {key: node._as_default() for key, node in value.items()}
        return replace(self, value=value, is_default=True)


def read_yaml(path: Path, most: SizeLimits = _DEFAULT_LIMITS) -> Node:
    try:
        with path.open("rb") as file:
            content = file.read(most.bytes + 1)
    except OSError as error:
        raise SpecError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > most.bytes:
        raise SpecError(f"{path} is over {most.bytes // 10**6} MB. Split it into several files.")
    return parse_yaml(content, str(path), most.values)


def parse_yaml(content: bytes, name: str, most_values: int = MAX_VALUES) -> Node:
    # YAML tells UTF-8, -16 and -32 apart as JSON does.
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        position = Position(name, content.count(b"\n", 0, error.start) + 1)
        raise SpecError("This is not UTF-8. Save the file as UTF-8.", position) from None
    if found := yaml.reader.Reader.NON_PRINTABLE.search(text):
        position = Position(name, text.count("\n", 0, found.start()) + 1)
        raise SpecError(f"YAML cannot hold the character {found[0]!a}. Remove it.", position)
    try:
        return _Builder(yaml.parse(text, Loader=yaml.CBaseLoader), name, most_values).document()
    except yaml.MarkedYAMLError as error:
        raise yaml_typos.syntax_error(error, text, name) from None


class _Builder:
    """Builds nodes from parser events. PyYAML's own tree has no limits and drops repeated keys."""

    def __init__(self, events: Iterator[Any], name: str, most_values: int) -> None:
        self._events = events
        self._name = name
        self._most_values = most_values
        # Each anchor's node, with the number of values and of levels that an alias adds.
        self._anchors: dict[str, tuple[Node, int, int]] = {}
        self._values = 0
        self._deepest = 0

    def document(self) -> Node:
        found = Node(None, Position(self._name, 1))
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                node = self._node(next(self._events), 0)
                if found.value is not None and node.value is not None:
                    raise node.mistake("A second document starts here. Give it its own file.")
                found = found if node.value is None else node
        return found

    def _node(self, event: Any, depth: int) -> Node:
        position = Position(self._name, event.start_mark.line + 1)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), position, depth)
        values_before, deepest_before, self._deepest = self._values, self._deepest, depth
        self._grow(1, depth, position)
        if typo := yaml_typos.in_value(event):
            raise SpecError(typo, position)
        if isinstance(event, yaml.ScalarEvent):
            is_null = not event.style and not event.tag and event.value in _NULLS
            node = Node(None if is_null else event.value, position, is_quoted=bool(event.style))
            self._values += len(event.value) // _CHARACTERS_A_VALUE
        elif isinstance(event, yaml.SequenceStartEvent):
            node = Node([self._node(item, depth + 1) for item in self._inside()], position)
        else:
            node = Node(self._mapping(depth + 1), position)
        if event.anchor:
            self._anchors[event.anchor] = node, self._values - values_before, self._deepest - depth
        self._deepest = max(self._deepest, deepest_before)
        return node

    def _inside(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _alias(self, anchor: str, position: Position, depth: int) -> Node:
        if anchor not in self._anchors:
            # It is not named, since it may be a password that starts with a star.
            message = "No anchor of this name stands above. Put text that starts with * in quotes."
            raise SpecError(message, position)
        node, values, levels = self._anchors[anchor]
        self._grow(values, depth + levels, position)
        return node

    def _grow(self, values: int, depth: int, position: Position) -> None:
        self._values += values
        self._deepest = max(self._deepest, depth)
        if depth > MAX_LEVELS:
            raise SpecError(f"This is nested over {MAX_LEVELS} levels deep.", position)
        if self._values > self._most_values:
            message = f"With its aliases expanded, the file has over {self._most_values:,} values."
            raise SpecError(message, position)

    def _mapping(self, depth: int) -> dict[str, Node]:
        own: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for event in self._inside():
            key, value = self._node(event, depth), self._node(next(self._events), depth)
            name = event.value if isinstance(event, yaml.ScalarEvent) else key.value
            if not isinstance(name, str):
                raise key.mistake("A key must be a word. Put a value such as {name} in quotes.")
            if name == "<<" and not getattr(event, "style", None):
                for base in value.items():
                    for taken, node in base.mapping("What '<<' merges").items():
                        merged.setdefault(taken, node)
            elif name in own:
                first = own[name].position.line
                raise key.mistake(f"The key '{name}' is repeated from line {first}. Keep one.")
            else:
                own[name] = replace(value, position=key.position)
        return {**merged, **own}
