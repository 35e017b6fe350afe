"""A glob whose files are each cleaned once."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from dqcli.clean.data.input import content_hash
from dqcli.clean.spec.file import CleanSpec
from dqcli.engine.files.paths import matching_paths
from dqcli.model.errors import MeasureError
from dqcli.publish.files import stamp
from dqcli.publish.open_files import has_writer


class DropFolder:
    """A cleaned file leaves a mark, named for its content, that is committed with its outputs."""

    def __init__(self, spec: CleanSpec) -> None:
        self._spec = spec
        self.notes: list[str] = []

    def new_files(self) -> Iterator[tuple[Path, Path | None]]:
        """Each file that is new and has stopped growing, with the mark that it is to leave."""
        stamps = {path: stamp(path) for path in matching_paths(self._spec.input)}
        for path, before in stamps.items():
            mark = self._mark(path)
            if before is None or not path.exists() or (mark and mark.exists()):
                continue
            self._wait_for(path)
            if stamp(path) == before and before.size and not (mark and has_writer(path)):
                yield path, mark
            else:
                self.notes.append(f"{path.name} is still being written; a later run will take it.")

    def _mark(self, path: Path) -> Path | None:
        """None for a file that cannot be read, which its cleaning will report."""
        spec = self._spec
        with suppress(MeasureError):
            name = sha256(os.fsencode(f"{spec.input}\n{content_hash(path)}")).hexdigest()[:32]
            return spec.folder / ".dq" / "cleaned" / spec.path.name / name
        return None

    def _wait_for(self, path: Path) -> None:
        """Until it would have been still for long enough. A clock may be ahead of ours."""
        settle = self._spec.keys.settle.total_seconds()
        if found := stamp(path):
            time.sleep(min(settle, max(0, found.changed_ns / 1e9 + settle - time.time())))
