"""Opens, updates and closes a recipient's incidents, and so decides what it is told."""

import re
from collections import defaultdict
from collections.abc import Sequence

from dqcli.alerts.events import Event
from dqcli.model.expectations import Level
from dqcli.model.results import Status
from dqcli.model.values import current_time
from dqcli.store.outbox import Incident, Outbox
from dqcli.store.tables import key_of


def incident_key(channel_key: str, event: Event) -> str:
    """The key of the event's incident, in the store and on incident services."""
    return key_of(channel_key, event.subject, event.batch, event.scope)


def update_incidents(
    outbox: Outbox, channel_key: str, level: Level, events: Sequence[Event]
) -> None:
    """Apply a command's events to the incidents of one channel."""
    still_open = defaultdict(list)
    for incident in outbox.open_incidents():
        still_open[incident.subject_key].append(incident)

    def key_for(event: Event) -> str:
        own = (each.incident_key for each in still_open[event.subject] if _is_about(event, each))
        return next(own, incident_key(channel_key, event))

    alerting = {key_for(event): event for event in events if event.level == level}
    known = outbox.find(alerting)
    for key, event in alerting.items():
        outbox.save(_updated(known.get(key), key, event))
    for event in events:
        if event.level is None or (event.level, level) == ("warning", "error"):
            for incident in still_open[event.subject]:
                if incident.is_open and _closes(event, incident):
                    incident.is_open, incident.unsent_recovery = False, event.recovery_line
                    outbox.save(incident)


def _updated(incident: Incident | None, key: str, event: Event) -> Incident:
    """The incident after a warning, a failure or an error, with an alert if that is news."""
    # A wrong --now in the future must not keep the incident open until then.
    measured_at = min(event.measured_at, current_time())
    if incident is not None and not incident.is_open:
        if incident.results_key == event.results:
            # The same old results were compared again.
            return incident
        incident = None
    if incident is None:
        return Incident(
            incident_key=key,
            subject_key=event.subject,
            batch=event.batch,
            scope_key=event.scope,
            findings=event.findings,
            results_key=event.results,
            measured_at=measured_at,
            alerted_at=event.seen_at,
            unsent_alert=event.line,
        )
    # An incident from format 1 of the store knows only its text.
    is_known = event.findings <= incident.findings or key_of(event.line) in incident.findings
    is_reminder_due = event.batch is None and event.seen_at.date() != incident.alerted_at.date()
    if not is_known or is_reminder_due:
        incident.unsent_alert, incident.alerted_at = event.line, event.seen_at
    # What could not be measured has not gone away.
    kept = incident.findings if event.status is Status.ERROR else frozenset()
    incident.findings = event.findings | kept
    incident.scope_key, incident.results_key = event.scope, event.results
    incident.measured_at = max(incident.measured_at, measured_at)
    return incident


def _is_about(event: Event, incident: Incident) -> bool:
    """Whether the event has the incident's batch, and its variables the same values.

    Other variables altogether mean that the file was edited, and so are no other incident.
    """
    scope = incident.scope_key or event.scope
    is_edited = scope.partition(":")[0] != event.scope.partition(":")[0]
    return event.batch == incident.batch and (scope == event.scope or is_edited)


def _closes(event: Event, incident: Incident) -> bool:
    """Whether a pass shows that the incident's data is good now.

    That takes a pass of its own batch, or a later pass of a later batch with the same variables.
    """
    is_newer = event.measured_at >= incident.measured_at
    if _is_about(event, incident):
        return is_newer or event.batch is not None
    is_same_scope = incident.scope_key in (None, event.scope)
    return is_newer and is_same_scope and is_later_batch(event.batch, incident.batch)


def is_later_batch(batch: str | None, other: str | None) -> bool:
    """Whether the names alone put `batch` after `other`.

    They must differ only in their numbers: a single one, or several that start with a year.
    """
    if batch is None or other is None:
        return False
    ours, theirs = (re.split(r"([0-9]{1,30})", name) for name in (batch, other))
    if ours[::2] != theirs[::2] or len(ours) == 1 or (len(ours) > 3 and len(ours[1]) < 4):
        return False
    return [*map(int, ours[1::2])] > [*map(int, theirs[1::2])]
