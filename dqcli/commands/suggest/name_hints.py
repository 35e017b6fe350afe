"""Guesses a column's role from its name: identifier, label, category, period or percentage."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")


def vocabulary(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_IDENTIFIERS = vocabulary("id key pk sk uuid guid no nr num number ref reference serial seq sku")
_LABELS = vocabulary("zip zipcode postcode postal plz code cd phone")
_PERIODS = vocabulary(
    "date dt day time ts timestamp epoch at year yr month week quarter period season hour "
    "batch run load file filename version release snapshot offset"
)
_CATEGORIES = vocabulary("type kind status state category class method mode level channel tier")
_PERCENTAGES = vocabulary("pct percent percentage")


def words(name: str) -> list[str]:
    """Split a name into words. `customerID`, `customer_id` and `Customer Id` give the same two."""
    return [word.lower() for word in _WORD.findall(name)]


def is_identifier(name: str) -> bool:
    found = words(name)
    return bool(found) and (found[-1] in _IDENTIFIERS or found[0] == "id")


def is_label(name: str) -> bool:
    """Tell whether the column's digits are a label, such as a postcode, and not a quantity."""
    return not _LABELS.isdisjoint(words(name))


def is_category(name: str) -> bool:
    return not _CATEGORIES.isdisjoint(words(name))


def grows(name: str) -> bool:
    """Tell whether later batches will bring new values, as with ids, periods and versions."""
    found = words(name)
    is_period = bool(found) and not _PERIODS.isdisjoint({found[0], found[-1]})
    return (is_identifier(name) or is_period) and not is_category(name)


def is_percentage(name: str) -> bool:
    return "%" in name or not _PERCENTAGES.isdisjoint(words(name))


def stem(name: str) -> str:
    """Join a name's words, each in the singular, so that names can be matched."""
    return "".join(re.sub(r"(ies|y|(?<=[sxh])es|e?s|e)$", "", word) or word for word in words(name))
