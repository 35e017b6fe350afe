"""PgBouncer in transaction mode, in front of a PostgreSQL of the tests' own."""

import os
import shutil
from contextlib import contextmanager

import sqlalchemy as sa

from tests import servers


@contextmanager
def pgbouncer(url, pool_size=1):
    """Yield the URL by which PgBouncer reaches the same database as the same user."""
    program = shutil.which("pgbouncer", path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
    if not program:
        raise servers.ServerUnavailable("PgBouncer was not found. On Debian, install pgbouncer.")
    url, port = sa.make_url(url), servers.free_port()
    with servers.server_folder() as folder:
        (folder / "users").write_text(f'"{url.username}" "{url.password}"\n')
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={url.host} port={url.port}\n"
            f"[pgbouncer]\nlisten_addr = {servers.HOST}\nlisten_port = {port}\n"
            "unix_socket_dir =\nauth_type = scram-sha-256\nauth_file = users\n"
            f"pool_mode = transaction\ndefault_pool_size = {pool_size}\n"
        )
        with servers.serving(
            [program, "pgbouncer.ini"], folder, lambda: servers.is_listening(port)
        ):
            yield url.set(port=port).render_as_string(hide_password=False)
