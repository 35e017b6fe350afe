"""The functions and types that engines spell differently, as the standard has them."""

from typing import Any

import sqlalchemy as sa
from msgspec import Struct

Type = sa.types.TypeEngine[Any] | str
"""SQLAlchemy's type, or an engine's name for one."""


class SqlSyntax(Struct, frozen=True, kw_only=True):
    """In a function, `{}` stands for each operand in turn, and `{0}` for the first."""

    text_type: Type = sa.String()
    double_type: Type = sa.Double()
    single_type: Type = "REAL"
    date_type: Type = sa.Date()
    timestamp_type: Type = sa.DateTime()
    zoned_type: Type = sa.DateTime(timezone=True)
    # Of digits and a scale.
    decimal_type: str | None = None
    largest_float: str = "1.7976931348623157e308"

    # The text, comparing by code point whatever its collation.
    by_code_point: str = "{}"
    length: str = "char_length({})"
    # Of a text and a part of it: where that starts, from 1, or else 0.
    position: str = "position({1} IN {0})"
    substring: str = "substr({}, {}, {})"
    # Of a text and the character to take off it.
    trim: str = "trim(BOTH {1} FROM {0})"
    trim_start: str = "trim(LEADING {1} FROM {0})"
    trim_end: str = "trim(TRAILING {1} FROM {0})"
    # Of a text and a pattern: whether that is found in it. By default SQLAlchemy spells it.
    regexp_search: str | None = None
    # The digest of a text's UTF-8, in lowercase hexadecimal.
    md5: str = "md5({})"
    # Of bytes: their lowercase hexadecimal.
    hex: str = "lower(hex({}))"
    ln: str = "ln({})"
    # Of a double: the nearest whole number, and the even one where two are as near.
    round_to_even: str = (
        "CASE WHEN {0} - floor({0}) = 0.5 THEN 2 * round({0} / 2) ELSE round({0}) END"
    )
    # A quick 64-bit hash of a text, and NULL of NULL. Only where counting those is a shortcut.
    fingerprint: str | None = None
    # A query for the texts in a JSON array. Without it, a long list takes a parameter for each.
    from_json: str | None = None

    # For sketches. Without these, only small tables of values can be merged.
    # A well-mixed whole number of `HASH_BITS` bits from a text or a time, and from a double where
    # that takes another function.
    hash: str | None = None
    hash_double: str | None = None
    # An aggregate: the texts that are not NULL, parted by commas, in any order.
    string_agg: str | None = None
    # An aggregate of a number and a size: a list of so many of the lowest. Only a shortcut.
    lowest_n: str | None = None

    # In ISO 8601 with a space before the clock, and a time in UTC without its zone. By default
    # they are casts, in a session that is set to UTC.
    date_text: str | None = None
    timestamp_text: str | None = None
    in_utc: str | None = None
    # Of a time and a number of minutes. Only for engines that cannot cast every form of a zone.
    subtract_minutes: str | None = None


TRIMS_AS_FUNCTIONS: dict[str, Any] = {
    "trim": "ltrim(rtrim({0}, {1}), {1})",
    "trim_start": "ltrim({}, {})",
    "trim_end": "rtrim({}, {})",
}
