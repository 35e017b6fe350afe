"""A command's resource limits: memory and the time-out."""

import re
from datetime import timedelta
from math import ceil
from typing import Self

from msgspec import Struct

_MIN_MEMORY = 200 * 10**6
_MAX_TIMEOUT = 2**31 // 1000


class ByteSize(int):
    """A number of bytes as people type it: 500MB, 2GB, 1.5GiB."""

    @classmethod
    def parse(cls, text: str) -> Self:
        found = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) *([KMGTP])(I?)B?", text.strip().upper())
        if not found:
            raise ValueError(f"'{text}' is not an amount of memory. Write it like 500MB or 2GB.")
        number, prefix, binary = found.groups()
        size = cls(float(number) * (1024 if binary else 1000) ** ("KMGTP".index(prefix) + 1))
        if size < _MIN_MEMORY:
            raise ValueError(f"'{text}' is too little memory to work in. Give at least 200MB.")
        return size


class Settings(Struct, frozen=True):
    """The limits of one command. `label` marks its queries, for a server's administrator."""

    memory: int | None = None
    timeout: timedelta | None = None
    label: str = "dq"
    # Otherwise a query that a row policy would filter fails.
    allows_row_policies: bool = True

    @property
    def server_timeout(self) -> int:
        """The server-side time-out in seconds, or 0. It ends a query if `dq` was killed."""
        return min(ceil(self.timeout.total_seconds()) + 1, _MAX_TIMEOUT) if self.timeout else 0
