"""Delivery through Apprise: a digest for chat and mail, and one event for each incident."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any
from urllib.parse import urlencode

import requests
from apprise import Apprise, NotifyFormat, NotifyType, OverflowMode
from apprise.conversion import convert_between
from apprise.plugins.jira import JIRA_API_LOOKUP
from apprise.plugins.opsgenie import OPSGENIE_API_LOOKUP

from dqcli.alerts.messages import Message, digest_message, incident_message
from dqcli.model.expectations import Level
from dqcli.store.outbox import Notice

# The URL arguments by which Apprise's plugins take an incident's deduplication key.
_KEY_ARGUMENTS = {"dedup", "entity_id", "external_id", "thirdparty"}
# Apprise closes these services' alerts only by ids in a cache of its own, so dq does it by alias.
_ALIAS_APIS: dict[str, Any] = {"opsgenie": OPSGENIE_API_LOOKUP, "jira": JIRA_API_LOOKUP}
# Here Apprise can only open an incident, so that a recovery would page someone.
_CANNOT_RESOLVE = ("betterstack", "spike", "xmatters")
# What Apprise puts around a title that it moves into the body.
_TITLE_MARKUP = {NotifyFormat.HTML: "<b></b><br />\r\n", NotifyFormat.MARKDOWN: "# \r\n"}
_TYPES = {"warning": NotifyType.WARNING, "error": NotifyType.FAILURE}


def send(url: str, command: str, level: Level, notices: Sequence[Notice]) -> Iterator[Notice]:
    """Send the notices, and yield each once it needs no more sending. Stop at the first failure."""
    plugin: Any = Apprise.instantiate(url)
    if plugin is None:
        return
    key_arguments = {"alias"} if _service(plugin) in _ALIAS_APIS else _KEY_ARGUMENTS
    if key_arguments := key_arguments & set(plugin.template_args):
        for notice in notices:
            if not _send_event(plugin, key_arguments, command, level, notice):
                return
            yield notice
        return
    told = [n for n in notices if not (n.is_recovery and _service(plugin) in _CANNOT_RESOLVE)]
    kind = NotifyType.SUCCESS if all(notice.is_recovery for notice in told) else _TYPES[level]
    fits = partial(_fits, plugin)
    if not told or _notify(plugin, digest_message(command, level, told, fits), kind):
        yield from notices


def _service(plugin: Any) -> str:
    return str(plugin.url(privacy=True)).partition("://")[0]


def _send_event(
    plugin: Any, key_arguments: set[str], command: str, level: Level, notice: Notice
) -> bool:
    """Trigger or resolve one incident."""
    key = f"dq-{notice.incident_key}"
    message = incident_message(command, notice, plugin.title_maxlen, partial(_fits, plugin))
    if notice.is_recovery and _service(plugin) in _ALIAS_APIS:
        return _close_by_alias(plugin, key, message.body)
    arguments = dict.fromkeys(key_arguments, key)
    if notice.is_recovery:
        # It turns a success into the service's own word for resolving.
        arguments["action"] = "map"
    url = plugin.url()
    url += ("&" if "?" in url else "?") + urlencode(arguments)
    return _notify(url, message, NotifyType.SUCCESS if notice.is_recovery else _TYPES[level])


def _close_by_alias(plugin: Any, alias: str, note: str) -> bool:
    try:
        response = requests.post(
            f"{_ALIAS_APIS[_service(plugin)][plugin.region_name]}/{alias}/close",
            params={"identifierType": "alias"},
            json={"source": "dq", "note": note},
            headers={"Authorization": f"GenieKey {plugin.apikey}"},
            verify=plugin.verify_certificate,
            timeout=plugin.request_timeout,
        )
    except requests.RequestException:
        return False
    # Someone may have closed it by hand.
    return response.ok or response.status_code == 404


def _notify(recipient: Any, message: Message, kind: NotifyType) -> bool:
    sender = Apprise(recipient)
    return bool(sender.notify(message.body, message.title, kind, body_format=NotifyFormat.TEXT))


def _fits(plugin: Any, message: Message) -> bool:
    """Whether the message is within the limits that Apprise knows for the service."""
    if plugin.overflow_mode in (OverflowMode.SPLIT, OverflowMode.ATTACH):
        return True
    text, format = message.body, plugin.resolve_format(NotifyFormat.TEXT)
    is_merged = bool(message.title) and plugin.title_maxlen <= 0
    if 0 < plugin.body_max_line_count < text.count("\n") + 1 + is_merged:
        return False
    markup = ""
    if is_merged or (message.title and plugin.overflow_amalgamate_title):
        text, markup = message.title + text, _TITLE_MARKUP.get(format, "\r\n")
    text = convert_between(NotifyFormat.TEXT, format, text)
    text = max(text, plugin.dialect_convert(text, format), key=len) + markup
    # Services that count characters mostly count UTF-16 units.
    size = len(text.encode()) if plugin.maxlen_in_bytes else len(text.encode("utf-16-le")) // 2
    room = plugin.body_maxlen - plugin.body_reserved - plugin.overflow_buffer
    return bool(plugin.body_maxlen <= 0 or size <= room)
