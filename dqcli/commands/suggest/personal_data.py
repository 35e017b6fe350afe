"""Detects personal data (PII) by a column's name or values. In doubt, it says yes."""

import re
from collections.abc import Callable, Collection

from dqcli.commands.suggest.name_hints import is_category, is_identifier, vocabulary, words

EMAIL = r"[^@ ]+@[^@ ]+\.[^@ ]+"

# Found inside longer words too, as in `emailaddress`.
_PARTS = re.compile(
    "e-?mail|phone|passport|passw|surname|(first|last|full|user|nick|maiden|vor|nach)name|birth"
    "|address|adress|salary|diagnos|ethnic|religio|gender|telefon|apellido|prenom|geburt"
    "|social_?sec|(credit|debit)_?card|api_?key"
)
_WORDS = vocabulary(
    "mail mobile cell tel fax msisdn ssn sin nino nhs tin mrn cpf dni iban bic pan cvv pin pwd "
    "secret token dob born age sex race nationality disability marital street addr ip login "
    "wage wages income lat lon lng latitude longitude licence license plate fname lname forename "
    "medication"
)
_PAIRS = re.compile(
    r"\b(card|account|acct|bank|national|tax|insurance) (no|num|number)\b|(national|tax) id"
)
_NAMES = vocabulary("name names nom nombre nome naam")
_PEOPLE = vocabulary(
    "customer client user person patient employee member owner author manager driver contact "
    "agent doctor student holder buyer seller sender recipient assignee guest passenger rep by"
)
_THINGS = vocabulary(
    "product item city town country county region state province company brand file table "
    "column department dept store shop category event plan model hospital measure airport "
    "station currency language colour color team type status"
)
_GIVEN_NAMES = vocabulary(
    "aaron adam ahmed alex ali alice amy ana andrew ann anna anne barbara ben bob brian carlos "
    "carol charles charlie chris daniel dave david elena elizabeth emily emma eric eve fatima "
    "frank george grace hannah hans helen henry ivan jack james jane jean jennifer jessica joe "
    "john jose joseph juan julia karen kate kevin laura linda lisa lucy luis maria marie mark "
    "mary matthew michael mike mohammed nancy olga oliver olivia omar patricia paul peter priya "
    "raj richard robert sam sara sarah sofia sophie steve susan thomas tom wei william yuki "
    "brown chen garcia johnson jones kim lee miller nguyen patel singh smith wang williams"
)

# One of these, anywhere in one value, is enough.
_CERTAIN = re.compile(
    r"""[\w.+-]@[\w-]+\.\w                                      # e-mail
      | \b\d{3}-\d\d-\d{4}\b                                    # social security
      | \b[A-Z]{2}\d\d[ ]?[A-Z\d]{4}[ ]?\d{4}[ ]?\d{4}          # IBAN
      | (?<![\w:])\+\d{1,3}[ -]?\(?\d[\d ()-]{6,}\d             # phone, international
      | \(\d{3}\)[ ]?\d{3}-\d{4} | \b\d{3}[-.]\d{3}[-.]\d{4}\b  # phone, American""",
    re.VERBOSE,
)
# These count only where most values match.
_LIKELY = re.compile(
    r"""(\d{1,3}\.){3}\d{1,3} | ([\da-f]{0,4}:){4,7}[\da-f]{0,4}  # IP or MAC address
      | 0[1-9][\d ()/-]{8,13} | (\d{3,4}[ -]){1,3}\d{4}           # phone
      | \d+\w?[ ].*\b(st|street|rd|road|ave|avenue|lane|ln|drive|dr|way|blvd|court)\b.*""",
    re.VERBOSE | re.IGNORECASE,
)


def is_personal(name: str, values: Collection[str], *, is_text: bool) -> bool:
    found = set(words(name))
    if _PARTS.search(name.lower()) or found & _WORDS or _PAIRS.search(" ".join(words(name))):
        return True
    if any(map(_CERTAIN.search, values)) or _share(_is_card, values) > 0.5:
        return True
    if not is_text:
        return False
    if _share(_LIKELY.fullmatch, values) > 0.5 or _share(_has_known_name, values) > 0.25:
        return True
    if is_category(name) or (found & _THINGS and not found & _PEOPLE):
        return False
    is_of_people = bool(found & _NAMES or _PEOPLE.intersection(words(name)[-1:]))
    return (is_of_people and not is_identifier(name)) or _share(_is_full_name, values) > 0.8


def _share(fits: Callable[[str], object], values: Collection[str]) -> float:
    return sum(bool(fits(value)) for value in values) / max(1, len(values))


def _has_known_name(value: str) -> bool:
    parts = re.split(r"[ ,._]+", value.lower())
    return len(parts) <= 4 and not _GIVEN_NAMES.isdisjoint(parts)


def _is_full_name(value: str) -> bool:
    parts = value.replace(",", " ").split()
    is_capitalised = bool(parts) and parts[0][:1].isupper() and parts[-1][:1].isupper()
    return 2 <= len(parts) <= 4 and is_capitalised and not any(map(str.isdigit, value))


def _is_card(value: str) -> bool:
    """Recognise a card number by its length and its Luhn check digit."""
    digits = re.sub("[ -]", "", value)
    if not re.fullmatch("[0-9]{13,19}", digits):
        return False
    weighted = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(sum(divmod(number, 10)) for number in weighted) % 10 == 0
