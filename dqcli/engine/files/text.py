"""A file as a stream of text."""

import codecs
import gzip
import io
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO

from dqcli.engine.files.paths import is_gzip
from dqcli.engine.files.workspace import MAX_ROW_BYTES, Workspace
from dqcli.model.errors import MeasureError

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_BOMS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_ENCODING_KEY = "Say how it was saved, for example with `file: {encoding: cp1252}`."


class TextFile:
    """A file in the encoding that its byte-order mark or the user states, else UTF-8."""

    def __init__(self, work: Workspace, path: Path) -> None:
        self.work = work
        self.path = path
        with self._bytes() as stream:
            start = stream.read(4)
        self.bom = next((bom for bom in _BOMS if start.startswith(bom)), b"")
        self.encoding = _BOMS.get(self.bom) or self._declared_encoding()

    def _declared_encoding(self) -> str:
        declared = self.work.options.encoding or "utf-8"
        try:
            "".encode(declared)
            return codecs.lookup(declared).name.removesuffix("-sig")
        except (LookupError, ValueError):
            problem = f"'{declared}' is not an encoding. {_ENCODING_KEY}"
            raise self.work.error(self.path, problem) from None

    @contextmanager
    def _bytes(self) -> Iterator[io.BufferedReader | gzip.GzipFile]:
        try:
            with gzip.open(self.path) if is_gzip(self.path) else self.path.open("rb") as stream:
                yield stream
        except (OSError, EOFError, zlib.error) as error:
            raise self.work.engine_error(self.path, error) from error

    @contextmanager
    def open(self, errors: str = "strict") -> Iterator[TextIO]:
        """The text after the byte-order mark, with its line ends as they are."""
        with self._bytes() as stream:
            stream.read(len(self.bom))
            try:
                yield io.TextIOWrapper(stream, self.encoding, errors, newline="")
            except UnicodeError:
                line = self._first_undecodable_line() if errors == "strict" else 1
                raise self.undecodable(line) from None

    def check_encoding(self) -> None:
        """Raise unless the whole file decodes. Leaving lines aside makes this quick."""
        with self._bytes() as stream:
            try:
                for _ in codecs.iterdecode(iter(lambda: stream.read(1 << 18), b""), self.encoding):
                    pass
            except UnicodeError:
                raise self.undecodable(self._first_undecodable_line()) from None

    def undecodable(self, line: int | None) -> MeasureError:
        problem = f"this is not {self.encoding.upper()} text. {_ENCODING_KEY}"
        return self.work.error(self.path, problem, line=line)

    def _first_undecodable_line(self) -> int | None:
        # The two handlers differ only on bad bytes; the file may hold a real U+FFFD.
        with self.open("replace") as marked, self.open("ignore") as unmarked:
            pairs = enumerate(zip(self.lines(marked), unmarked, strict=False), 1)
            return next((number for number, (one, other) in pairs if one != other), None)

    def lines(self, stream: TextIO) -> Iterator[str]:
        """The stream's lines, refusing one that is too long before it fills the memory."""
        for number, line in enumerate(iter(lambda: stream.readline(MAX_ROW_BYTES), ""), 1):
            if len(line) == MAX_ROW_BYTES:
                problem = f"the line is longer than the limit of {MAX_ROW_BYTES:,} bytes."
                raise self.work.error(self.path, problem, line=number)
            yield line

    def utf8_copy(self, skip: int = 0) -> Path:
        """A copy in UTF-8, without the first `skip` lines."""
        copy = self.work.new_path()
        with self.open() as stream, copy.open("w", encoding="utf-8", newline="") as target:
            for _ in islice(self.lines(stream), skip):
                pass
            shutil.copyfileobj(stream, target)
        return copy
