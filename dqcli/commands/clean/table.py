"""An in-memory table of text cells, with dictionary-encoded columns."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import cached_property
from threading import RLock
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dqcli.commands.clean.array_ops import Flags, Floats, Ints, ints
from dqcli.commands.clean.cell_format import TEXT, CellFormat
from dqcli.commands.clean.grouping import first_index, group_ids
from dqcli.model.kinds import Kind
from dqcli.model.tables import find_column

Cell = str | None
NULL = 0
"""The code of a NULL cell in every column."""


class Vocabulary:
    """A column's distinct texts, by code. It only grows, so versions of a column share it."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self.texts: list[str] = ["", *texts]
        self._derived: dict[Hashable, NDArray[Any]] = {}
        self._deriving = RLock()

    @cached_property
    def _codes(self) -> dict[str, int]:
        return dict(zip(self.texts[1:], range(1, len(self.texts)), strict=True))

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, code: int) -> Cell:
        return self.texts[code] if code else None

    def find(self, cell: Cell) -> int:
        """Return a cell's code, or -1 if it is unknown."""
        return NULL if cell is None else self._codes.get(cell, -1)

    def add(self, cell: Cell) -> int:
        if cell is not None and cell not in self._codes:
            self._codes[cell] = len(self.texts)
            self.texts.append(cell)
        return self.find(cell)

    def derive(self, name: Hashable, of: Callable[[str], object], null: object) -> NDArray[Any]:
        """Return `of(text)` as an array by code, cached under `name` and extended on demand."""
        with self._deriving:  # Operators call this from several threads.
            known = self._derived.get(name, np.array([null]))
            if fresh := self.texts[len(known) :]:
                known = np.concatenate([known, np.array([*map(of, fresh)], dtype=known.dtype)])
                self._derived[name] = known
            return known


class TextColumn:
    """A dictionary-encoded column: one code per row, and a vocabulary of the codes' texts."""

    def __init__(self, name: str, vocabulary: Vocabulary, codes: Ints, format: CellFormat) -> None:
        self.name, self.vocabulary, self.codes, self.format = name, vocabulary, codes, format

    @property
    def kind(self) -> Kind:
        return self.format.kind

    @classmethod
    def from_cells(cls, name: str, cells: Iterable[Cell], format: CellFormat = TEXT) -> Self:
        vocabulary = Vocabulary()
        return cls(name, vocabulary, ints([vocabulary.add(cell) for cell in cells]), format)

    @classmethod
    def from_arrow(cls, name: str, array: Any) -> Self:
        """Encode an Arrow string array, chunked or not."""
        if not len(array):
            return cls.from_cells(name, [])
        array = array.cast(pa.large_string())
        if isinstance(array, pa.ChunkedArray):
            array = array.combine_chunks()
        encoded = pc.dictionary_encode(array, null_encoding="encode")
        cells = encoded.dictionary.to_pylist()
        present = np.array([cell is not None for cell in cells])
        codes = (np.cumsum(present) * present)[np.from_dlpack(encoded.indices)]
        vocabulary = Vocabulary(cell for cell in cells if cell is not None)
        return cls(name, vocabulary, codes, TEXT)

    def __getitem__(self, row: int) -> Cell:
        return self.vocabulary[self.codes[row]]

    def cells(self, rows: Ints | slice = slice(None)) -> list[Cell]:
        texts = self.vocabulary.texts
        return [texts[code] if code else None for code in self.codes[rows].tolist()]

    def with_codes(self, codes: Ints) -> "TextColumn":
        return TextColumn(self.name, self.vocabulary, codes, self.format)

    def counts(self) -> Ints:
        """Return the number of rows that hold each code."""
        return np.append(self._counts, np.zeros(len(self.vocabulary) - len(self._counts), np.int64))

    def texts_where(self, flags: Flags | bool = True) -> dict[int, str]:
        """Return the text of each flagged code that some row holds, except NULL."""
        codes, texts = np.flatnonzero(flags & (self.counts() > 0)), self.vocabulary.texts
        return {code: texts[code] for code in codes.tolist() if code}

    def first_rows(self, codes: Ints) -> Ints:
        return self._first_rows[codes] if len(codes) else codes

    def numbers(self) -> Floats:
        """Return each code's numeric value, or NaN."""
        return self.vocabulary.derive("numbers", self.format.numbers.parse, np.nan)

    def are_numbers(self, codes: Ints) -> Flags:
        """Flag which of these codes are numbers, without parsing the whole vocabulary."""
        read, texts = self.format.numbers.plain, self.vocabulary.texts
        return np.array([bool(read(texts[code])) for code in codes.tolist()], dtype=bool)

    def seconds(self) -> Floats:
        """Return each code's time in seconds since 1970, or NaN."""
        read = self.format.dates.parse
        return self.vocabulary.derive("time", lambda s: (t := read(s)) and t.timestamp(), np.nan)

    def write_numbers(self, numbers: Iterable[float] | Floats) -> list[str]:
        """Format numbers with the column's decimal mark and number of decimals."""
        own = filter(None, map(self.format.numbers.plain, self.vocabulary.texts[1:1000]))
        places = min(max((len(digits.partition(".")[2]) for digits in own), default=0), 12)
        return [self.format.numbers.write(f"{number:z.{places}f}") for number in numbers]

    @cached_property
    def _counts(self) -> Ints:
        return np.bincount(self.codes)

    @cached_property
    def _first_rows(self) -> Ints:
        return first_index(self.codes, len(self._counts))


class TextTable:
    """Immutable columns of equal length. An edit returns a table that shares the others."""

    def __init__(self, columns: Iterable[TextColumn]) -> None:
        self.columns = {column.name: column for column in columns}

    @classmethod
    def from_lists(cls, columns: Mapping[str, Iterable[Cell]]) -> Self:
        return cls(TextColumn.from_cells(name, cells) for name, cells in columns.items())

    def __len__(self) -> int:
        return next((len(column.codes) for column in self), 0)

    def __iter__(self) -> Iterator[TextColumn]:
        return iter(self.columns.values())

    def __getitem__(self, name: str) -> TextColumn:
        return self.columns.get(name) or self.columns[find_column(name, self.names)]

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    def groups(self, names: Iterable[str]) -> Ints:
        """Return each row's group by these columns. Without any, all rows are in group 0."""
        return group_ids([np.zeros(len(self), np.int64), *(self[name].codes for name in names)])

    def take(self, rows: Ints) -> "TextTable":
        return TextTable(column.with_codes(column.codes[rows]) for column in self)

    def with_cells(self, name: str, rows: Ints, codes: Ints) -> "TextTable":
        changed = self[name].codes.copy()
        changed[rows] = codes
        return TextTable([*self, self[name].with_codes(changed)])
