"""Notes in the user's cache which stores have masks, for when such a store cannot be reached."""

import os
from contextlib import suppress
from pathlib import Path

from dqcli.config.cache import cache_folder
from dqcli.store.connection import Store
from dqcli.store.tables import key_of


def note_masks(store: Store, *, has_masks: bool) -> None:
    with suppress(OSError):
        if (folder := cache_folder("masked-stores")) is None:
            return
        if has_masks:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            _marker(folder, store).touch()
        else:
            _marker(folder, store).unlink(missing_ok=True)


def may_have_masks(store: Store) -> bool:
    """Whether the store had masks when it was last read, or that could not have been noted."""
    with suppress(OSError):
        if (folder := cache_folder("masked-stores")) is not None:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            return _marker(folder, store).exists() or not os.access(folder, os.W_OK)
    return True


def _marker(folder: Path, store: Store) -> Path:
    return folder / key_of(str(store))  # Its text has no password.
