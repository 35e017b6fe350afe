"""The text of a message, cut to what its service takes."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

from dqcli.model.display import plural, printable, shortened
from dqcli.model.expectations import Level
from dqcli.store.outbox import Notice

_MOST_LINES = 15


class Message(NamedTuple):
    title: str
    body: str


Fits = Callable[[Message], bool]


def digest_message(command: str, level: Level, notices: Sequence[Notice], fits: Fits) -> Message:
    """One message for all the notices: as many whole lines as fit, and a count of the rest."""
    alerts = [notice.line for notice in notices if not notice.is_recovery]
    # One pass may close the incidents of several batches.
    recoveries = list(dict.fromkeys(notice.line for notice in notices if notice.is_recovery))
    counts = [plural(len(alerts), level)] if alerts else []
    counts += [f"{len(recoveries):,} recovered"] if recoveries else []
    title, total = printable(f"{command}: {', '.join(counts)}"), len(alerts) + len(recoveries)
    lines = [_without_markup(line) for line in [*alerts, *recoveries][:_MOST_LINES]]

    def message(shown: Sequence[str]) -> Message:
        rest = [f"... and {total - len(shown):,} more."] if total > len(shown) else []
        return Message(title, "\n".join([*shown, *rest]))

    for count in range(len(lines), 1, -1):
        if fits(found := message(lines[:count])):
            return found
    return _fitted(lines[0], lambda line: message([line]), fits)


def incident_message(command: str, notice: Notice, longest_title: int, fits: Fits) -> Message:
    """The message of one incident. Its title says what is wrong, since that is what pages."""
    line = _without_markup(f"{command}: {notice.line}")
    title = shortened(line, longest_title) if longest_title > 0 else ""
    return _fitted(line, lambda body: Message(title, body), fits)


def _fitted(line: str, message: Callable[[str], Message], fits: Fits) -> Message:
    """The message with as much of the line as fits."""
    lengths = range(len(line), 3, -1)
    place = bisect_left(lengths, True, key=lambda length: fits(message(shortened(line, length))))
    return message(shortened(line, max(4, len(line) - place)))


def _without_markup(line: str) -> str:
    """The line with mentions such as `@everyone`, tags and Markdown links broken up."""
    return re.sub(r"(?<![\w.])@(?=\w)|<(?=[^\s=])|\](?=\()", "\\g<0>\u200b", printable(line))
