"""Opens PyMySQL's socket for it, so that a wait for a silent server can be ended.

PyMySQL would wait for a greeting for ever, and takes hours to miss a host that is gone.
"""

import socket
import weakref
from contextlib import suppress
from typing import Any

from dqcli.sql.dialects.base import KEEPALIVE_COUNT, KEEPALIVE_SECONDS
from dqcli.sql.timeouts import after

_CANNOT_CONNECT = 2003
_KEEPALIVES = {
    "TCP_KEEPIDLE": KEEPALIVE_SECONDS,
    "TCP_KEEPINTVL": KEEPALIVE_SECONDS,
    "TCP_KEEPCNT": KEEPALIVE_COUNT,
}
# A second handle on each connection's socket, since TLS takes over the first.
_SOCKETS: weakref.WeakKeyDictionary[Any, socket.socket] = weakref.WeakKeyDictionary()


def connect(dialect: Any, _: Any, arguments: Any, options: dict[str, Any]) -> Any:
    """Open a connection. A listener for `do_connect`."""
    connection = dialect.connect(*arguments, **options | {"defer_connect": True})
    sock = None if connection.unix_socket else _open_tcp(connection)
    try:
        with after(connection.connect_timeout, lambda: hang_up(connection)):
            connection.connect(sock)
    except BaseException:
        forget(connection)
        raise
    return connection


def hang_up(connection: Any) -> None:
    """Shut the connection's socket down, which ends any wait on it."""
    # PyMySQL must open a Unix socket itself, or it would not trust it with a password.
    with suppress(OSError, AttributeError):
        (_SOCKETS.get(connection) or connection._sock).shutdown(socket.SHUT_RDWR)


def forget(connection: Any, *_: Any) -> None:
    """Close the second handle. A listener for `close`."""
    if sock := _SOCKETS.pop(connection, None):
        sock.close()


def _open_tcp(connection: Any) -> socket.socket:
    own = (connection.bind_address, 0) if connection.bind_address else None
    try:
        sock = socket.create_connection(
            (connection.host, connection.port), connection.connect_timeout, own
        )
    except OSError as error:
        message = f"Can't connect to MySQL server on {connection.host!r} ({error})"
        raise connection.OperationalError(_CANNOT_CONNECT, message) from None
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _KEEPALIVES.items():
        if hasattr(socket, name):
            sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    sock.settimeout(None)
    _SOCKETS[connection] = sock.dup()
    return sock
