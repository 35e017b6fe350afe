"""Reads a source's `connect_args` into the values that a driver expects."""

import json
import os
import re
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
        if isinstance(node.value, dict):
            return {name: read(value, name) for name, value in node.value.items()}
        if isinstance(node.value, list):
            return [read(item, key) for item in node.value]
        if node.value is None:
            return None
        text = variables.fill(node.value, node)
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

    return {name: read(value, name) for name, value in given.items()}


def without_secrets(node: Node, key: str = "") -> Any:
    """Return the value as a draft may show it: as typed, with a variable for each secret."""
    if isinstance(node.value, dict):
        return {name: without_secrets(value, name) for name, value in node.value.items()}
    if isinstance(node.value, list):
        return [without_secrets(item, key) for item in node.value]
    if node.value is None:
        return None
    if not node.is_quoted and node.value.lower() in ("true", "false"):
        return node.value.lower() == "true"
    if is_secret_argument(key):
        own = _VARIABLE.fullmatch(node.value)
        return "${" + (own[1] if own else re.sub(r"\W", "_", f"DQ_{key.upper()}")) + "}"
    if not node.is_quoted and _NUMBER.fullmatch(node.value):
        return json.loads(node.value)
    return with_secrets_as_variables(node.value)
