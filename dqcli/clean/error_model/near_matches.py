"""Tells a slip from a value of its own that merely looks like another."""

from math import exp

from dqcli.clean.error_model.density import TextDifference
from dqcli.clean.error_model.error_rates import ErrorRates
from dqcli.clean.error_model.error_types import classify_error
from dqcli.clean.scoring.validity import Validity
from dqcli.clean.text.normalize import fold

_SHORT_CODE = 3
_CHARACTERS_PER_EDIT = 5
_LONG_WORD = 8
_COINCIDENCE = 2
_BEYOND_EXPECTED = 5


class NearMatchFilter:
    """Of one column."""

    def __init__(self, error_rates: ErrorRates, validity: Validity) -> None:
        self.error_rates, self.validity = error_rates, validity
        self.counts = validity.column.counts()
        errors = self.counts[validity.is_invalid()].sum() + error_rates.most_typos()
        self.error_rate = errors / max(self.counts.sum(), 1)

    def may_be_typo(self, seen: str, right: str, *, needs_precedent: bool = False) -> bool:
        """Numbers and short codes lie close together, so their typos must have been shown."""
        likeness, length = TextDifference.of(seen, right), _differing(seen, right)
        if not likeness.distance:
            return True
        if _differ_by_a_prefix(seen, right):
            return False
        is_short_code = length <= _SHORT_CODE and sorted(seen) != sorted(right)
        if needs_precedent or likeness.in_digits or is_short_code or _extends_a_code(seen, right):
            return self.error_rates.has_seen_keystrokes(right, seen)
        is_close = likeness.distance <= max(length // _CHARACTERS_PER_EDIT, 1)
        return is_close or self.error_rates.has_seen_multiple_typos()

    def may_be_another_word(self, seen: str, right: str) -> bool:
        """As Iraq is beside Iran: a short word, to which no slip of the fingers leads.

        It is a typo all the same in a table that has such typos, unless it recurs as they do not.
        """
        # Nobody types an accent by accident, so only a list can say that it does not belong.
        if right.isascii() and any(c.isalpha() and not c.isascii() for c in seen):
            return not self.validity.is_listed
        strokes, length = classify_error(fold(right), fold(seen))[1], _differing(seen, right)
        is_of_the_fingers = len(strokes) == 1 and not strokes[0].is_distant_key
        if len(strokes) * _LONG_WORD <= length or (is_of_the_fingers and length > _SHORT_CODE):
            return False
        is_another = len(strokes) > 1 or fold(seen)[0] != fold(right)[0]
        is_word = all(s.is_distant_key if is_another else s.makes_a_word for s in strokes)
        if is_word and not self.error_rates.has_seen_distant_keys():
            return True
        chance = self.error_rate * exp(self.error_rates.log_chance(strokes, len(right)))
        return bool(self._rows(seen) > _COINCIDENCE + _BEYOND_EXPECTED * self._rows(right) * chance)

    def _rows(self, text: str) -> int:
        return int(self.counts[self.validity.column.vocabulary.find(text)])


def _differing(one: str, other: str) -> int:
    """The length of the words in which two texts differ: 1 for Plan A and Plan C."""
    own, its = set(one.casefold().split()), set(other.casefold().split())
    return max(len("".join(own - its)), len("".join(its - own)))


def _extends_a_code(seen: str, right: str) -> bool:
    """As AB-100A and jsmith2 do."""
    is_longer = seen.startswith(right) or seen.endswith(right)
    return is_longer and seen.replace(right, "", 1).isalnum() and any(map(str.isdigit, seen))


def _differ_by_a_prefix(one: str, other: str) -> bool:
    """As inactive and active do, or female and male."""
    short, long = sorted((fold(one), fold(other)), key=len)
    return len(long) - len(short) > 1 and long.endswith(short) and long[0].isalpha()
