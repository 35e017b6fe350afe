"""Substitutes `${NAME}` and `${NAME:-fallback}` in YAML values."""

import os
import re
from collections.abc import Mapping
from urllib.parse import quote

from dqcli.config.yaml_nodes import Node
from dqcli.model.errors import SpecError
from dqcli.model.secrets import Secrets, is_secret_name
from dqcli.sql.lexer import tokens

_VARIABLE = re.compile(r"\$(\$)?\{([A-Za-z_]\w*)(?::-([^{}]*))?\}")
_USER_AND_PASSWORD = re.compile(r"://[^/?]*@")
_OPEN_PARAMETER = re.compile(r"[?&](\w+)=$")
_CONNECTION = re.compile(r"(?i)://|(password|pwd)=")
_MAX_URL_LENGTH = 10_000
_SET_BY_OPTION = ("batch", "tag")


class UnsetVariable(SpecError):
    """A variable with no value and no fallback."""


class Variables:
    """The variables' values: those `given`, then the environment's.

    With `keeps_unset`, an unknown variable stays as typed and is no error.
    """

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
        """Return a copy with more variables."""
        return Variables(self._given | more, self.secrets, keeps_unset=keeps_unset)

    def with_batch_and_tag(self, *, batch: str | None, tag: str | None) -> "Variables":
        """Return a copy with the command's `${batch}` and `${tag}`, where it has them."""
        own = {name: value for name, value in (("batch", batch), ("tag", tag)) if value is not None}
        return Variables(self._given | own, self.secrets)

    def fill(self, text: str, node: Node, language: str | None = None) -> str:
        """Substitute the variables once. In SQL or a URL, each is escaped for its place."""
        if language == "URL" and len(text) > _MAX_URL_LENGTH:
            raise node.mistake(f"This URL has over {_MAX_URL_LENGTH:,} characters.")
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
        value = self._given.get(name, None if name in _SET_BY_OPTION else os.environ.get(name))
        if not value and fallback is not None:
            value = fallback
        if value is None and not self._keeps_unset:
            remedy = (
                f"--{name}"
                if name in _SET_BY_OPTION
                else f"--var {name}=VALUE, or set it in the environment"
            )
            raise UnsetVariable(f"${{{name}}} is not set. Pass {remedy}.", node.position)
        # The shell's own $PWD is a folder, as $SECRETS_DIR would be.
        if value and is_secret_name(name) and not (value[0] == "/" and os.path.isdir(value)):  # noqa: PTH112
            self.secrets.add(value)
        if value and _CONNECTION.search(value):
            self.secrets.add_from_url(value)
        return value


def _is_credential(url: str, variable: re.Match[str]) -> bool:
    """Whether a variable is the URL's user, its password or a secret parameter."""
    login = _USER_AND_PASSWORD.search(url)
    if login and variable.end() < login.end():
        return True
    parameter = _OPEN_PARAMETER.search(url[: variable.start()])
    return parameter is not None and is_secret_name(parameter[1])


def variables_in(text: str) -> list[str]:
    """Return the variables in a text, as they are written."""
    return [found[0] for found in _VARIABLE.finditer(text) if not found[1]]


def escaped(text: str) -> str:
    """Escape text so that `fill` gives it back unchanged."""
    return _VARIABLE.sub(lambda found: f"${found[0]}", text)


def _quotes(sql: str) -> dict[int, str]:
    """Map the offset of each variable inside SQL quotes to the quote character."""
    marks, start = dict[int, str](), 0
    for kind, text in tokens(sql):
        if kind in ("string", "name") and text[-1] != "$":
            marks |= {start + found.start(): text[-1] for found in _VARIABLE.finditer(text)}
        start += len(text)
    return marks
