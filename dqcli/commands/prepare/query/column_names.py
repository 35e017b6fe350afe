"""Makes column names from values, and checks that an engine can store them."""

import re
from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import Any

from dqcli.model.errors import MeasureError
from dqcli.model.tables import fold_name
from dqcli.model.values import text_of
from dqcli.sql.writers.generator import Generator

_LONGEST_BYTES = 63
_DIGEST_DIGITS = 8
# Characters that MariaDB refuses, SQLAlchemy takes for a parameter, or a spreadsheet would run.
_UNFIT = re.compile(r"[\U00010000-\U0010ffff]|^[\s=+@]|\s$|%(?=\()|(?<=__)\[")


def names_from_values(prefix: str, values: Iterable[Any], suffix: str = "") -> list[str]:
    """Make a column name for each value, the same on every engine.

    One that would be invalid, too long or equal to an earlier one ends in a digest of its value.
    """
    names: dict[str, str] = {}
    for value in values:
        name = f"{prefix}{'null' if value is None else text_of(value)}{suffix}"
        fit = "".join(c if c.isprintable() else "_" for c in _UNFIT.sub("_", name))
        if (
            not name
            or fit != name
            or len(name.encode()) > _LONGEST_BYTES
            or fold_name(name) in names
        ):
            digest = sha256(repr((value is None, name)).encode()).hexdigest()[:_DIGEST_DIGITS]
            start = fit.encode()[: _LONGEST_BYTES - _DIGEST_DIGITS - 1].decode(errors="ignore")
            name = f"{start}_{digest}"
        names[fold_name(name)] = name
    return list(names.values())


def check_names(names: Sequence[str], generator: Generator) -> None:
    if not names:
        raise MeasureError("No column would be left.")
    if len(names) > generator.max_columns:
        raise MeasureError(
            f"This makes {len(names):,} columns, and the engine's tables have at most "
            f"{generator.max_columns:,}. Leave some out with 'select'."
        )
    seen = set()
    for name in names:
        if not name or len(name.encode()) > generator.max_name_bytes:
            raise MeasureError(
                f"A column's name needs 1 to {generator.max_name_bytes} bytes here. "
                f"Rename '{name}'."
            )
        if fold_name(name) in seen:
            remedy = "Give the new one another name or 'prefix', or drop the old one with 'select'."
            raise MeasureError(
                f"Two columns would be named '{name}'. {remedy}",
                redacted=f"Two columns would have one name. {remedy}",
            )
        seen.add(fold_name(name))
