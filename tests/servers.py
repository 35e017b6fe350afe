"""Private database servers for the tests and the benchmarks, each on 127.0.0.1 in a temp folder."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa

HOST = "127.0.0.1"
PATIENCE_SECONDS = 180
UNPRIVILEGED_USER = "nobody"


class ServerUnavailable(Exception):
    """The server's programs are not installed."""


@contextmanager
def required(server):
    """A server for a test. Only outside CI may its absence be a skip."""
    try:
        with server as running:
            yield running
    except ServerUnavailable as reason:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(reason))


@contextmanager
def postgresql():
    """Start an empty PostgreSQL and yield its SQLAlchemy URL, whose user is a superuser."""
    programs = _postgresql_programs()
    port, password = free_port(), secrets.token_hex(12)
    with server_folder() as folder:
        (folder / "password").write_text(password)
        (folder / "password").chmod(0o644)
        _create_cluster(programs, folder)
        settings = [f"listen_addresses={HOST}", "unix_socket_directories=", "fsync=off"]
        server = [programs / "postgres", "-D", "data", "-p", str(port)]
        server += [f"--{setting}" for setting in settings]
        probe = [programs / "pg_isready", "-h", HOST, "-p", str(port), "-U", "dq", "-d", "postgres"]
        # SIGINT is PostgreSQL's fast shutdown: it does not wait for clients to leave.
        with serving(server, folder, lambda: _run(probe, folder).returncode == 0, signal.SIGINT):
            yield f"postgresql+psycopg://dq:{password}@{HOST}:{port}/postgres"


@contextmanager
def mariadb():
    """Start an empty MariaDB and yield the SQLAlchemy URL of a database, whose user may do all."""
    search = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"])
    install, server = (
        shutil.which(name, path=search) for name in ("mariadb-install-db", "mariadbd")
    )
    if not (install and server):
        raise ServerUnavailable(
            "MariaDB's server programs were not found. Install them (on Debian, "
            "`apt-get install mariadb-server-core mariadb-client-core`), or put them on PATH."
        )
    port, password = free_port(), secrets.token_hex(12)
    with server_folder() as folder:
        (folder / "init.sql").write_text(
            "CREATE DATABASE dq CHARACTER SET utf8mb4;\n"
            f"GRANT ALL ON *.* TO dq@'{HOST}' IDENTIFIED BY '{password}' WITH GRANT OPTION;\n"
        )
        (folder / "init.sql").chmod(0o644)
        # A starting server deletes the temporary tables in its folder, whoever made them.
        common = ["--no-defaults", f"--datadir={folder}/data", f"--tmpdir={folder}"]
        common += ["--innodb-log-file-size=16M"]
        _run([install, *common, "--skip-test-db"], folder).check_returncode()
        command = [server, *common, f"--bind-address={HOST}", f"--port={port}"]
        command += [f"--socket={folder}/socket", f"--init-file={folder}/init.sql"]
        command += ["--skip-name-resolve", "--innodb-flush-log-at-trx-commit=0", "--debug-no-sync"]
        log = folder / "server.log"
        with serving(command, folder, lambda: "ready for connections" in log.read_text()):
            yield f"mariadb+pymysql://dq:{password}@{HOST}:{port}/dq"


def new_database(server_url):
    """Create an empty database on a running server, and return its URL."""
    url, name = sa.make_url(server_url), f"own_{secrets.token_hex(4)}"
    server = sa.create_engine(url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")
    with server.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
    return url.set(database=name).render_as_string(hide_password=False)


def _postgresql_programs():
    folders = []
    if initdb := shutil.which("initdb"):
        folders.append(Path(initdb).resolve().parent)
    if pg_config := shutil.which("pg_config"):
        folders.append(Path(subprocess.check_output([pg_config, "--bindir"], text=True).strip()))
    folders += sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    for folder in folders:
        if all((folder / name).exists() for name in ("initdb", "postgres", "pg_isready")):
            return folder
    raise ServerUnavailable(
        "PostgreSQL's server programs were not found. Install them (on Debian, "
        "`apt-get install postgresql`), or put the folder that holds `initdb` on PATH."
    )


def _create_cluster(programs, folder):
    """Prefer a language's collation, under which code that forgets to ask for code points fails."""
    initdb = [programs / "initdb", "-D", "data", "--no-sync", "--encoding=UTF8"]
    initdb += ["--username=dq", "--pwfile=password", "--auth=scram-sha-256"]
    for collation in (
        ["--locale=C.UTF-8", "--locale-provider=icu", "--icu-locale=en-US"],
        ["--locale=en_US.UTF-8"],
        ["--locale=C"],
    ):
        done = _run(initdb + collation, folder)
        if done.returncode == 0:
            return
    raise RuntimeError(f"initdb failed:\n{done.stderr}")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


def _owner():
    """Who a server runs as, in the keywords of subprocess: servers refuse to run as root."""
    return {"user": UNPRIVILEGED_USER} if os.geteuid() == 0 else {}


@contextmanager
def server_folder():
    with tempfile.TemporaryDirectory(prefix="dq-server-") as folder:
        if owner := _owner():
            shutil.chown(folder, **owner)
        yield Path(folder)


def _run(command, folder):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, **_owner())


@contextmanager
def serving(command, folder, is_ready, stop_signal=signal.SIGTERM, **options):
    """Run a server as a child process, from when it is ready until the block ends."""
    log = folder / "server.log"
    with log.open("w") as output:
        options = _owner() | options
        server = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output, **options)
    try:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not is_ready():
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()}")
            time.sleep(0.05)
        yield
    finally:
        server.send_signal(stop_signal)
        server.wait(PATIENCE_SECONDS)
