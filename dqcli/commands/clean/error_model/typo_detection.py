"""Distinguishes typos from legitimate values that resemble another, like Iraq and Iran."""

from math import exp

from dqcli.commands.clean.error_model.error_rates import ErrorRates
from dqcli.commands.clean.error_model.error_types import classify_error
from dqcli.commands.clean.error_model.near_match_rate import TextDifference
from dqcli.commands.clean.scoring.validity import Validity
from dqcli.commands.clean.text.normalize import fold

_SHORT_CODE = 3
_CHARACTERS_PER_EDIT = 5
_LONG_WORD = 8
_COINCIDENCE = 2
_BEYOND_EXPECTED = 5


class NearMatchFilter:
    """Decides which near matches in one column may be treated as typos."""

    def __init__(self, error_rates: ErrorRates, validity: Validity) -> None:
        self.error_rates, self.validity = error_rates, validity
        self.counts = validity.column.counts()
        errors = self.counts[validity.is_invalid()].sum() + error_rates.most_typos()
        self.error_rate = errors / max(self.counts.sum(), 1)

    def may_be_typo(self, seen: str, right: str, *, needs_precedent: bool = False) -> bool:
        """Whether `seen` may be a typo of `right`. Numbers and short codes need a precedent."""
        difference, length = TextDifference.of(seen, right), _differing_length(seen, right)
        if not difference.distance:
            return True
        if _differ_by_a_prefix(seen, right):
            return False
        is_short_code = length <= _SHORT_CODE and sorted(seen) != sorted(right)
        if needs_precedent or difference.in_digits or is_short_code or _extends_a_code(seen, right):
            return self.error_rates.has_seen_keystrokes(right, seen)
        is_close = difference.distance <= max(length // _CHARACTERS_PER_EDIT, 1)
        return is_close or self.error_rates.has_seen_multiple_typos()

    def may_be_another_word(self, seen: str, right: str) -> bool:
        """Whether `seen` may be a word of its own: short, and no keyboard slip away from `right`.

        In a table known to have such typos it counts as one, unless it is too frequent for that.
        """
        # Accents are rarely accidental, so only a list of values can rule one out.
        if right.isascii() and any(c.isalpha() and not c.isascii() for c in seen):
            return not self.validity.is_listed
        strokes, length = classify_error(fold(right), fold(seen))[1], _differing_length(seen, right)
        is_keyboard_slip = len(strokes) == 1 and not strokes[0].is_distant_key
        if len(strokes) * _LONG_WORD <= length or (is_keyboard_slip and length > _SHORT_CODE):
            return False
        is_another = len(strokes) > 1 or fold(seen)[0] != fold(right)[0]
        is_word = all(s.is_distant_key if is_another else s.makes_a_word for s in strokes)
        if is_word and not self.error_rates.has_seen_distant_keys():
            return True
        chance = self.error_rate * exp(self.error_rates.log_chance(strokes, len(right)))
        return bool(self._rows(seen) > _COINCIDENCE + _BEYOND_EXPECTED * self._rows(right) * chance)

    def changes_number(self, seen: str, right: str) -> bool:
        """Whether the edit changes a signed or decimal number: 12.5 is not a typo of 125."""
        read = self.validity.column.format.numbers.parse
        if seen == f"({right})" and read(right):
            return True  # Accounting notation for a negative number.
        number = None if seen.isalnum() else read(seen)
        return number is not None and read(right) not in (None, number)

    def _rows(self, text: str) -> int:
        return int(self.counts[self.validity.column.vocabulary.find(text)])


def _differing_length(one: str, other: str) -> int:
    """Return the length of the words in which two texts differ: 1 for Plan A and Plan C."""
    own, its = set(one.casefold().split()), set(other.casefold().split())
    return max(len("".join(own - its)), len("".join(its - own)))


def _extends_a_code(seen: str, right: str) -> bool:
    """Whether `seen` is a code with a prefix or suffix added, like AB-100A or jsmith2."""
    is_longer = seen.startswith(right) or seen.endswith(right)
    return is_longer and seen.replace(right, "", 1).isalnum() and any(map(str.isdigit, seen))


def _differ_by_a_prefix(one: str, other: str) -> bool:
    """Whether one text is the other with a prefix, like inactive and active."""
    short, long = sorted((fold(one), fold(other)), key=len)
    return len(long) - len(short) > 1 and long.endswith(short) and long[0].isalpha()
