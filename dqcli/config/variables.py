"""`${NAME}` and `${NAME:-fallback}` in values."""

import os
import re
from collections.abc import Mapping
from urllib.parse import quote

from dqcli.config.yaml_nodes import Node
from dqcli.model.errors import SpecError
from dqcli.model.fragments import tokens
from dqcli.model.secrets import Secrets, is_secret_name

_VARIABLE = re.compile(r"\$(\$)?\{([A-Za-z_]\w*)(?::-([^{}]*))?\}")
_USER_AND_PASSWORD = re.compile(r"://[^/?]*@")
_OPEN_PARAMETER = re.compile(r"[?&](\w+)=$")
_LONGEST_URL = 10_000
_OWN = ("batch", "tag")


class UnsetVariable(SpecError):
    pass


class Variables:
    """Values from `given`, or else the environment. `keeps_unset` leaves unknown names as typed."""

    def __init__(
        self,
        given: Mapping[str, str | None] | None = None,
        secrets: Secrets | None = None,
        *,
        keeps_unset: bool = False,
    ) -> None:
        self._given = dict(given or {})
        self.secrets = secrets or Secrets()
        self._keeps_unset = keeps_unset

    def having(self, *, keeps_unset: bool = False, **more: str | None) -> "Variables":
        return Variables(self._given | more, self.secrets, keeps_unset=keeps_unset)

    def having_own(self, *, batch: str | None, tag: str | None) -> "Variables":
        """With the command's `${batch}` and `${tag}`, where it has them."""
        own = {name: value for name, value in (("batch", batch), ("tag", tag)) if value is not None}
        return Variables(self._given | own, self.secrets)

    def fill(self, text: str, node: Node, language: str | None = None) -> str:
        """The text with its variables replaced once, each escaped for the place it stands in."""
        if language == "URL" and len(text) > _LONGEST_URL:
            raise node.mistake(f"This URL has over {_LONGEST_URL:,} characters.")
        if "${" not in text:
            return text
        quotes = _quotes(text) if language == "SQL" else {}

        def replacement(found: re.Match[str]) -> str:
            if found[1]:
                return found[0][1:]
            value = self._value(found[2], found[3], node)
            if value is None:
                return found[0]
            if language == "URL":
                return quote(os.fsencode(value), safe="") if _is_credential(text, found) else value
            if not (mark := quotes.get(found.start())):
                return value
            # Some engines would take it for an escape, and the rest of the value for SQL.
            if f"\\{mark}" in value + mark:
                raise node.mistake(f"${{{found[2]}}} has a backslash before a quote. Leave it out.")
            return value.replace(mark, mark * 2)

        return _VARIABLE.sub(replacement, text)

    def _value(self, name: str, fallback: str | None, node: Node) -> str | None:
        value = self._given.get(name, None if name in _OWN else os.environ.get(name))
        if not value and fallback is not None:
            value = fallback
        if value is None and not self._keeps_unset:
            remedy = (
                f"--{name}" if name in _OWN else f"--var {name}=VALUE, or set it in the environment"
            )
            raise UnsetVariable(f"${{{name}}} is not set. Pass {remedy}.", node.position)
        if value and is_secret_name(name):
            self.secrets.add(value)
        return value


def _is_credential(url: str, variable: re.Match[str]) -> bool:
    """Whether it stands as the user, as the password, or in a parameter such as `password=`."""
    login = _USER_AND_PASSWORD.search(url)
    if login and variable.end() < login.end():
        return True
    parameter = _OPEN_PARAMETER.search(url[: variable.start()])
    return parameter is not None and is_secret_name(parameter[1])


def variables_in(text: str) -> list[str]:
    """Return the variables in a text, as they are written."""
    return [found[0] for found in _VARIABLE.finditer(text) if not found[1]]


def escaped(text: str) -> str:
    """The value that reads back as this text."""
    return _VARIABLE.sub(lambda found: f"${found[0]}", text)


def _quotes(sql: str) -> dict[int, str]:
    """For each place where a variable starts inside quotes, their mark."""
    marks, start = dict[int, str](), 0
    for kind, text in tokens(sql):
        if kind in ("string", "name") and text[-1] != "$":
            marks |= {start + found.start(): text[-1] for found in _VARIABLE.finditer(text)}
        start += len(text)
    return marks
