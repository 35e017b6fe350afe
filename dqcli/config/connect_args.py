"""Reads a source's `connect_args` into the values that a driver expects."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dqcli.config.variables import Variables
from dqcli.config.yaml_nodes import Node
from dqcli.model.secrets import is_secret_argument, with_secrets_as_variables

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]{1,17})?")
# Arguments that stay text though they are all digits.
_NAMES = re.compile(r"(?i)(user|name|database|db|schema|catalog|role|warehouse|account|host|id)$")
_FILES = re.compile(r"(?i)(file|path|cert|key|ca|crl|verify)$")
_VARIABLE = re.compile(r"\$\{(\w+)(:-[^{}]*)?\}")
_LONG_LINE = 16


def read_connect_args(given: dict[str, Node], variables: Variables, folder: Path) -> dict[str, Any]:
    """Return the arguments with their variables filled in, and note the secrets among them."""

    def read(node: Node, key: str) -> Any:
        text = variables.fill(str(node.value), node)
        # In a flow mapping a variable must be quoted, whatever its type.
        is_text = node.is_quoted and text == node.value
        if text.lower() in ("true", "false") and not is_text:
            return text.lower() == "true"
        if _FILES.search(key) and os.path.isfile(folder / text):  # noqa: PTH113
            return str(folder / text)
        variables.secrets.add_from_url(text)
        if is_secret_argument(key):
            # A driver may quote one line of a key, or a token without its "Bearer".
            for secret in (text, *(part for part in text.split() if len(part) >= _LONG_LINE)):
                variables.secrets.add(secret)
        elif _NUMBER.fullmatch(text) and not is_text and not _NAMES.search(key):
            return json.loads(text)
        return text

    return {name: _converted(value, name, read) for name, value in given.items()}


def without_secrets(node: Node, key: str = "") -> Any:
    """Return the value as a draft may show it: as typed, with a variable for each secret."""
    return _converted(node, key, _without_secret)


def _without_secret(node: Node, key: str) -> Any:
    text = str(node.value)
    if not node.is_quoted and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if is_secret_argument(key):
        own = _VARIABLE.fullmatch(text)
        return "${" + (own[1] if own else re.sub(r"\W", "_", f"DQ_{key.upper()}")) + "}"
    if not node.is_quoted and _NUMBER.fullmatch(text):
        return json.loads(text)
    return with_secrets_as_variables(text)


def _converted(node: Node, key: str, convert: Callable[[Node, str], Any]) -> Any:
    """Return plain dicts and lists. `convert` gets each single value, and the key above it."""
    if isinstance(node.value, dict):
        return {name: _converted(value, name, convert) for name, value in node.value.items()}
    if isinstance(node.value, list):
        return [_converted(item, key, convert) for item in node.value]
    return None if node.value is None else convert(node, key)
