"""What each kind of service is sent."""

import re

import pytest

PAGERDUTY = "pagerduty://routingkey@apikey"
UNIQUE = "table: t.csv, column: {}, method: unique"


def run(folder, rows, *arguments, exit=None):
    folder.write("t.csv", "a,b\n" + "\n".join(rows) + "\n")
    return folder.dq("run", *arguments, exit=exit)


@pytest.mark.parametrize(
    "url",
    [
        PAGERDUTY,
        f"{PAGERDUTY}?region=eu&action=trigger&dedup=mine",
        "opsgenie://apikey/#team",
        "opsgenie://apikey?region=eu&alias=mine",
        "jira://apikey",
        "splunk://route@apikey/mine",
    ],
)
def test_a_recovery_resolves_its_own_incident_and_opens_none(folder, services, url):
    folder.tasks(f"notify: {{error: '{url}'}}", A=UNIQUE.format("a"), B=UNIQUE.format("b"))
    run(folder, ["1,1", "1,1"], "--now", "2026-03-01", exit=1)
    run(folder, ["1,1", "1,1", "1,1"], "--now", "2026-03-02", exit=1)
    assert (len(services.requests), services.opened) == (4, 2)
    run(folder, ["1,1", "2,1"], "--now", "2026-03-02", exit=1)
    assert list(services.incidents.values()) == ["dq run: B: duplicates is 1, expected 0"]
    run(folder, ["1,1", "2,2"], "--now", "2026-03-02", exit=0)
    assert (services.incidents, services.opened) == ({}, 2)


@pytest.mark.parametrize(
    ("url", "resolved"),
    [
        ("goalerts://host/ab12cd34-ab12-4c5d-8e9f-0123456789ab", "close"),
        ("ilert://integrationkey", "RESOLVE"),
        ("incidentio://source/token", "resolved"),
        ("pagertree://int_abcdefghijk", "resolve"),
        ("signl4://secret?external_id=mine", "resolved"),
        ("squadcast://abcdef0123456789abcdef0123456789abcdef01", "resolve"),
    ],
)
def test_other_incident_services_get_one_key_for_both(folder, services, url, resolved):
    folder.tasks(f"notify: {{error: '{url}'}}", A=UNIQUE.format("a"))
    run(folder, ["1,1", "1,1"], exit=1)
    run(folder, ["1,1"], exit=0)
    trigger, recovery = services.requests
    (key,) = set(re.findall(r"dq-\w{32}", str(trigger)))
    assert key in recovery.values()
    assert resolved in recovery.values() and resolved not in trigger.values()


def test_a_service_that_cannot_resolve_hears_of_no_recovery(folder, services):
    folder.tasks(f"notify: {{error: 'spike://{'a' * 32}'}}", A=UNIQUE.format("a"))
    run(folder, ["1,1", "1,1"], exit=1)
    run(folder, ["1,1"], exit=0)
    assert len(services.requests) == 1


def test_events_that_were_refused_follow_in_order(folder, services):
    folder.tasks(f"notify: {{error: '{PAGERDUTY}'}}", A=UNIQUE.format("a"), B=UNIQUE.format("b"))
    services.accepts = 1
    assert "apikey" not in run(folder, ["1,1", "1,1"], exit=3).text
    services.accepts = 10
    run(folder, ["1,1"], exit=0)
    assert (len(services.requests), services.incidents, services.opened) == (4, {}, 2)


def many_long_failures(folder, url):
    rule = "table: t.csv, method: rule, holds: 'false', by: [a]"
    folder.tasks(f"notify: {{error: '{url}'}}", **{f"R{n:02}": rule for n in range(40)})
    run(folder, [f"<😀 & {n}{'_*' * 15},1" for n in range(30)], exit=1)


@pytest.mark.parametrize("url", [PAGERDUTY, "opsgenie://apikey"])
def test_the_largest_alerts_reach_an_incident_service(folder, services, url):
    many_long_failures(folder, url)
    assert services.opened == 40


@pytest.mark.parametrize(
    ("url", "field", "least"),
    [
        (f"discord://{'1' * 18}/{'t' * 64}", "content", 4),
        ("tgram://123456789:abcdefg_hijklmnop/100", "text", 4),
        (f"twilio://AC{'a' * 32}:{'b' * 32}@15005550006/15005550007", "Body", 1),
    ],
)
def test_a_long_message_is_cut_with_a_count_of_the_rest(folder, services, url, field, least):
    many_long_failures(folder, url)
    (sent,) = services.requests
    text = sent[field].replace("&nbsp;", " ")
    shown = len(set(re.findall(r"R\d\d", text)))
    assert least <= shown < 15
    assert text.rstrip().endswith(f"... and {40 - shown} more.")
    assert least == 1 or text.count("more)") == shown
