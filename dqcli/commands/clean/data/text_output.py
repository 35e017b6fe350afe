"""Opens an output file as text in a given encoding, gzipped if its name ends in `.gz`."""

import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from dqcli.io.formats.paths import is_gzip
from dqcli.model.errors import MeasureError


@contextmanager
def as_text(draft: BinaryIO, path: Path, encoding: str) -> Iterator[TextIO]:
    # Omit the name and time, so that the same table gives the same bytes.
    file: Any = gzip.GzipFile("", "wb", 6, draft, mtime=0) if is_gzip(path) else nullcontext(draft)
    with file as stream:
        text = io.TextIOWrapper(stream, encoding, newline="")
        try:
            yield text
        except UnicodeEncodeError:
            raise MeasureError(
                f"A value cannot be written to {path.name} in {encoding}. "
                "Give the output `file: {encoding: utf-8}`."
            ) from None
        text.detach()


def row_mismatch(path: Path, row: int) -> MeasureError:
    return MeasureError(
        f"{path.name}: row {row + 1:,} is not as it was read, so the file cannot be written back. "
        "Run again if the file was changing; or else check the quotes in that row."
    )
