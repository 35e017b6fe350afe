"""The kinds of value that a column can hold, whatever an engine calls them."""

from enum import StrEnum


class Kind(StrEnum):
    """A column's type, reduced to what all engines share."""

    INTEGER = "integer"
    DECIMAL = "decimal"
    FLOAT = "float"
    TEXT = "text"
    DATE = "date"
    TIMESTAMP = "timestamp"
    BOOLEAN = "boolean"
    OTHER = "other"

    @property
    def is_number(self) -> bool:
        return self in (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT)

    @property
    def is_time(self) -> bool:
        return self in (Kind.DATE, Kind.TIMESTAMP)

    @property
    def family(self) -> str:
        """The name that task files use for this kind."""
        return "number" if self.is_number else self.value
