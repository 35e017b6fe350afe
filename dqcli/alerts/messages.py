"""One short message, and its delivery through Apprise."""

import re
from collections.abc import Sequence

from dqcli.model.results import Level
from dqcli.model.wording import plural, printable
from dqcli.store.outbox import Notice

_MOST_LINES = 15


def compose(command: str, level: Level, news: Sequence[Notice]) -> tuple[str, str]:
    """A title and a body."""
    ordered = sorted(news, key=lambda item: item.is_recovery)
    recovered = sum(item.is_recovery for item in news)
    counts = [plural(len(news) - recovered, level)] if recovered < len(news) else []
    counts += [f"{recovered:,} recovered"] if recovered else []
    lines = [_harmless(item.line) for item in ordered[:_MOST_LINES]]
    if len(news) > _MOST_LINES:
        lines.append(f"... and {len(news) - _MOST_LINES:,} more.")
    return printable(f"{command}: {', '.join(counts)}"), "\n".join(lines)


def _harmless(line: str) -> str:
    """A value such as `@everyone` or `<!channel>` must call no chat room, nor make a link."""
    return re.sub(r"(?<![\w.])@(?=\w)|<(?=[^\s=])|\](?=\()", "\\g<0>\u200b", printable(line))


def send(url: str, command: str, level: Level, news: Sequence[Notice]) -> str | None:
    """Why it could not be delivered, if so. Apprise's own words may hold the URL's secrets."""
    import apprise

    service = printable(url.partition("://")[0]) if "://" in url else "such"
    sender = apprise.Apprise()
    if not sender.add(url):
        return f"Apprise cannot use this {service}:// URL. Check it under 'notify'"
    kinds = {"warning": apprise.NotifyType.WARNING, "error": apprise.NotifyType.FAILURE}
    kind = apprise.NotifyType.SUCCESS if all(item.is_recovery for item in news) else kinds[level]
    title, body = compose(command, level, news)
    if sender.notify(body, title, notify_type=kind, body_format=apprise.NotifyFormat.TEXT):
        return None
    return f"the {service}:// service could not be reached, or refused it"
