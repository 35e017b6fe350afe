"""Finds the files in a drop folder that have not been cleaned yet."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from dqcli.commands.clean.data.input import content_hash
from dqcli.commands.clean.spec.file import CleanSpec
from dqcli.io.file_version import file_version
from dqcli.io.formats.paths import matching_paths
from dqcli.io.publish.open_files import has_writer
from dqcli.model.errors import MeasureError


class DropFolder:
    """Tracks cleaned files by marker files, named by content hash and committed with outputs."""

    def __init__(self, spec: CleanSpec) -> None:
        self._spec = spec
        self.notes: list[str] = []

    def new_files(self) -> Iterator[tuple[Path, Path | None]]:
        """Yield each new and completely written file, with the path for its marker."""
        versions = {path: file_version(path) for path in matching_paths(self._spec.input)}
        for path, before in versions.items():
            marker = self._marker(path)
            if before is None or not path.exists() or (marker and marker.exists()):
                continue
            self._wait_for(path)
            if file_version(path) == before and before.size and not (marker and has_writer(path)):
                yield path, marker
            else:
                self.notes.append(f"{path.name} is still being written; a later run will take it.")

    def _marker(self, path: Path) -> Path | None:
        """Return a file's marker, or None if it is unreadable, which cleaning it will report."""
        spec = self._spec
        with suppress(MeasureError):
            name = sha256(os.fsencode(f"{spec.input}\n{content_hash(path)}")).hexdigest()[:32]
            return spec.folder / ".dq" / "cleaned" / spec.path.name / name
        return None

    def _wait_for(self, path: Path) -> None:
        """Sleep until the file is `settle` old, but no longer, in case its clock is ahead."""
        settle = self._spec.keys.settle.total_seconds()
        if found := file_version(path):
            time.sleep(min(settle, max(0, found.modified_ns / 1e9 + settle - time.time())))
