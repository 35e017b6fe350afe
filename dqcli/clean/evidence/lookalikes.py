"""Tells a slip from a value of its own that merely looks like another."""

from dqcli.clean.evidence.lexicon import Likeness
from dqcli.clean.evidence.noise import Noise
from dqcli.clean.evidence.slips import Slip
from dqcli.clean.words import folded

_SHORT_CODE = 3
_CHARACTERS_PER_EDIT = 5


def may_be_a_slip(noise: Noise, seen: str, right: str, *, needs_precedent: bool = False) -> bool:
    """Numbers and short codes lie close together, so their typos must have been shown."""
    likeness, length = Likeness.of(seen, right), max(len(seen), len(right))
    if not likeness.distance:
        return True
    if _differ_by_a_prefix(seen, right):
        return False
    is_short_code = length <= _SHORT_CODE and sorted(seen) != sorted(right)
    if needs_precedent or likeness.in_digits or is_short_code:
        return noise.has_shown_keystrokes(right, seen)
    is_close = likeness.distance <= max(length // _CHARACTERS_PER_EDIT, 1)
    return is_close or noise.has_shown(Slip.TYPO)


def _differ_by_a_prefix(one: str, other: str) -> bool:
    """As inactive and active do, or female and male."""
    short, long = sorted((folded(one), folded(other)), key=len)
    return len(long) - len(short) > 1 and long.endswith(short) and long[0].isalpha()
