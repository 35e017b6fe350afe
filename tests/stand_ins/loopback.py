"""Keeps the cloud drivers on this machine."""

import socket
from contextlib import contextmanager

import pytest

from tests.servers import HOST


@contextmanager
def loopback_only(**environment):
    """Set these variables, and refuse to look up any other host. Yield the MonkeyPatch."""
    look_up, refused = socket.getaddrinfo, []

    def guarded(host, *arguments, **options):
        if host != HOST:
            refused.append(host)
            raise OSError(f"A test tried to reach {host}.")
        return look_up(host, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "getaddrinfo", guarded)
        for name, value in {"no_proxy": HOST, **environment}.items():
            patch.setenv(name, value)
        yield patch
    assert not refused
