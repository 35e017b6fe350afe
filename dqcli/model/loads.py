"""Which of a table's rows a test measures."""

from decimal import Decimal
from typing import Annotated, Any, Literal

from msgspec import Struct

from dqcli.model.keys import InvalidKey, Sql, doc


class Load(Struct, frozen=True):
    """Which rows are measured."""

    type: Annotated[Literal["full", "limit", "sample", "latest"], doc("How rows are chosen.")] = (
        "full"
    )
    condition: Annotated[Sql | None, doc("A SQL condition, applied before the type.")] = None
    size: Annotated[Decimal | None, doc("limit: a number of rows. sample: a share.", ge=0)] = None
    sort_key: Annotated[tuple[str, ...], doc("limit: the columns that order the rows.")] = ()
    sort_dir: Annotated[Literal["asc", "desc"], doc("limit: the direction.")] = "asc"
    key: Annotated[tuple[str, ...], doc("sample: the hashed columns; all by default.")] = ()
    watermark: Annotated[str | None, doc("latest: a column that grows with new rows.")] = None

    def checked(self) -> "Load":
        """This load with only the keys that its type reads, so that equal loads are equal."""
        if self.type == "latest":
            if not self.watermark:
                raise InvalidKey("type", "A 'latest' load needs 'watermark': a growing column.")
            return Load("latest", self.condition, watermark=self.watermark)
        if self.type == "full":
            return Load("full", self.condition)
        if self.size is None:
            raise InvalidKey("type", f"A '{self.type}' load needs a 'size'.")
        if self.type == "limit":
            if self.size % 1 or self.size >= 2**63:
                raise InvalidKey("size", "The size of a limit is a whole number of rows.")
            limit = Load("limit", self.condition, self.size, self.sort_key, self.sort_dir)
            return limit if self.size else Load("full", self.condition)
        if not 0 < self.size <= 1:
            raise InvalidKey("size", "The size of a sample is a share above 0 and up to 1.")
        sample = Load("sample", self.condition, self.size, key=self.key)
        return sample if self.size < 1 else Load("full", self.condition)


class Mark(Struct, frozen=True):
    """How far a `latest` load has come: a value, and how many rows had exactly that value.

    `ahead` says that rows dated after the run were measured too, and so will be measured again.
    """

    value: Any
    rows: int
    ahead: bool = False


class Coverage(Struct, frozen=True):
    """What a result's rows were, as far as comparing and merging results depends on it.

    A `latest` load covers the watermarks past `after` up to `through`; it `overlaps` where it also
    took rows that an earlier result has counted.
    """

    load: str = "full"
    sample: str | None = None
    limit_reached: bool = False
    after: Any = None
    through: Any = None
    overlaps: bool = False
