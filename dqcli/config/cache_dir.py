"""The user's cache folder."""

import os
from pathlib import Path


def cache_folder(name: str) -> Path | None:
    """Return a folder in the cache, which may not exist yet, or None if the user has no home."""
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(cache, "dq", name) if Path(cache).is_absolute() else None
