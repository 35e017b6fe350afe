"""Combines a column's cell-level terms into a verdict on each distinct value."""

from collections.abc import Iterable

import numpy as np

from dqcli.commands.clean.array_ops import Flags, Floats
from dqcli.commands.clean.scoring.cell_term import CellTerm
from dqcli.commands.clean.table import NULL, TextColumn
from dqcli.commands.clean.text.normalize import missing_words

_PLACEHOLDER_WEIGHT = 0.3
_INVALID_WEIGHT = 0.1


class Validity:
    """Which of a column's values are valid, invalid or missing."""

    def __init__(self, column: TextColumn, terms: Iterable[CellTerm]) -> None:
        self.column = column
        self.terms = [term for term in terms if term.column.name == column.name and term.weight]
        self.tests = [term.accepts for term in self.terms if term.accepts]
        self.is_listed = any(term.listed is not None for term in self.terms)

    def has(self, *methods: type) -> bool:
        return any(isinstance(term.method, methods) for term in self.terms)

    def accepts(self, text: str) -> bool:
        return all(test(text) for test in self.tests)

    @property
    def listed(self) -> list[str]:
        """The values that a `code` or `reference` term allows."""
        return [text for term in self.terms for text in term.listed or ()]

    def is_invalid(self) -> Flags:
        """Flag the codes that violate a term. NULL is never invalid."""
        flags = np.zeros(len(self.column.vocabulary), dtype=bool)
        for term in self.terms:
            flags |= term.broken()
        flags[NULL] = False
        return flags

    def is_missing(self) -> Flags:
        """Flag NULL, and placeholders such as N/A that no term explicitly allows."""
        flags = missing_words(self.column) & (self.is_invalid() if self.tests else True)
        flags[NULL] = True
        return flags

    def is_valid(self) -> Flags:
        """Flag the codes that are neither invalid nor missing."""
        return ~(self.is_invalid() | self.is_missing())

    def invalid_texts(self) -> dict[int, str]:
        """Return the invalid texts that rows hold, by code, without placeholders."""
        return self.column.texts_where(self.is_invalid() & ~self.is_missing())

    def sample(self, most: int) -> list[str]:
        """Return an evenly spaced sample of the column's valid texts."""
        codes = np.flatnonzero(self.is_valid() & (self.column.counts() > 0))
        return [self.column.vocabulary.texts[code] for code in codes[:: len(codes) // most + 1]]

    def vote_weight(self) -> Floats:
        """Return the weight of a vote for each code."""
        vote_weight = np.where(self.is_missing(), _PLACEHOLDER_WEIGHT, 1.0)
        vote_weight[self.is_invalid()] = _INVALID_WEIGHT
        vote_weight[NULL] = 0
        return vote_weight

    def is_contradicted(self) -> bool:
        """Whether most values are invalid, which suggests that a term is wrong."""
        counts = self.column.counts() * ~self.is_missing()
        return bool(2 * counts[self.is_invalid()].sum() > counts.sum())
