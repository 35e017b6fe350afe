"""Classifies the error that turned a correct value into the observed one."""

from enum import IntEnum
from typing import NamedTuple, cast

from rapidfuzz.distance import Levenshtein

from dqcli.commands.clean.table import Cell
from dqcli.commands.clean.text.normalize import collapse_spaces, fold, means_missing

_MAX_STROKES = 100
_VOWELS = "aeiouy"
# Each letter's position on a QWERTY keyboard, as a complex number.
_KEYS = {
    letter: complex(place + 1, line)
    for line, letters in enumerate(("qwertyuiop", "asdfghjkl", "zxcvbnm"))
    for place, letter in enumerate(letters)
}


class ErrorType(IntEnum):
    """How a cell went wrong. WORD is a placeholder such as N/A, and EXTRA is added text."""

    BLANK = 0
    WORD = 1
    SPACES = 2
    CASE = 3
    TYPO = 4
    EXTRA = 5
    OTHER = 6


class TypoKind(IntEnum):
    """The four edit operations of the Damerau-Levenshtein distance."""

    REPLACED = 0
    ADDED = 1
    DROPPED = 2
    SWAPPED = 3


class Keystroke(NamedTuple):
    """One edit in a typo. For an added character, `meant` is its neighbour."""

    kind: TypoKind
    meant: str
    typed: str

    @property
    def is_distant_key(self) -> bool:
        """Whether a letter was replaced by one that is not next to it on the keyboard."""
        own, other = _KEYS.get(self.meant.lower()), _KEYS.get(self.typed.lower())
        return self.kind is TypoKind.REPLACED and bool(own and other and abs(own - other) > 1.5)

    @property
    def makes_a_word(self) -> bool:
        """Whether a distant vowel replaced a vowel, or consonant a consonant, as in a real word."""
        return self.is_distant_key and (self.meant in _VOWELS) == (self.typed in _VOWELS)


def classify_error(right: Cell, seen: Cell) -> tuple[ErrorType, list[Keystroke]]:
    """Return the simplest error type that explains the difference, and a typo's keystrokes."""
    if seen is None:
        return ErrorType.BLANK, []
    if right is None:
        return ErrorType.WORD, []
    if fold(right) == fold(seen):
        if collapse_spaces(right) != collapse_spaces(seen):
            return ErrorType.CASE, []
        return (ErrorType.SPACES if len(seen) >= len(right) else ErrorType.OTHER), []
    if means_missing(seen):
        return ErrorType.WORD, []
    if len(seen) > len(right) + 2 and right in seen:
        return ErrorType.EXTRA, []
    if Levenshtein.distance(right, seen, score_cutoff=_MAX_STROKES) > _MAX_STROKES:
        return ErrorType.OTHER, []
    strokes = _keystrokes(right, seen)
    # A faulty key or encoding repeats the same edit, which counts once.
    length = max(len(right), len(seen))
    if is_near(len(set(strokes)), length) and 3 * len(strokes) <= 2 * length:
        return ErrorType.TYPO, strokes
    return ErrorType.OTHER, []


def is_near(distance: int, length: int) -> bool:
    """Whether this many edits leave at least half of a text intact."""
    return 2 * distance <= length


def edit_script(text: str, other: str) -> list[tuple[str, int, int]]:
    """Return the Levenshtein edits as (operation, index in `text`, index in `other`)."""
    return cast(list[tuple[str, int, int]], Levenshtein.editops(text, other).as_list())


def _keystrokes(right: str, seen: str) -> list[Keystroke]:
    edits = edit_script(right, seen)
    if len(right) == len(seen):
        places = [at for at, (a, b) in enumerate(zip(right, seen, strict=True)) if a != b]
        at = places[0]
        if places == [at, at + 1] and right[at : at + 2] == seen[at : at + 2][::-1]:
            return [Keystroke(TypoKind.SWAPPED, "", "")]
        if len(places) == len(edits):
            edits = [("replace", at, at) for at in places]
    return [_keystroke(tag, right[a : a + 1], seen, b) for tag, a, b in edits]


def _keystroke(tag: str, meant: str, seen: str, at: int) -> Keystroke:
    if tag == "delete":
        return Keystroke(TypoKind.DROPPED, meant, "")
    if tag == "replace":
        return Keystroke(TypoKind.REPLACED, meant, seen[at])
    beside = seen[at] if seen[at + 1 : at + 2] == seen[at] else seen[max(at - 1, 0) : at]
    return Keystroke(TypoKind.ADDED, beside, seen[at])
