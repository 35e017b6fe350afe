"""A pattern for text that has one shape, such as `ORD-00417`. Names and prose have none."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from math import inf

from dqcli.commands.suggest.personal_data import EMAIL
from dqcli.commands.suggest.probe import LONGEST_SAMPLED

DOMINANT = 0.9
_FEWEST_VALUES = 8
_MOST_PARTS = 16
_LONGEST_ABBREVIATION = 4
# Fewer values than this share with another length are faults, and more are variety.
_ONE_LENGTH = 0.95

_DIGITS, _CAPITALS, _SMALL = "0-9", "A-Z", "a-z"
_CLASSES = {letters: re.compile(f"[{letters}]") for letters in (_DIGITS, _CAPITALS, _SMALL)}
_BY_CLASS = re.compile(r"[0-9]+|[A-Z]+|[a-z]+|.", re.DOTALL)
_BY_WORD = re.compile(r"[0-9A-Za-z]+|.", re.DOTALL)


def pattern_of(counts: Counter[str], *, is_masked: bool, is_loose: bool = False) -> str | None:
    """From values and their rows. A masked pattern quotes no letter; a loose one has no length."""
    least = DOMINANT * counts.total()
    if sum(rows for value, rows in counts.items() if re.fullmatch(EMAIL, value)) >= least > 0:
        return EMAIL
    for splitter in (_BY_CLASS, _BY_WORD):
        alike = _commonest_shape(counts, splitter)
        if len(alike) >= _FEWEST_VALUES and sum(map(counts.__getitem__, alike)) >= least:
            columns: list[Sequence[str]] = list(zip(*map(splitter.findall, alike), strict=True))
            if _is_made_by_rule(columns):
                return _joined(columns, is_masked, is_loose)
    return None


def _commonest_shape(counts: Counter[str], splitter: re.Pattern[str]) -> list[str]:
    """The values that have it."""
    by_shape = defaultdict(list)
    for value in counts:
        parts = splitter.findall(value)
        if 0 < len(parts) <= _MOST_PARTS and len(value) < LONGEST_SAMPLED:
            by_shape[tuple(_sort_of(part, splitter) for part in parts)].append(value)
    return max(by_shape.values(), key=lambda own: sum(map(counts.__getitem__, own)), default=[])


def _sort_of(part: str, splitter: re.Pattern[str]) -> str:
    if not _is_word(part):
        return part
    return "word" if splitter is _BY_WORD else _classes(part[0])


def _is_made_by_rule(columns: list[Sequence[str]]) -> bool:
    """Words of any length are names, and the next one may have a hyphen or an accent."""
    varying = [parts for parts in columns if len(set(parts)) > 1]
    has_spaces = any(parts[0] == " " for parts in columns)

    def is_regular(parts: Sequence[str]) -> bool:
        coded = sum(bool(_CLASSES[_DIGITS].search(part)) for part in parts) / len(parts)
        is_abbreviation = (_length(parts) or inf) <= _LONGEST_ABBREVIATION
        return coded >= DOMINANT or is_abbreviation or (coded > 0.5 and not has_spaces)

    is_prose = has_spaces and not any(_CLASSES[_DIGITS].search(parts[0]) for parts in columns)
    is_printable = all(parts[0].isprintable() for parts in columns)
    return is_printable and not is_prose and all(map(is_regular, varying))


def _joined(columns: list[Sequence[str]], is_masked: bool, is_loose: bool) -> str:
    pieces = []
    for at, parts in enumerate(columns):
        part, count = Counter(parts).most_common(1)[0]
        if not _is_word(part):
            pieces.append(re.sub(r"[][\\.^$*+?{}()|]", r"\\\g<0>", part))
        elif part.isalpha() and count >= _ONE_LENGTH * len(parts) and not (is_masked or is_loose):
            pieces.append(part)
        else:
            is_counter = at == len(columns) - 1 and _is_counter(parts, columns[0][0])
            pieces.append(_class_for(parts) + _repeat(parts, is_counter, is_loose))
    return "".join(pieces)


def _is_counter(parts: Sequence[str], prefix: str) -> bool:
    """A number after a prefix, with no zeros to fill, gains a digit as it grows."""
    return prefix.isalpha() and all(part.isdigit() and part[0] != "0" for part in parts)


def _repeat(parts: Sequence[str], is_counter: bool, is_loose: bool) -> str:
    length = _length(parts)
    if length is None or is_loose or (is_counter and len(set(map(len, parts))) > 1):
        return "+"
    return f"{{{length},}}" if is_counter else "" if length == 1 else f"{{{length}}}"


def _length(parts: Sequence[str]) -> int | None:
    length, count = Counter(map(len, parts)).most_common(1)[0]
    return length if count >= _ONE_LENGTH * len(parts) else None


def _class_for(parts: Sequence[str]) -> str:
    """Of the sorts of character that more than a few stray values have."""
    least = (1 - DOMINANT) * len(parts)
    usual = [
        c for c, finder in _CLASSES.items() if sum(map(bool, map(finder.search, parts))) > least
    ]
    if usual == [_DIGITS]:
        return r"\d"
    letters = "".join(usual or _CLASSES)
    if _DIGITS in usual and re.fullmatch("[0-9A-Fa-f]{200,}", "".join(parts)):
        letters = letters.replace("z", "f").replace("Z", "F")
    return f"[{letters}]"


def _classes(text: str) -> str:
    return "".join(letters for letters, finder in _CLASSES.items() if finder.search(text))


def _is_word(part: str) -> bool:
    return part.isascii() and part.isalnum()
