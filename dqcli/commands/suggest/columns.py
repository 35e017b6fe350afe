"""What is known of one column: from its first values, and then from all."""

import re
from collections import Counter
from functools import cached_property
from typing import Any

from dqcli.commands.suggest import column_names
from dqcli.commands.suggest.personal_data import is_personal
from dqcli.commands.suggest.probe import Question
from dqcli.model import notation
from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.model.values import text_of

MOST_CODES = 60
_MOSTLY = 0.8
# Whole numbers that are probably times: a year, yyyymm, yyyymmdd, and seconds or ms since 1970.
_CLOCKS = ((1990, 2100), (199001, 210012), (19900101, 21001231), (9e8, 4e9), (9e11, 4e12))


class ColumnProfile:
    """`kind` is what a `schema` test sees. `questions` are what the engine was asked, by topic."""

    def __init__(self, name: str, *, has_mask: bool = False) -> None:
        self.name = name
        self.has_mask = has_mask
        self.kind = Kind.OTHER
        self.is_padded = False
        self.sample: list[Any] = []
        self.questions: dict[str, Question] = {}
        self.error: MeasureError | None = None

    def answer(self, topic: str) -> dict[str, Any]:
        return self.questions[topic].answer if topic in self.questions else {}

    @property
    def nulls(self) -> int:
        return int(self.answer("basics")["nulls"])

    @property
    def present(self) -> int:
        return int(self.answer("basics")["count"]) - self.nulls

    @property
    def numbers(self) -> dict[str, Any]:
        """The extremes, with quartiles. Where the first rows have none, the least stands in."""
        found, quartiles = self.answer("basics"), self.answer("quartiles")
        known = {name: value for name, value in quartiles.items() if value is not None}
        return dict.fromkeys(("p25", "p50", "p75"), found.get("min")) | known | found

    @property
    def frequencies(self) -> dict[str, int]:
        """Every value with its count, if they are few."""
        pairs = self.answer("codes").get("frequencies", [])
        return dict(pairs) if len(pairs) <= MOST_CODES else {}

    @cached_property
    def seen(self) -> Counter[Any]:
        """The sample's values."""
        return Counter(value for value in self.sample if value is not None)

    @cached_property
    def texts(self) -> Counter[str]:
        return Counter({text_of(value): rows for value, rows in self.seen.items()})

    @property
    def is_text(self) -> bool:
        return self.kind is Kind.TEXT or self.is_padded

    @cached_property
    def is_whole(self) -> bool:
        is_number = self.kind.is_number and not self.is_padded
        return is_number and all(value == int(value) for value in self.seen)

    @cached_property
    def numeric_share(self) -> float:
        """Of text, the share that is written as numbers."""
        pairs = self.seen.items() if self.kind is Kind.TEXT else ()
        numbers = sum(n for text, n in pairs if re.fullmatch(notation.NUMBER, text.strip()))
        return numbers / max(1, self.seen.total())

    @property
    def is_amount(self) -> bool:
        """Whether it is read as numbers, as is text with a few stray words among them."""
        if self.kind is not Kind.TEXT:
            return self.kind.is_number and not self.is_padded
        is_label = column_names.is_label(self.name) or column_names.is_identifier(self.name)
        is_coded = any(re.match(r"0\d|\+\d{7}|\d{39}", text) for text in self.texts)
        return self.numeric_share >= _MOSTLY and not is_label and not is_coded

    @cached_property
    def looks_personal(self) -> bool:
        return self.has_mask or is_personal(self.name, self.texts, is_text=self.is_text)

    @cached_property
    def is_masked(self) -> bool:
        """Ask once the engine has answered: whatever could be printed is looked at too."""
        ends = [self.answer("basics").get(end) for end in ("min", "max")]
        shown = [*self.frequencies, *(text_of(end) for end in ends if end is not None)]
        return self.looks_personal or is_personal(self.name, shown, is_text=self.is_text)

    @property
    def moves_on(self) -> bool:
        """Whether later batches will bring values past, or other than, those of this one."""
        if column_names.moves_on(self.name):
            return True
        if not self.is_amount:
            return any(re.search(r"(?<!\d)20\d\d(\D|$|[01]\d)", text) for text in self.texts)
        found = self.numbers
        if found.get("min") is None:
            return False
        is_clock = any(low <= found["min"] and found["max"] <= high for low, high in _CLOCKS)
        return (is_clock and self.is_whole) or self._rises(found["p50"])

    def _rises(self, median: Any) -> bool:
        """A counter or a running total starts well below its median."""
        numbers = [value for value in self.sample if value is not None and not self.is_text]
        early = sorted(numbers[: len(numbers) // 4])
        return len(early) >= 4 and bool(early[len(early) * 9 // 10] < median)
