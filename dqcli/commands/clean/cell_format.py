"""How a column's text stands for values."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from msgspec import Struct

from dqcli.model.kinds import Kind
from dqcli.model.values import text_of
from dqcli.parsing.dates import ISO, DateFormat
from dqcli.parsing.numbers import PLAIN, NumberFormat
from dqcli.sql.columns import ColumnType, ReadAs


class CellFormat(Struct, frozen=True):
    """A column's inferred or declared `kind`, its `stored` type, and its text formats."""

    kind: Kind = Kind.TEXT
    stored: ColumnType = ColumnType(Kind.TEXT)
    is_declared: bool = False
    numbers: NumberFormat = PLAIN
    dates: DateFormat = ISO

    def reader(self, reading: ReadAs) -> Callable[[str], Any]:
        """Return a function from a text to its value as `dq run` reads it, or None."""
        if reading is ReadAs.TIME:
            return self.dates.parse
        if reading is ReadAs.NUMBER:
            return {"true": 1, "false": 0}.get if self.stored.kind is Kind.BOOLEAN else self.exact
        if reading is ReadAs.CODE and self.stored.kind is Kind.DECIMAL:
            return lambda text: text if (number := self.exact(text)) is None else text_of(number)
        return str

    def exact(self, text: str) -> Decimal | None:
        return Decimal(digits) if (digits := self.numbers.plain(text)) else None


TEXT = CellFormat()
