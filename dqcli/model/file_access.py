"""Who may read a command's inputs, and so its outputs."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

_ALL_READ = stat.S_IRGRP | stat.S_IROTH


class Access(Struct, frozen=True):
    """Who, besides its owner, may read an output.

    `groups` has an entry for each input that is not public: the group that may read it, or None.
    `folders` are the private folders above the inputs, each with the group that may enter it.
    """

    groups: frozenset[int | None] = frozenset()
    folders: frozenset[tuple[Path, int | None]] = frozenset()

    @classmethod
    def of(cls, inputs: Iterable[Path]) -> "Access":
        groups, parents = set(), set[Path]()
        for path in inputs:
            with suppress(OSError, ValueError):  # A missing file gives no values.
                found = path.stat()
                parents.update(path.resolve().parents)
                if found.st_mode & _ALL_READ != _ALL_READ:
                    groups.add(found.st_gid if found.st_mode & stat.S_IRGRP else None)
        folders = (
            (folder, found.st_gid if found.st_mode & stat.S_IXGRP else None)
            for folder in parents
            if not (found := folder.stat()).st_mode & stat.S_IXOTH
        )
        return cls(frozenset(groups), frozenset(folders))

    def __and__(self, other: "Access") -> "Access":
        return Access(self.groups | other.groups, self.folders | other.folders)

    def at(self, path: Path) -> "Access":
        """Return the access for one output. A private folder already guards what is inside it."""
        place = Path(os.path.realpath(path))
        outside = (group for folder, group in self.folders if not place.is_relative_to(folder))
        return Access(self.groups.union(outside))


PUBLIC = Access()
