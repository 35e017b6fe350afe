"""The type names and function calls that differ between engines. Defaults are standard SQL."""

from typing import Any

import sqlalchemy as sa
from msgspec import Struct

Type = sa.types.TypeEngine[Any] | str
"""SQLAlchemy's type, or an engine's name for one."""


class SqlSyntax(Struct, frozen=True, kw_only=True):
    """An engine's types and SQL templates. `{}` is each operand in turn, and `{0}` the first."""

    text_type: Type = sa.String()
    double_type: Type = sa.Double()
    single_type: Type = "REAL"
    date_type: Type = sa.Date()
    timestamp_type: Type = sa.DateTime()
    zoned_type: Type = sa.DateTime(timezone=True)
    # A template that takes the digits and the scale.
    decimal_type: str | None = None
    largest_float: str = "1.7976931348623157e308"

    # Makes a text compare by code point, whatever its collation.
    by_code_point: str = "{}"
    length: str = "char_length({})"
    # Takes a text and a substring. Gives where that starts, from 1, or else 0.
    position: str = "position({1} IN {0})"
    substring: str = "substr({}, {}, {})"
    # These take a text and the character to strip.
    trim: str = "trim(BOTH {1} FROM {0})"
    trim_start: str = "trim(LEADING {1} FROM {0})"
    trim_end: str = "trim(TRAILING {1} FROM {0})"
    # Takes a text and a pattern to search it for. The default is SQLAlchemy's `regexp_match`.
    regexp_search: str | None = None
    # The digest of a text's UTF-8, in lowercase hexadecimal.
    md5: str = "md5({})"
    # Writes bytes in lowercase hexadecimal.
    hex: str = "lower(hex({}))"
    ln: str = "ln({})"
    # Rounds a double to a whole number, and a half to the even one.
    round_to_even: str = (
        "CASE WHEN {0} - floor({0}) = 0.5 THEN 2 * round({0} / 2) ELSE round({0}) END"
    )
    # A 64-bit hash of a text, or NULL for NULL. Set it only if hashes count faster than texts.
    fingerprint: str | None = None
    # A query for the texts in a JSON array. Without it, a long list takes a parameter for each.
    from_json: str | None = None

    # For sketches. Without these, only small tables of values can be merged.
    # Hashes a text or a time to `HASH_BITS` well-mixed bits. `hash_double` is for doubles, if they
    # need another function.
    hash: str | None = None
    hash_double: str | None = None
    # Aggregates the texts that are not NULL, separated by commas, in any order.
    string_agg: str | None = None
    # Takes a number and N, and aggregates the N lowest to a list. Optional, for speed.
    lowest_n: str | None = None

    # The first two write ISO 8601, with a space for the T. `in_utc` converts to UTC and drops the
    # zone. The defaults are casts, in a session that is set to UTC.
    date_text: str | None = None
    timestamp_text: str | None = None
    in_utc: str | None = None
    # Takes a time and minutes. Set it only if the engine cannot cast every form of UTC offset.
    subtract_minutes: str | None = None

    # Takes a value, a name for it, and an expression that uses the name. Engines that compile SQL
    # to Java need it, as the value written out at each mention makes a method too large.
    let: str | None = None


TRIMS_AS_FUNCTIONS: dict[str, Any] = {
    "trim": "ltrim(rtrim({0}, {1}), {1})",
    "trim_start": "ltrim({}, {})",
    "trim_end": "rtrim({}, {})",
}
