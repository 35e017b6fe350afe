"""Infers a regular expression for text of one format, such as `ORD-00417`, but not for prose."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from math import inf

from dqcli.commands.suggest.measurements import MAX_SAMPLED_LENGTH
from dqcli.commands.suggest.personal_data import EMAIL

# The share of values that a pattern must match.
DOMINANT = 0.9
_MIN_VALUES = 8
_MAX_PARTS = 16
_LONGEST_ABBREVIATION = 4
# If this share of values has one length, the others are faults rather than variety.
_ONE_LENGTH = 0.95

_DIGITS = "0-9"
_CLASSES = {letters: re.compile(f"[{letters}]") for letters in (_DIGITS, "A-Z", "a-z")}
_BY_CLASS = re.compile(r"[0-9]+|[A-Z]+|[a-z]+|.", re.DOTALL)
_BY_WORD = re.compile(r"[0-9A-Za-z]+|.", re.DOTALL)


def infer_pattern(counts: Counter[str], *, is_masked: bool, is_loose: bool = False) -> str | None:
    """Infer a pattern from value counts. A masked one has no literal word, a loose no length."""
    least = DOMINANT * counts.total()
    if sum(rows for value, rows in counts.items() if re.fullmatch(EMAIL, value)) >= least > 0:
        return EMAIL
    for splitter in (_BY_CLASS, _BY_WORD):
        alike = _commonest_shape(counts, splitter)
        if len(alike) >= _MIN_VALUES and sum(map(counts.__getitem__, alike)) >= least:
            columns: list[Sequence[str]] = list(zip(*map(splitter.findall, alike), strict=True))
            if _is_code(columns):
                return _regex(columns, is_masked, is_loose)
    return None


def _commonest_shape(counts: Counter[str], splitter: re.Pattern[str]) -> list[str]:
    """Return the values that have the commonest sequence of character classes."""
    by_shape = defaultdict(list)
    for value in counts:
        parts = splitter.findall(value)
        if 0 < len(parts) <= _MAX_PARTS and len(value) < MAX_SAMPLED_LENGTH:
            by_shape[tuple(_token_type(part, splitter) for part in parts)].append(value)
    return max(by_shape.values(), key=lambda own: sum(map(counts.__getitem__, own)), default=[])


def _token_type(part: str, splitter: re.Pattern[str]) -> str:
    if not _is_word(part):
        return part
    return "word" if splitter is _BY_WORD else next(c for c in _CLASSES if _CLASSES[c].match(part))


def _is_code(columns: list[Sequence[str]]) -> bool:
    """Tell codes from names, whose next value may have any length, a hyphen or an accent."""
    varying = [parts for parts in columns if len(set(parts)) > 1]
    has_spaces = any(parts[0] == " " for parts in columns)

    def is_regular(parts: Sequence[str]) -> bool:
        coded = sum(bool(_CLASSES[_DIGITS].search(part)) for part in parts) / len(parts)
        is_abbreviation = (_length(parts) or inf) <= _LONGEST_ABBREVIATION
        return coded >= DOMINANT or is_abbreviation or (coded > 0.5 and not has_spaces)

    is_prose = has_spaces and not any(_CLASSES[_DIGITS].search(parts[0]) for parts in columns)
    is_printable = all(parts[0].isprintable() for parts in columns)
    return is_printable and not is_prose and all(map(is_regular, varying))


def _regex(columns: list[Sequence[str]], is_masked: bool, is_loose: bool) -> str:
    pieces = []
    for at, parts in enumerate(columns):
        part, count = Counter(parts).most_common(1)[0]
        if not _is_word(part):
            pieces.append(re.sub(r"[][\\.^$*+?{}()|]", r"\\\g<0>", part))
        elif part.isalpha() and count >= _ONE_LENGTH * len(parts) and not (is_masked or is_loose):
            pieces.append(part)
        else:
            is_counter = at == len(columns) - 1 and _is_counter(parts, columns[0][0])
            pieces.append(_class_for(parts) + _quantifier(parts, is_counter, is_loose))
    return "".join(pieces)


def _is_counter(parts: Sequence[str], prefix: str) -> bool:
    """Tell whether these are unpadded numbers after a prefix, which gain digits as they grow."""
    return prefix.isalpha() and all(part.isdigit() and part[0] != "0" for part in parts)


def _quantifier(parts: Sequence[str], is_counter: bool, is_loose: bool) -> str:
    length = _length(parts)
    if length is None or is_loose or (is_counter and len(set(map(len, parts))) > 1):
        return "+"
    if is_counter:
        return f"{{{length},}}"
    return "" if length == 1 else f"{{{length}}}"


def _length(parts: Sequence[str]) -> int | None:
    length, count = Counter(map(len, parts)).most_common(1)[0]
    return length if count >= _ONE_LENGTH * len(parts) else None


def _class_for(parts: Sequence[str]) -> str:
    """Return a character class of the kinds of character that more than a few values have."""
    least = (1 - DOMINANT) * len(parts)
    usual = [c for c, has in _CLASSES.items() if sum(map(bool, map(has.search, parts))) > least]
    if usual == [_DIGITS]:
        return r"\d"
    letters = "".join(usual or _CLASSES)
    if _DIGITS in usual and re.fullmatch("[0-9A-Fa-f]{200,}", "".join(parts)):
        letters = letters.replace("z", "f").replace("Z", "F")
    return f"[{letters}]"


def _is_word(part: str) -> bool:
    return part.isascii() and part.isalnum()
