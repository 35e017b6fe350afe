"""The profile of one column: a sample of its values, and metrics measured on all rows."""

import re
from collections import Counter
from functools import cached_property
from typing import Any

from dqcli.commands.suggest import name_hints
from dqcli.commands.suggest.measurements import Measurement
from dqcli.commands.suggest.personal_data import is_personal
from dqcli.model import notation
from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.model.values import text_of

MAX_CODES = 60
_MIN_NUMERIC_SHARE = 0.8
# Whole numbers that are probably times: a year, yyyymm, yyyymmdd, and seconds or ms since 1970.
_TIME_RANGES = ((1990, 2100), (199001, 210012), (19900101, 21001231), (9e8, 4e9), (9e11, 4e12))


class ColumnProfile:
    """A column's profile. `kind` is what a `schema` test sees.

    `measurements` has `basics`, and any of `quartiles`, `dates`, `codes`, `pattern` and `key`.
    """

    def __init__(self, name: str, *, has_mask: bool = False) -> None:
        self.name = name
        self.has_mask = has_mask
        self.kind = Kind.OTHER
        self.is_padded = False
        self.sample: list[Any] = []
        self.pattern: str | None = None
        self.measurements: dict[str, Measurement] = {}
        self.error: MeasureError | None = None

    def metrics(self, topic: str) -> dict[str, Any]:
        return self.measurements[topic].metrics if topic in self.measurements else {}

    @property
    def nulls(self) -> int:
        return int(self.metrics("basics")["nulls"])

    @property
    def present(self) -> int:
        return int(self.metrics("basics")["count"]) - self.nulls

    @property
    def numbers(self) -> dict[str, Any]:
        """The extremes and quartiles. If the first rows give no quartiles, the minimum does."""
        found, quartiles = self.metrics("basics"), self.metrics("quartiles")
        known = {name: value for name, value in quartiles.items() if value is not None}
        return dict.fromkeys(("p25", "p50", "p75"), found.get("min")) | known | found

    @property
    def frequencies(self) -> dict[str, int]:
        """Every value with its count, if they are few."""
        pairs = self.metrics("codes").get("frequencies", [])
        return dict(pairs) if len(pairs) <= MAX_CODES else {}

    @cached_property
    def sample_counts(self) -> Counter[Any]:
        """The sample's values, with their counts."""
        return Counter(value for value in self.sample if value is not None)

    @cached_property
    def texts(self) -> Counter[str]:
        return Counter({text_of(value): rows for value, rows in self.sample_counts.items()})

    @property
    def is_text(self) -> bool:
        return self.kind is Kind.TEXT or self.is_padded

    @cached_property
    def is_whole(self) -> bool:
        is_number = self.kind.is_number and not self.is_padded
        return is_number and all(value == int(value) for value in self.sample_counts)

    @cached_property
    def numeric_share(self) -> float:
        """The share of a text column's sample that is written as numbers."""
        pairs = self.sample_counts.items() if self.kind is Kind.TEXT else ()
        numbers = sum(n for text, n in pairs if re.fullmatch(notation.NUMBER, text.strip()))
        return numbers / max(1, self.sample_counts.total())

    @property
    def is_amount(self) -> bool:
        """Whether it is read as numbers, as is text with a few stray words among them."""
        if self.kind is not Kind.TEXT:
            return self.kind.is_number and not self.is_padded
        is_label = name_hints.is_label(self.name) or name_hints.is_identifier(self.name)
        is_coded = any(re.match(r"0\d|\+\d{7}|\d{39}", text) for text in self.texts)
        return self.numeric_share >= _MIN_NUMERIC_SHARE and not is_label and not is_coded

    @cached_property
    def looks_personal(self) -> bool:
        return self.has_mask or is_personal(self.name, self.texts, is_text=self.is_text)

    @cached_property
    def is_masked(self) -> bool:
        """Whether to mask it. Read this after measuring: it also checks the measured values."""
        ends = [self.metrics("basics").get(end) for end in ("min", "max")]
        shown = [*self.frequencies, *(text_of(end) for end in ends if end is not None)]
        return self.looks_personal or is_personal(self.name, shown, is_text=self.is_text)

    @property
    def grows(self) -> bool:
        """Whether later batches will bring values beyond, or other than, those of this one."""
        if name_hints.grows(self.name):
            return True
        if not self.is_amount:
            return any(re.search(r"(?<!\d)20\d\d(\D|$|[01]\d)", text) for text in self.texts)
        found = self.numbers
        if found.get("min") is None:
            return False
        is_time = any(low <= found["min"] and found["max"] <= high for low, high in _TIME_RANGES)
        return (is_time and self.is_whole) or self._rises(found["p50"])

    def _rises(self, median: Any) -> bool:
        """Tell whether early values lie well below the median, as in a counter or total."""
        numbers = [value for value in self.sample if value is not None and not self.is_text]
        early = sorted(numbers[: len(numbers) // 4])
        return len(early) >= 4 and bool(early[len(early) * 9 // 10] < median)
