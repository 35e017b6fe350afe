"""A server that stops answering, and closes nothing."""

import socket
import threading
from contextlib import ExitStack, suppress

import pytest
import sqlalchemy as sa

from dqcli.io.sessions import pool
from dqcli.sql import timeouts
from dqcli.sql.connect import create_engine
from dqcli.sql.dialects import postgresql as postgresql_dialect
from dqcli.sql.dialects.base import KEEPALIVE_SECONDS
from dqcli.store import time_limit
from tests.servers import HOST


class Relay:
    """Passes bytes to and from a server, until it has seen the `last_words`."""

    def __init__(self, url, sockets):
        self.last_words = b""
        self._is_silent = False
        # The connections that were made after it fell silent.
        self.unanswered = 0
        self._port, self._sockets = url.port, sockets
        listener = sockets.enter_context(socket.create_server((HOST, 0)))
        address = url.set(port=listener.getsockname()[1], query={"connect_timeout": "2"})
        self.url = address.render_as_string(hide_password=False)
        _in_background(self._accept, listener)

    def _accept(self, listener):
        while True:
            client = self._sockets.enter_context(listener.accept()[0])
            self.unanswered += self._is_silent
            server = self._sockets.enter_context(socket.create_connection((HOST, self._port)))
            self._sockets.callback(_hang_up, server)
            _in_background(self._pass, client, server)
            _in_background(self._pass, server, client)

    def _pass(self, source, target):
        while data := source.recv(2**16):
            self._is_silent |= self.last_words in data
            if not self._is_silent:
                target.sendall(data)
        target.shutdown(socket.SHUT_WR)


def _hang_up(server):
    """Closing a socket that a thread is reading would leave its transaction, and locks, alive."""
    with suppress(OSError):
        server.shutdown(socket.SHUT_RDWR)


def _in_background(work, *arguments):
    def until_closed():
        with suppress(OSError):
            work(*arguments)

    threading.Thread(target=until_closed, daemon=True).start()


@pytest.fixture(params=["postgresql", "mariadb"])
def url(request):
    return sa.make_url(request.getfixturevalue(request.param))


@pytest.fixture
def relay(url, folder, monkeypatch):
    for module in (timeouts, time_limit, postgresql_dialect):
        monkeypatch.setattr(module, "CANCEL_SECONDS", 0.2)
    monkeypatch.setattr(pool, "CONNECT_SECONDS", 0.5)
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        connection.exec_driver_sql("CREATE TABLE IF NOT EXISTS hushed (x int)")
    with ExitStack() as sockets:
        relay = Relay(url, sockets)
        query = "table: hushed, method: sql, query: SELECT 4242"
        folder.tasks(f"sources: {{db: '{relay.url}'}}", Q=query)
        yield relay


def test_no_greeting_is_an_error_without_a_timeout(folder, relay):
    assert "Cannot connect" in folder.run(exit=3)["Q"]["error"]


@pytest.mark.parametrize("last_words", [b"READ ONLY", b"SELECT 4242"])
def test_the_timeout_needs_no_answer(folder, relay, last_words):
    relay.last_words = last_words
    error = folder.run("--timeout", "1s", exit=3)["Q"]["error"]
    assert "Cannot connect" in error or "timeout of 1s" in error


@pytest.mark.parametrize("last_words", [b"dq_format", b"INSERT INTO dq_metrics", b"COMMIT"])
@pytest.mark.parametrize("options", [["--timeout", "1s"], []])
def test_a_silent_store_is_waited_for_once_and_costs_no_verdict(
    folder, relay, url, last_words, options, monkeypatch
):
    folder.write("t.csv", "x\n1\n1\n")
    folder.tasks(A="table: t.csv, column: x, method: unique | execution: {frequency: daily}")
    folder.dq("run", "--store", url.render_as_string(hide_password=False), exit=1)
    if not options:
        monkeypatch.setattr(time_limit, "SILENCE_SECONDS", 1)
        monkeypatch.setattr(time_limit, "LOCK_WAIT_SECONDS", 1)
    # With its packet's type, as PyMySQL also says AUTOCOMMIT.
    is_ambiguous = last_words == b"COMMIT" and url.get_backend_name() == "mariadb"
    relay.last_words = b"\x03COMMIT" if is_ambiguous else last_words
    ended = folder.dq("run", "--due", "--html", "page.html", "--store", relay.url, *options, exit=3)
    assert "duplicates is 1" in ended.out
    assert "The run was not recorded" in ended.err
    assert "gave no answer" in ended.err
    assert relay.unanswered == 0


def test_a_store_gets_no_longer_than_the_timeout_to_greet(folder, relay, monkeypatch):
    urls = []
    monkeypatch.setattr(
        "dqcli.store.connection.create_engine",
        lambda url, **options: urls.append(url) or create_engine(url, **options),
    )
    folder.write("t.csv", "x\n1\n")
    folder.tasks(A="table: t.csv, method: size")
    ended = folder.dq("run", "--store", relay.url.partition("?")[0], "--timeout", "2s", exit=3)
    assert "PASS" in ended.out
    assert [url.query["connect_timeout"] for url in urls] == ["2"]


@pytest.mark.skipif(not hasattr(socket, "TCP_KEEPIDLE"), reason="Linux names this option")
def test_a_host_that_is_gone_is_missed_soon_and_a_slow_query_is_not_cut(url):
    url = url.set(query={"connect_timeout": "1"})
    with create_engine(url, read_only=True).connect() as connection:
        driver = connection.connection.driver_connection
        is_postgresql = url.get_backend_name() == "postgresql"
        descriptor = (driver if is_postgresql else driver._sock).fileno()
        with socket.socket(fileno=socket.dup(descriptor)) as line:
            assert line.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
            assert line.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE) == KEEPALIVE_SECONDS
        if not is_postgresql:
            assert connection.exec_driver_sql("SELECT sleep(1.2)").scalar() == 0
