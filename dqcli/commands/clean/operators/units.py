"""Repairs numbers written with a unit, a currency or another column's separators."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from decimal import Decimal
from statistics import median
from typing import Annotated, NamedTuple

import numpy as np
from rapidfuzz.distance import OSA

from dqcli.commands.clean.operators.base import LOSSLESS, Operator, Proposals, RoundState, rewrites
from dqcli.commands.clean.scoring.validity import Validity
from dqcli.commands.clean.table import TextColumn
from dqcli.model.yaml_keys import doc
from dqcli.parsing.numbers import plain_from_any

_QUANTITY = re.compile(
    r"\s*(?P<sign>[-+]?)(?P<before>[$€£¥₹]|[A-Z]{3}(?= ))?\s*"
    r"(?P<number>[-+]?(\d+([.,' \u00a0]\d+)*|[.,]\d+))"
    r"\s*(?P<after>[%$€£¥₹]|°?[^\W\d_][\w/²³]*|°)?(?P<rest>\.?(\s[^\d]*)?)"
)
_SPELLINGS = (
    "% percent pct|$ usd dollar|€ eur euro|£ gbp|¥ jpy yen|₹ inr|oz ounce|lb pound|kg kilo kilogram"
    "|g gr gram|mg milligram|t ton tonne|l litre liter|ml millilitre milliliter|cl|gal gallon"
    "|mm millimetre millimeter|cm centimetre centimeter|m metre meter|km kilometre kilometer"
    "|in inch inche|ft foot feet|yd yard|mi mile|ms|s sec second|min minute|h hr hour|d day"
    "|wk week|mo month|y yr year|°c c celsius|°f f fahrenheit|kb|mb|gb|tb|w watt|kw|kwh|pc piece"
)
_UNITS = {word: line.split()[0] for line in _SPELLINGS.split("|") for word in line.split()}
# Words that change a number's meaning, so cannot be dropped: multipliers, signs and bounds.
_QUALIFIER = re.compile(
    r"[kKMB]|(?i:bn|mn|mio|(hundred|thousand|[mb]illion|dozen|lakh|crore)s?"
    r"|cr|dr|credit|debit|[ap]m|or|and|plus|max)"
)
_NEARLY_ALL = 0.9
_SAME_SCALE = 3


class Quantity(NamedTuple):
    """A cell parsed as a number, in plain notation, and a unit."""

    code: int
    digits: str
    unit: str
    is_spaced: bool
    is_a_letter: bool
    """Whether the unit is a single letter, which may be a typo instead."""


class StripUnits(Operator, frozen=True):
    """Strips the unit from a quantity, if the column has only one unit or `unit` names it."""

    unit: Annotated[str | None, doc("The column's unit; by default its only one.")] = None
    factors: Annotated[
        dict[str, Decimal] | None, doc("Other units, each with its size in that unit.")
    ] = None

    name = "units"
    is_local = True

    def propose(self, state: RoundState, column: TextColumn, setting: None) -> Iterator[Proposals]:
        validity = state.quality.validity[column.name]
        invalid = validity.invalid_texts().items()
        by_unit = defaultdict(list)
        for code, text in invalid:
            if quantity := _read(code, text, column):
                by_unit[quantity.unit].append(quantity)
        factors = {_unit(unit): size for unit, size in (self.factors or {}).items()}
        own = _unit(self.unit) if self.unit else _only_unit(by_unit, column)
        for unit, quantities in by_unit.items():
            if self.unit and unit == own:
                factors[unit] = Decimal(1)
            elif unit not in factors and unit in ("", own):
                factors |= _scale(quantities, validity)
            if unit in factors:
                yield _stripped(quantities, factors[unit], validity)


def _stripped(quantities: list[Quantity], factor: Decimal, validity: Validity) -> Proposals:
    """Propose the bare numbers of quantities that share a unit, multiplied by `factor`."""
    changes = []
    for code, digits, *_ in quantities:
        scaled = digits if factor == 1 else f"{(Decimal(digits) * factor).normalize():f}"
        if validity.accepts(new := validity.column.format.numbers.write(scaled)):
            changes.append((code, new))
    unit = quantities[0].unit
    reason = f"the number without its unit, {unit}" if factor == 1 else f"converted from {unit}"
    return rewrites(validity.column, changes, reason if unit else "the plain number", LOSSLESS)


def _read(code: int, text: str, column: TextColumn) -> Quantity | None:
    """Parse a text as a number with a unit, or return None."""
    found = _QUANTITY.fullmatch(text.replace("\u2212", "-"))
    if not found or column.format.numbers.plain(text):
        return None
    if any(_QUALIFIER.fullmatch(word) for word in (found["after"] or "", *found["rest"].split())):
        return None
    number = found["sign"] + found["number"]
    digits = column.format.numbers.plain(number)
    if not digits and number.lstrip("+-")[0].isdigit():
        digits = plain_from_any(number)
    word = found["before"] or found["after"] or ""
    is_a_letter = len(word) == 1 and word.isalpha()
    is_spaced = found.start("after") > found.end("number")
    return Quantity(code, digits, _unit(word), is_spaced, is_a_letter) if digits else None


def _unit(word: str) -> str:
    """Return a unit's standard spelling, or an unknown word in lower case."""
    word = word.lower().rstrip(".")
    return _UNITS.get(word) or _UNITS.get(word.removesuffix("s"), word)


def _only_unit(by_unit: dict[str, list[Quantity]], column: TextColumn) -> str | None:
    """Return the column's one unit, if any. It must be known or recur, to rule out a typo."""
    counts = column.counts()
    rows = Counter({u: sum(counts[q.code] for q in own) for u, own in by_unit.items() if u})
    if not rows:
        return None
    unit, most = rows.most_common(1)[0]
    if any(_is_another_unit(by_unit[other], unit) for other in rows if other != unit):
        return None
    recurs = len(by_unit[unit]) > 1 and most >= _NEARLY_ALL * rows.total()
    recurs &= unit in _UNITS or len(unit) > 1 or all(q.is_spaced for q in by_unit[unit])
    return unit if _is_known_unit(by_unit[unit]) or recurs else None


def _is_known_unit(quantities: list[Quantity]) -> bool:
    return quantities[0].unit in _UNITS and not all(each.is_a_letter for each in quantities)


def _is_another_unit(quantities: list[Quantity], unit: str) -> bool:
    """Whether these quantities have a really different unit, not a typo of the column's."""
    other = quantities[0].unit
    is_spaced = any(quantity.is_spaced for quantity in quantities)
    if other in _UNITS:
        return _is_known_unit(quantities) or is_spaced or unit.endswith(other)
    spellings = [unit, *(word for word, meant in _UNITS.items() if meant == unit)]
    is_misspelled = any(OSA.distance(other, word) <= 1 for word in spellings)
    return is_spaced and not is_misspelled


def _scale(quantities: list[Quantity], validity: Validity) -> dict[str, Decimal]:
    """Find the factor, if any, that brings the quantities into the range of the bare numbers."""
    column, unit = validity.column, quantities[0].unit
    bare = np.abs(column.numbers()[[*column.texts_where(validity.is_valid())]])
    bare = bare[bare > 0]
    if len(bare) < 5:
        return {unit: Decimal(1)}
    low, high = np.quantile(bare, [0.02, 0.98]).tolist()
    typical = median(abs(float(quantity.digits)) for quantity in quantities)
    for factor in (Decimal(1), *([Decimal("0.01")] if unit == "%" else [])):
        if not typical or low / _SAME_SCALE <= typical * float(factor) <= high * _SAME_SCALE:
            return {unit: factor}
    return {}
