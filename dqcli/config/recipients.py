"""Reads and checks the Apprise URLs under `notify`."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple, get_args

from dqcli.config.cache_dir import cache_folder
from dqcli.config.reader import NodeReader
from dqcli.config.variables import UnsetVariable
from dqcli.config.yaml_nodes import Node
from dqcli.model.errors import Position, SpecError, suggestion
from dqcli.model.expectations import Level
from dqcli.model.yaml_keys import Url

_MAY_BE_EMPTY = re.compile(r"(\$\{\w+:-\})?")


class BadRecipient(SpecError):
    """A recipient that Apprise cannot use."""


class Recipient(NamedTuple):
    """An Apprise URL and its line. The URL is empty where the file allows that."""

    url: str
    position: Position


Recipients = Mapping[Level, Sequence[Recipient]]


def read_recipients(notify: Node | None, reader: NodeReader) -> Recipients:
    """Read each level's recipients. An error never quotes the URL, which may hold a secret."""
    return {
        level: [
            _recipient(node, reader, level) for node in listed.items() if node.value is not None
        ]
        for level in get_args(Level)
        if notify and (listed := notify.get(level))
    }


def _recipient(node: Node, reader: NodeReader, level: str) -> Recipient:
    if url := reader.read(node, Url, f"'{level}'").strip():
        _check(url, node)
    elif not _MAY_BE_EMPTY.fullmatch(str(node.value).strip()):
        raise UnsetVariable(
            f"The recipient {node.value} is empty, so nobody would be alerted. "
            "Set the variable, or allow this by writing it like ${ALERT_URL:-}.",
            node.position,
        )
    return Recipient(url, node.position)


def _check(url: str, node: Node) -> None:
    """Have Apprise parse the URL. Successes are cached, since importing it is slow."""
    # A hashed password could be cracked, so only its punctuation, which parsing needs, is hashed.
    shape = re.sub(r"(?<=://)([^:/@]*:)(.*)@", _hide_password, url)
    folder = cache_folder("recipients")
    marker = folder and folder / sha256(os.fsencode(shape)).hexdigest()[:32]
    if marker and os.path.exists(marker):  # noqa: PTH110
        return
    if problem := _problem(url):
        raise BadRecipient(problem, node.position)
    if marker:
        with suppress(OSError):
            marker.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            marker.touch()


def _hide_password(login: re.Match[str]) -> str:
    return login[1] + re.sub(r"[^\W_]", "x", login[2]) + "@"


def _problem(url: str) -> str | None:
    """Say what is wrong with the URL, or return None."""
    scheme = re.match(r"([A-Za-z][A-Za-z0-9+]{0,24})://", url)
    if not scheme:
        return (
            "A recipient is no URL. Write it like mailtos://dq:${PASSWORD}@host?to=a@example.com."
        )
    from apprise import Apprise, NotificationManager

    if Apprise.instantiate(url) is not None:
        return None
    name, services = scheme[1].lower(), NotificationManager()
    if name in ("http", "https"):
        return "Apprise knows no service at this recipient. For a webhook, write jsons://host/path."
    if name not in services:
        near = suggestion(name, services.schemas(), most=0)
        remedy = near if "mean" in near else " See https://github.com/caronc/apprise."
        return f"Apprise has no service '{name}://'.{remedy}"
    service = services[name]
    if not service.enabled:
        return f"Apprise lacks a package that {name}:// needs. See {service.setup_url}."
    form = str(next(iter(service.templates), "")).replace("{schema}", name)
    return f"This {name}:// recipient is malformed. One form is {form}; see {service.setup_url}."
