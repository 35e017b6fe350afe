"""Opens files as streams of text, in any encoding, gzipped or not."""

import codecs
import gzip
import io
import json
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from dqcli.io.formats.context import ReadContext
from dqcli.io.formats.paths import is_gzip
from dqcli.model.errors import MeasureError

MAX_LINE = 2_000_000
MAX_GZIP_RATIO = 500

_BLOCK = 1 << 18
_MEGABYTE = 1_000_000
_ENCODING_KEY = "Say how it was saved, for example with `file: {encoding: cp1252}`."


class TextFile:
    """A text file in the encoding of its byte-order mark, or of the options, or else UTF-8."""

    def __init__(self, context: ReadContext, path: Path, longest_line: int = MAX_LINE) -> None:
        self.context = context
        self.path = path
        self._longest_line = longest_line
        self._is_verified = False
        with self._reading(), self._bytes() as stream:
            marked = json.detect_encoding(stream.read(4))
        has_byte_order_mark = bool("".encode(marked))
        self.encoding = marked if has_byte_order_mark else context.encoding
        """A Python codec, which writes a byte-order mark if the file has one."""
        self.is_utf8 = self.encoding.startswith("utf-8")
        if is_gzip(path):
            self._check_ratio()

    def _check_ratio(self) -> None:
        """Refuse a gzip bomb. Only the first megabyte is unpacked, which costs little."""
        with self._reading(), self.path.open("rb") as packed, gzip.open(packed) as stream:
            while packed.tell() < _MEGABYTE and stream.read(_BLOCK):
                if stream.tell() > MAX_GZIP_RATIO * _MEGABYTE:
                    problem = f"it unpacks to over {MAX_GZIP_RATIO} times its size, the limit."
                    raise self.context.error(self.path, f"{problem} If that is meant, unpack it.")

    @contextmanager
    def _reading(self, errors: str = "strict") -> Iterator[None]:
        try:
            yield
        except (OSError, EOFError, zlib.error) as error:
            raise self.context.engine_error(self.path, error) from error
        except UnicodeError:
            line = self._first_undecodable_line() if errors == "strict" else 1
            raise self.undecodable(line) from None

    def _bytes(self) -> io.BufferedReader | gzip.GzipFile:
        return gzip.open(self.path) if is_gzip(self.path) else self.path.open("rb")

    @contextmanager
    def open(self, errors: str = "strict") -> Iterator[TextIO]:
        """Open the text after the byte-order mark, with its line ends untranslated."""
        with self._reading(errors), self._bytes() as stream:
            yield io.TextIOWrapper(stream, self.encoding, errors, newline="")

    def blocks(self) -> Iterator[str]:
        """Yield all the text in blocks, which is much quicker than by line."""
        with self._reading(), self._bytes() as stream:
            yield from codecs.iterdecode(iter(lambda: stream.read(_BLOCK), b""), self.encoding)

    def verify(self) -> None:
        """Raise for damage that DuckDB does not notice.

        It checks no gzip checksum, decodes only the cells in use, and drops a very long last line.
        """
        if self._is_verified:
            return
        unbroken = 0
        for block in self.blocks():
            unbroken = 0 if "\n" in block or "\r" in block else unbroken + len(block)
            if unbroken >= self._longest_line:
                deque(self.lines(), maxlen=0)  # It raises, with the line's number.
        self._is_verified = True

    def lines(self, errors: str = "strict") -> Iterator[str]:
        """Yield the lines, and refuse one that is too long before it fills the memory."""
        longest = self._longest_line
        with self.open(errors) as stream:
            for number, line in enumerate(iter(lambda: stream.readline(longest), ""), 1):
                if len(line) == longest:
                    problem = f"the line is longer than the limit of {longest:,} bytes."
                    raise self.context.error(self.path, problem, line=number)
                yield line

    def undecodable(self, line: int | None) -> MeasureError:
        problem = f"this is not {self.encoding.upper().removesuffix('-SIG')} text. {_ENCODING_KEY}"
        return self.context.error(self.path, problem, line=line)

    def _first_undecodable_line(self) -> int | None:
        # The two handlers differ only on bad bytes; the file may hold a real U+FFFD.
        pairs = enumerate(zip(self.lines("replace"), self.lines("ignore"), strict=False), 1)
        return next((number for number, (one, other) in pairs if one != other), None)

    def utf8_copy(self, skip: int = 0) -> Path:
        """Write a temporary copy in UTF-8, without the first `skip` lines."""
        above = sum(map(len, islice(self.lines(), skip)))
        with self.context.temp_file(self.path) as copy:
            for block in self.blocks():
                copy.write(block[above:])
                above = max(0, above - len(block))
        return Path(copy.name)


@contextmanager
def text_output(draft: BinaryIO, path: Path, encoding: str) -> Iterator[TextIO]:
    """Open a draft for text in an encoding, gzipped if its final name ends in `.gz`."""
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
