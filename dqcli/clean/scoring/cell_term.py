"""The terms that judge each cell by itself."""

import sys
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property

import numpy as np

from dqcli.clean.array_ops import Flags, Floats, Ints
from dqcli.clean.candidates import Candidates
from dqcli.clean.grouping import group_sum
from dqcli.clean.scoring.criteria import Criterion
from dqcli.clean.scoring.term import QualityTerm
from dqcli.clean.table import TextColumn, TextTable
from dqcli.methods.amount import Amount
from dqcli.methods.code import Code
from dqcli.methods.complete import Complete
from dqcli.methods.range import Range
from dqcli.methods.text import Text
from dqcli.model.values import end_of, is_day, utc
from dqcli.sql.patterns import matcher

Test = Callable[[str], object]


class CellTerm(QualityTerm):
    """`accepts` is true of a text that meets the term, and `listed` holds them where it can."""

    def __init__(self, criterion: Criterion, table: TextTable) -> None:
        super().__init__(criterion, table)
        self.column = table[self.columns[0]]
        self.method = criterion.method

    @cached_property
    def listed(self) -> list[str] | None:
        if (parent := self.criterion.parent) is not None:
            return [cell for cell in dict.fromkeys(next(iter(parent)).cells()) if cell is not None]
        if isinstance(self.method, Code) and self.method.values:
            return list(self.method.values)
        return None

    @cached_property
    def accepts(self) -> Test | None:
        match self.method:
            case Amount():
                return self.column.notation.plain_number
            case Text(length=(_, _)):
                return _of_length(self.method)
            case Text(pattern=str(pattern)):
                return matcher(pattern)
            case Range():
                return _within(self.method, self.column)
        return None if self.listed is None else _among(self.listed, self.column)

    def broken(self) -> Flags:
        """Which codes break the term."""
        accepts = self.accepts
        return self.column.vocabulary.derive(
            (self.method, id(self.criterion.parent)),
            lambda texts: [not accepts(text) for text in texts] if accepts else [0] * len(texts),
            isinstance(self.method, Complete),
        )

    def violating_rows(self) -> Ints:
        return np.flatnonzero(self.broken()[self.column.codes])

    def change(self, candidates: Candidates) -> Floats:
        edits, broken = candidates.edits_in(self.column.name), self.broken().astype(float)
        old = self.column.codes[candidates.row[edits]]
        return group_sum(
            candidates.owner[edits], broken[candidates.new[edits]] - broken[old], candidates.count
        )


def _among(listed: list[str], column: TextColumn) -> Test:
    """A column of numbers has one spelling of each, which need not be that of the list."""
    texts = set(listed)
    if not column.kind.is_number:
        return texts.__contains__
    read = column.notation.plain_number
    numbers = {Decimal(digits) for digits in map(read, listed) if digits}
    return lambda text: text in texts or ((own := read(text)) and Decimal(own) in numbers)


def _of_length(method: Text) -> Test:
    fewest, most = method.length
    lengths = range(fewest or 0, sys.maxsize if most is None else most + 1)
    fits = None if method.pattern is None else matcher(method.pattern)
    return lambda text: len(text) in lengths and (fits is None or fits(text))


def _within(method: Range, column: TextColumn) -> Test:
    low, high = method.range
    has_low, has_high = method.includes

    def holds_number(text: str) -> bool:
        if not (digits := column.notation.plain_number(text)):
            return False
        assert not isinstance(low, date) and not isinstance(high, date)
        number = Decimal(digits)
        if (number == low and not has_low) or (number == high and not has_high):
            return False
        return (low is None or low <= number) and (high is None or number <= high)

    def holds_time(text: str) -> bool:
        moment = column.notation.time(text)
        if moment is None:
            return False
        if isinstance(low, date) and (moment < utc(low) if has_low else _is_by(moment, low)):
            return False
        if not isinstance(high, date):
            return True
        return _is_by(moment, high) if has_high else moment < utc(high)

    return holds_time if method.is_of_times else holds_number


def _is_by(moment: datetime, last: date) -> bool:
    return moment < end_of(last) if is_day(last) else moment <= utc(last)
