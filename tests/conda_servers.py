"""Private MySQL and Trino servers on 127.0.0.1. Debian has neither, so they come from conda-forge.

    python -m tests.conda_servers install mysql    # once; needs micromamba
    python -m tests.conda_servers serve mysql      # prints a URL, and runs until interrupted

Both are slow to start. With that URL in DQ_TEST_MYSQL or DQ_TEST_TRINO, the tests use the running
server, and each session works in a database or schema of its own.
"""

import os
import platform
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import sqlalchemy as sa

from tests.servers import HOST, ServerUnavailable, free_port, serving

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dq-tests"
PACKAGES = {
    "mysql": ["mysql-server=8.4", "sysroot_linux-64>=2.17"],
    # Trino is pure Java, and runs on the system's.
    "trino": ["--no-deps", "trino-server=434"],
}
# Not UTC, so that code which relies on the server's zone fails.
MYSQL_ZONE, TRINO_ZONE = "-05:00", "America/New_York"


@contextmanager
def mysql():
    """Yield the SQLAlchemy URL of an empty MySQL database, whose user may do all."""
    with _server("mysql") as url, _scratch(url, "DATABASE", "") as database:
        yield _text(url.set(database=database))


@contextmanager
def trino():
    """Yield the SQLAlchemy URL of an empty schema in Trino's catalog `memory`."""
    with _server("trino") as url, _scratch(url, "SCHEMA", "CASCADE") as schema:
        yield _text(url.set(database=f"memory/{schema}"))


def install(name):
    """Put a server's programs in the cache, unless they are there."""
    if _is_installed(name):
        return
    home = CACHE / name
    shutil.rmtree(home, ignore_errors=True)
    # conda-forge builds both for x86-64 only.
    create = ["micromamba", "create", "--quiet", "--yes", "--prefix", home, "--platform=linux-64"]
    create += ["--channel=conda-forge", *PACKAGES[name]]
    subprocess.run(create, check=True, env=os.environ | {"CONDA_OVERRIDE_GLIBC": "2.28"})
    if name == "mysql":
        subprocess.run([*_mysqld(home / "empty-data"), "--initialize-insecure"], check=True)
    (home / "installed").write_text(" ".join(PACKAGES[name]))


def _is_installed(name):
    stamp = CACHE / name / "installed"
    return stamp.exists() and stamp.read_text() == " ".join(PACKAGES[name])


@contextmanager
def _server(name):
    running = os.environ.get(f"DQ_TEST_{name.upper()}")
    with nullcontext(running) if running else _started(name) as url:
        yield sa.make_url(url)


@contextmanager
def _started(name):
    if not _is_installed(name):
        raise ServerUnavailable(f"Run `python -m tests.conda_servers install {name}` first.")
    start = {"mysql": _start_mysql, "trino": _start_trino}[name]
    with tempfile.TemporaryDirectory(prefix=f"dq-{name}-") as folder, start(Path(folder)) as url:
        yield url


@contextmanager
def _scratch(url, kind, cascade):
    name = f"dq_{secrets.token_hex(4)}"
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    with engine.begin() as connection:
        connection.exec_driver_sql(f"CREATE {kind} {name}")
    try:
        yield name
    finally:
        with engine.begin() as connection:
            connection.exec_driver_sql(f"DROP {kind} {name} {cascade}")


def _text(url):
    return url.render_as_string(hide_password=False)


def _mysqld(data):
    home = CACHE / "mysql"
    command = [home / "bin" / "mysqld", "--no-defaults", f"--datadir={data}"]
    command += ["--user=root"] if os.geteuid() == 0 else []
    command += ["--innodb-use-native-aio=0", "--performance-schema=0", "--skip-log-bin"]
    command += ["--innodb-redo-log-capacity=32M", "--innodb-doublewrite=OFF"]
    if platform.machine() == "x86_64":
        return command
    if not (qemu := shutil.which("qemu-x86_64-static")):
        raise ServerUnavailable("On this processor MySQL needs `apt-get install qemu-user-static`.")
    return [qemu, "-L", home / "x86_64-conda-linux-gnu" / "sysroot", *command]


@contextmanager
def _start_mysql(folder):
    port, password = free_port(), secrets.token_hex(12)
    shutil.copytree(CACHE / "mysql" / "empty-data", folder / "data")
    (folder / "init.sql").write_text(
        f"CREATE USER dq@'{HOST}' IDENTIFIED BY '{password}';\n"
        f"GRANT ALL ON *.* TO dq@'{HOST}' WITH GRANT OPTION;\n"
    )
    command = [*_mysqld(folder / "data"), f"--bind-address={HOST}", f"--port={port}"]
    command += [f"--socket={folder}/socket", f"--tmpdir={folder}", f"--init-file={folder}/init.sql"]
    command += ["--mysqlx=OFF", "--skip-name-resolve", f"--default-time-zone={MYSQL_ZONE}"]
    # Idle log threads spin, which is costly under emulation.
    command += ["--innodb-flush-log-at-trx-commit=0", "--innodb-log-writer-threads=OFF"]
    log = folder / "server.log"
    with serving(command, folder, lambda: "ready for connections" in log.read_text(), user=None):
        yield f"mysql+pymysql://dq:{password}@{HOST}:{port}"


@contextmanager
def _start_trino(folder):
    if not shutil.which("java"):
        raise ServerUnavailable("Trino needs Java 17.")
    home, port = CACHE / "trino" / "opt" / "trino-server", free_port()
    settings = {
        "node.environment": "test",
        "node.bind-ip": HOST,
        "node.internal-address": HOST,
        "http-server.http.port": port,
        "http-server.log.enabled": "false",
        "discovery.uri": f"http://{HOST}:{port}",
        "web-ui.enabled": "false",
        "task.concurrency": 1,
    }
    (folder / "etc" / "catalog").mkdir(parents=True)
    (folder / "etc" / "config.properties").write_text(
        "".join(f"{name}={value}\n" for name, value in settings.items())
    )
    (folder / "etc" / "catalog" / "memory.properties").write_text(
        "connector.name=memory\nmemory.max-data-per-node=512MB\n"
    )
    (folder / "plugin").mkdir()
    (folder / "plugin" / "memory").symlink_to(home / "plugin" / "memory")
    # The quick compiler alone suits many short queries.
    command = ["java", "-Xmx2G", "-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=256M"]
    command += ["-Djdk.attach.allowAttachSelf=true", f"-Duser.timezone={TRINO_ZONE}"]
    command += ["-Dconfig=etc/config.properties", "-cp", f"{home}/lib/*"]
    command += ["io.trino.server.TrinoServer"]
    url, log = f"trino://dq@{HOST}:{port}/memory", folder / "server.log"

    def is_ready():
        return "SERVER STARTED" in log.read_text() and _takes_tables(url)

    # A graceful stop takes half a minute, and the tables are only in memory.
    with serving(command, folder, is_ready, signal.SIGKILL, user=None):
        yield url


def _takes_tables(url):
    """Whether Trino has found its one node, which it does some seconds after it starts."""
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    with suppress(sa.exc.DBAPIError), engine.connect() as connection:
        connection.exec_driver_sql("CREATE TABLE IF NOT EXISTS default.ready AS SELECT 1 AS x")
        return True
    return False


def serve(name):
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), _started(name) as url:
        print(f"export DQ_TEST_{name.upper()}={url}", flush=True)
        signal.pause()


if __name__ == "__main__":
    {"install": install, "serve": serve}[sys.argv[1]](sys.argv[2])
