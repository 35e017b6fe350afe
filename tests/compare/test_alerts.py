"""Alerts, delivered to a real web server and a real mail server."""

import email
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller

LEVELS = "expect: {count: equal}, alerts: [{threshold: 0, alert: warning}, {threshold: 5}]"
NOW = ("--now", "2026-03-01T10:00:00Z")


class Inbox(ThreadingHTTPServer):
    """Takes Apprise's JSON at any path, but for those that are `down`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.received, self.down = [], set()

    def notify(self, **paths):
        base = f"json://user:s3cr3t-token@127.0.0.1:{self.server_port}"
        return f"notify: {json.dumps({level: [f'{base}/{p}' for p in own] for level, own in paths.items()})}"

    def take(self):
        received, self.received = self.received, []
        return received


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_down = self.path[1:] in self.server.down
        if not is_down:
            self.server.received.append((self.path[1:], sent["title"], sent["message"]))
        self.send_response(500 if is_down else 200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def inbox():
    with Inbox() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def watched(folder, inbox):
    """Run a test that warns at one NULL and fails at two, and give what was received."""
    bounds = "expect: {nulls: [{at_most: 0, alert: warning}, {at_most: 1}]}"
    folder.tasks(
        inbox.notify(warning=["chat"], error=["pager", "chat"]),
        A=f"table: t.csv, column: v, method: complete | {bounds}, execution: {{frequency: daily}}",
    )

    def run(nulls, *arguments, exit=None):
        folder.write("t.csv", "id,v\n1,1\n" + "1,\n" * nulls)
        assert "s3cr3t" not in folder.dq("run", *NOW, *arguments, exit=exit).text
        return [(path, title) for path, title, _ in inbox.take()]

    return run


def test_each_level_has_its_recipients_and_a_recovery_is_announced(watched):
    assert watched(0) == []
    assert watched(1) == [("chat", "dq run: 1 warning")]
    assert watched(2) == [("pager", "dq run: 1 error"), ("chat", "dq run: 1 error")]
    assert ("pager", "dq run: 1 recovered") in watched(0)
    assert watched(0) == []


def test_the_same_findings_are_sent_once_but_a_relapse_or_a_new_day_is_news(watched):
    assert len(watched(1)) == 1
    assert watched(1) == []
    assert watched(0) == [("chat", "dq run: 1 recovered")]
    assert len(watched(1)) == 1
    assert len(watched(1, "--now", "2026-03-02")) == 1


def test_an_undelivered_alert_exits_3_and_goes_to_just_that_recipient_next_time(
    watched, inbox, folder
):
    inbox.down = {"pager"}
    assert watched(2, exit=3) == [("chat", "dq run: 1 error")]
    inbox.down = set()
    assert watched(2, exit=1) == [("pager", "dq run: 1 error")]
    assert not any(b"s3cr3t" in path.read_bytes() for path in folder.path.glob(".dq/*"))


def test_an_undelivered_warning_outlives_its_test_being_skipped(watched, inbox):
    inbox.down = {"chat"}
    assert watched(1, "--due", exit=3) == []
    inbox.down = set()
    assert watched(1, "--due", exit=0) == [("chat", "dq run: 1 warning")]


def test_a_value_that_moves_makes_no_new_alert(folder, inbox):
    folder.tasks(
        inbox.notify(error=["chat"]), A="table: t.csv, column: v, method: amount | expect: {sum: 1}"
    )
    for cell in ("3e-1", "3.0000000000000004e-1", "4e-1"):
        folder.write("t.csv", f"v\n{cell}\n")
        folder.dq("run", *NOW, exit=1)
    assert len(inbox.take()) == 1


def test_a_dry_run_tells_no_one(watched):
    assert watched(2, "--dry-run") == []


def test_a_broken_store_is_itself_an_alert(watched):
    assert ("pager", "dq run: 2 errors") in watched(2, "--store", "t.csv", exit=3)


def test_many_findings_make_one_short_message_that_calls_no_room(folder, inbox):
    folder.write("t.csv", "who,pin\n@everyone,917001\n")
    rules = {f"R{n:02}": "table: t.csv, method: rule, holds: 'false', by: [who]" for n in range(40)}
    masked = "table: t.csv, column: pin, method: amount, mask: true | expect: {max: 1}"
    folder.tasks(inbox.notify(warning=["chat"]), M=masked, **rules)
    folder.dq("run", exit=1)
    ((_, title, body),) = inbox.take()
    assert title == "dq run: 41 errors"
    assert body.splitlines()[0] == "M: max is ***, expected 1"
    assert body.splitlines()[-1] == "... and 26 more."
    assert "@everyone" not in body


def test_compare_alerts_once_for_each_batch_and_announces_recovery(pipeline, inbox):
    pipeline.declare(LEVELS, head=inbox.notify(warning=["chat"]))
    pipeline.run([1] * 100, [1] * 99, "--batch", "d1")
    for _ in range(2):
        pipeline.compare(exit=0)
    broke = "A: count went from 100 to 99 (1% off), expected equal (batch d1)"
    assert inbox.take() == [("chat", "dq compare raw refined: 1 warning", broke)]
    pipeline.run([1], [1], "--batch", "d2")
    for batch in ("d2", "d1", "d2"):
        pipeline.compare("--batch", batch, exit=0)
    assert [message for *_, message in inbox.take()] == [
        "A [raw to refined] recovered: it passes again (batch d2)."
    ]


def test_compares_at_once_send_one_message(pipeline, inbox, folder):
    pipeline.declare(LEVELS, head=inbox.notify(warning=["chat"]))
    pipeline.run([1] * 100, [1] * 99)
    processes = [folder.start("compare", "raw", "refined") for _ in range(4)]
    assert [process.communicate(timeout=300)[1] for process in processes] == [""] * 4
    assert len(inbox.take()) == 1


def test_compare_cannot_alert_without_the_recorded_file(pipeline, inbox, folder):
    pipeline.declare(LEVELS, head=inbox.notify(warning=["chat"]))
    pipeline.run([1] * 100, [1] * 99)
    (folder.path / "tasks.yaml").rename("moved.yaml")
    assert "--tasks" in folder.dq("compare", "raw", "refined", exit=3).err
    pipeline.compare("--tasks", "moved.yaml", exit=0)
    assert len(inbox.take()) == 1


def test_mail(pipeline):
    letters = []

    class Postbox:
        async def handle_DATA(self, server, session, envelope):
            letters.append((envelope.rcpt_tos, email.message_from_bytes(envelope.content)))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = Controller(Postbox(), hostname="127.0.0.1", port=port, ready_timeout=60)
    server.start()
    try:
        url = f"mailto://127.0.0.1:{port}?from=dq@example.com&to=data@example.com&format=text"
        pipeline.declare(LEVELS, head=f"notify: {{error: '{url}'}}")
        pipeline.run([1, 2], [1])
        pipeline.compare(exit=1)
    finally:
        server.stop()
    ((recipients, letter),) = letters
    assert (recipients, letter["Subject"]) == (
        ["data@example.com"],
        "dq compare raw refined: 1 error",
    )
    assert b"count went from 2 to 1" in letter.get_payload(decode=True)


@pytest.mark.parametrize("command", [["run"], ["compare", "raw", "refined"]])
def test_a_pattern_whose_table_came_back_recovers_and_can_relapse(pipeline, folder, inbox, command):
    star = "column: '*'"
    pipeline.declare(method="complete", raw=star, refined=star, head=inbox.notify(error=["pager"]))

    def heard():
        folder.dq("run", *NOW, exit=None)
        folder.dq("compare", "raw", "refined", *NOW, exit=None)
        return [title for _, title, _ in inbox.take() if title.startswith(f"dq {command[0]}")]

    assert "error" in heard()[0]
    pipeline.fill([1], [1])
    assert heard()[0].endswith("recovered")
    for name in ("raw.csv", "refined.csv"):
        (folder.path / name).unlink()
    assert "error" in heard()[0]


def test_recipients_that_were_added_after_the_run_are_told(pipeline, inbox):
    pipeline.declare()
    pipeline.run([1, 2], [1])
    pipeline.declare(head=inbox.notify(error=["pager"]))
    pipeline.compare(exit=1)
    assert len(inbox.take()) == 1


def test_a_value_makes_no_link_or_markup(folder, inbox):
    folder.write("t.csv", "k\n[pay](http://a.example)\n<http://a.example|pay>\n<b>x\n")
    folder.tasks(
        inbox.notify(error=["e"]), A="table: t.csv, method: size, by: k | expect: {count: 0}"
    )
    folder.dq("run", exit=1)
    ((_, _, message),) = inbox.take()
    assert message.count("pay") == 2
    assert not [mark for mark in ("](", "<h", "<b") if mark in message]
