"""Normalizes case and spaces, and recognizes placeholders for missing values."""

import re
from collections.abc import Sequence
from string import ascii_lowercase, ascii_uppercase, digits

import numpy as np

from dqcli.commands.clean.array_ops import Flags, Ints
from dqcli.commands.clean.grouping import distinct
from dqcli.commands.clean.table import TextColumn

_MISSING = re.compile(
    r"[\s?*._/-]*|[\s(<\[#]*(n\.?/?a\.?|n\.?/d\.?|nan|nat|nil|null|none|\\n|missing|unknown|unk"
    r"|undefined|unspecified|unavailable|empty|blank|tb[acd]|no (data|value)"
    r"|not[ _](available|applicable|known|given|provided|specified|recorded))[\s)>\]!.]*",
    re.IGNORECASE,
)
_CODES_PER_SHAPE = 10
_CLASSES = str.maketrans(digits + ascii_lowercase + ascii_uppercase, "0" * 10 + "a" * 26 + "A" * 26)


def means_missing(text: str) -> bool:
    return _MISSING.fullmatch(text) is not None


def missing_words(column: TextColumn) -> Flags:
    """Flag the codes that look like placeholders. Some are real values: NA is Namibia."""
    return column.vocabulary.derive("missing", means_missing, False)


def collapse_spaces(text: str) -> str:
    return " ".join(text.split())


def fold(text: str) -> str:
    return collapse_spaces(text).casefold()


def unusual_shapes(column: TextColumn, attested: Ints) -> Flags:
    """Flag codes whose digit and letter layout no `attested` code has, if those are regular."""
    shapes = column.vocabulary.derive("shape", lambda text: hash(text.translate(_CLASSES)), 0)
    usual = distinct(shapes[attested])
    is_regular = 0 < _CODES_PER_SHAPE * len(usual) <= len(attested)
    return np.asarray(is_regular & ~np.isin(shapes, usual))


def join_names(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
