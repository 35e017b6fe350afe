"""What the terms on single cells say about each text of a column."""

from collections.abc import Iterable

import numpy as np

from dqcli.clean.array_ops import Flags, Floats
from dqcli.clean.scoring.cell_term import CellTerm
from dqcli.clean.table import NULL, TextColumn
from dqcli.clean.text.normalize import missing_words

_CREDIT_OF_A_WORD = 0.3
_CREDIT_IF_INVALID = 0.1


class Validity:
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
        """The values that a term allows by name."""
        return [text for term in self.terms for text in term.listed or ()]

    def is_invalid(self) -> Flags:
        """Which codes break a term. NULL is never invalid."""
        flags = np.zeros(len(self.column.vocabulary), dtype=bool)
        for term in self.terms:
            flags |= term.broken()
        flags[NULL] = False
        return flags

    def is_missing(self) -> Flags:
        """NULL, and the words for it that no term allows by name or pattern."""
        flags = missing_words(self.column) & (self.is_invalid() if self.tests else True)
        flags[NULL] = True
        return flags

    def is_valid(self) -> Flags:
        """Which codes can stand as a value."""
        return ~(self.is_invalid() | self.is_missing())

    def vote_weight(self) -> Floats:
        """What a vote for each code weighs."""
        vote_weight = np.where(self.is_missing(), _CREDIT_OF_A_WORD, 1.0)
        vote_weight[self.is_invalid()] = _CREDIT_IF_INVALID
        vote_weight[NULL] = 0
        return vote_weight

    def is_contradicted(self) -> bool:
        """Whether most of the column's values are invalid, so that a term is probably wrong."""
        counts = self.column.counts() * ~self.is_missing()
        return bool(2 * counts[self.is_invalid()].sum() > counts.sum())
