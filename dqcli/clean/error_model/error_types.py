"""The kinds of slip that turn a right value into the one that was seen."""

from enum import IntEnum
from typing import NamedTuple, cast

from rapidfuzz.distance import Levenshtein

from dqcli.clean.table import Cell
from dqcli.clean.text.normalize import collapse_spaces, fold, means_missing

_MOST_STROKES = 100
_VOWELS = "aeiouy"
# Each letter's place on a keyboard, as a complex number.
_KEYS = {
    letter: complex(place + 1, line)
    for line, letters in enumerate(("qwertyuiop", "asdfghjkl", "zxcvbnm"))
    for place, letter in enumerate(letters)
}


class ErrorType(IntEnum):
    BLANK = 0
    WORD = 1
    SPACES = 2
    CASE = 3
    TYPO = 4
    EXTRA = 5
    OTHER = 6


class TypoKind(IntEnum):
    REPLACED = 0
    ADDED = 1
    DROPPED = 2
    SWAPPED = 3


class Keystroke(NamedTuple):
    """For an added character, `meant` is the one beside it."""

    kind: TypoKind
    meant: str
    typed: str

    @property
    def is_distant_key(self) -> bool:
        """A letter in place of another, whose key is not beside its own."""
        own, other = _KEYS.get(self.meant.lower()), _KEYS.get(self.typed.lower())
        return self.kind is TypoKind.REPLACED and bool(own and other and abs(own - other) > 1.5)

    @property
    def makes_a_word(self) -> bool:
        """A random vowel for a vowel, or consonant for a consonant, leaves a word sayable."""
        return self.is_distant_key and (self.meant in _VOWELS) == (self.typed in _VOWELS)


def classify_error(right: Cell, seen: Cell) -> tuple[ErrorType, list[Keystroke]]:
    """The simplest account of the difference, and for a typo its keystrokes."""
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
    if Levenshtein.distance(right, seen, score_cutoff=_MOST_STROKES) > _MOST_STROKES:
        return ErrorType.OTHER, []
    strokes = _keystrokes(right, seen)
    # One faulty key or encoding repeats its stroke, and that is still one slip.
    length = max(len(right), len(seen))
    if is_near(len(set(strokes)), length) and 3 * len(strokes) <= 2 * length:
        return ErrorType.TYPO, strokes
    return ErrorType.OTHER, []


def is_near(distance: int, length: int) -> bool:
    """Whether enough of a text is left after that many edits to tell it from another."""
    return 2 * distance <= length


def edit_script(text: str, other: str) -> list[tuple[str, int, int]]:
    """What to do, and at which place in each text."""
    return cast(list[tuple[str, int, int]], Levenshtein.editops(text, other).as_list())


def _keystrokes(right: str, seen: str) -> list[Keystroke]:
    edits = edit_script(right, seen)
    if len(right) == len(seen):
        places = [at for at, (a, b) in enumerate(zip(right, seen, strict=True)) if a != b]
        first = places[0]
        if (
            places == [first, first + 1]
            and right[first : first + 2] == seen[first : first + 2][::-1]
        ):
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
