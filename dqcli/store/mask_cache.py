"""Notes in the user's cache whether each store has masks, for when it cannot be reached."""

from contextlib import suppress
from pathlib import Path

from dqcli.config.cache_dir import cache_folder
from dqcli.store.connection import Store
from dqcli.store.tables import key_of

_WORDS = {True: "masks", False: "none"}


def note_masks(store: Store, *, has_masks: bool) -> None:
    with suppress(OSError):
        if had_masks(store) != has_masks and (marker := _marker(store)):
            marker.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            marker.write_text(_WORDS[has_masks])


def had_masks(store: Store) -> bool | None:
    """Tell whether the store had masks when it was last read, or None if that is unknown."""
    with suppress(OSError):
        if marker := _marker(store):
            return marker.read_text() != _WORDS[False]
    return None


def _marker(store: Store) -> Path | None:
    folder = cache_folder("store-masks")
    return folder and folder / key_of(str(store))  # Its text has no password.
