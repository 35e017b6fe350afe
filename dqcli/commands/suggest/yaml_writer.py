"""Writes YAML with comments, quoting names and values so that they read back as the same text."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from math import inf
from typing import Any

import yaml

from dqcli.config.variables import escaped
from dqcli.model.display import printable
from dqcli.model.values import text_of

_WIDTH = 100
# Anything else is quoted, so that no reader of YAML can take it for a number.
_PLAIN = re.compile(r"(?![.]?\d)[\w./][\w./+ -]*")


class Verbatim(str):
    """Text whose `${NAME}` is left as it is: a variable that is meant, or a mapping's key."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def text(self, text: str) -> yaml.Node:
        text = str(text) if isinstance(text, Verbatim) else escaped(text)
        style = None if _PLAIN.fullmatch(text) else "'" if text.isprintable() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def number(self, number: Decimal) -> yaml.Node:
        tag = "int" if number == int(number) else "float"
        return self.represent_scalar(f"tag:yaml.org,2002:{tag}", text_of(number))

    def mapping(self, mapping: dict[str, Any]) -> yaml.Node:
        return self.represent_dict({Verbatim(key): value for key, value in mapping.items()})


_Dumper.add_multi_representer(str, _Dumper.text)
_Dumper.add_representer(str, _Dumper.text)
_Dumper.add_representer(Decimal, _Dumper.number)
_Dumper.add_representer(dict, _Dumper.mapping)


def entries(mapping: Mapping[str, Any], indent: int = 0) -> Iterator[str]:
    """Yield a line for each key, with its value in flow style where that fits."""
    margin = " " * indent
    for key, value in mapping.items():
        start = f"{margin}{_inline(Verbatim(key))}:"
        line = f"{start} {_inline(value)}"
        if len(line) <= _WIDTH or not isinstance(value, dict | list):
            yield line
        elif isinstance(value, dict):
            yield start
            yield from entries(value, indent + 2)
        else:
            yield from (f"{start} [", *_wrapped(map(_inline, value), margin + "  "), f"{margin}]")


def item(mapping: Mapping[str, Any]) -> list[str]:
    """Return the lines of one item of a top-level list."""
    if len(line := f"  - {_inline(mapping)}") <= _WIDTH:
        return [line]
    first, *rest = entries(mapping, len("  - "))
    return [f"  - {first.lstrip()}", *rest]


def comment(text: str, indent: int = 0) -> list[str]:
    margin = " " * indent + "# "
    return textwrap.wrap(printable(text), _WIDTH, initial_indent=margin, subsequent_indent=margin)


def document(paragraphs: Iterable[list[str]]) -> str:
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def _wrapped(values: Iterable[str], margin: str) -> list[str]:
    lines = [margin]
    for value in values:
        if lines[-1] != margin and len(lines[-1]) + len(value) >= _WIDTH:
            lines.append(margin)
        lines[-1] += f"{value}, "
    return [line.rstrip() for line in lines]


def _inline(value: Any) -> str:
    text = yaml.dump(
        [value],
        Dumper=_Dumper,
        default_flow_style=True,
        allow_unicode=True,
        sort_keys=False,
        width=inf,
    )
    # Unprintable characters are in double quotes by now, where YAML reads these escapes.
    return printable(text.strip()[1:-1])
