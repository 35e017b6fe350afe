"""Fits an invalid value to the shapes that its column's valid values have."""

import re
from collections.abc import Iterator, Sequence

from dqcli.clean.dates import forms_of, parse
from dqcli.clean.error_model.error_types import TypoKind
from dqcli.clean.error_model.near_matches import NearMatchFilter
from dqcli.clean.operators.base import (
    LOSSLESS,
    Operator,
    OperatorContext,
    Proposals,
    changes_number,
    rewrites,
    valid_sample,
    values_present,
)
from dqcli.clean.operators.templates import Templates
from dqcli.clean.scoring.validity import Validity
from dqcli.clean.table import TextColumn
from dqcli.methods.text import Text

_MODELS = 2000
_DATE_MODELS = 20
_LONGEST = 60
_NAME = re.compile(r"[^\W\d_]+([-'\u2019. ]+[^\W\d_]+)*\.?")
"""Among words of many lengths, one with accents, hyphens or spaces is no damaged code."""
_TOKEN = re.compile(r"[^\W_]+|[^\s<>\[\]\"']")


class FitPattern(Operator, frozen=True):
    """Mends a value that misses its pattern by its marks, a few characters, or text around it."""

    name = "pattern"

    def sweep(self) -> Sequence[bool]:
        """Whether it may guess."""
        return (False, True)

    def propose(
        self, context: OperatorContext, column: TextColumn, setting: bool
    ) -> Iterator[Proposals]:
        validity = context.quality.validity[column.name]
        invalid = values_present(column, validity.is_invalid() & ~validity.is_missing())
        if not invalid or not validity.has(Text):
            return
        fitter = _Fitter(context, validity, may_guess=setting)
        marked, guessed = [], []
        for code, text in invalid.items():
            if len(text) > _LONGEST or fitter.is_a_name(text):
                continue
            forms = fitter.remarked(text)
            marked += [(code, form) for form in forms]
            guessed += [] if forms else [(code, form) for form in fitter.guessed(text)]
        yield rewrites(column, marked, "the same characters in the pattern's layout", LOSSLESS)
        yield rewrites(column, guessed, "the likeliest near spelling that fits the pattern")


class _Fitter:
    def __init__(self, context: OperatorContext, validity: Validity, *, may_guess: bool) -> None:
        self.validity, self.near_matches = validity, NearMatchFilter(context.error_rates, validity)
        self.shapes = Templates(
            [t for t in valid_sample(validity, _MODELS) if len(t) <= 2 * _LONGEST]
        )
        self.dates = forms_of(valid_sample(validity, _DATE_MODELS), validity.column.notation.dates)
        # Where characters get dropped, a short number has not merely lost its leading zeros.
        self.may_pad = may_guess and context.error_rates.strokes[TypoKind.DROPPED] < 2
        self.may_guess = may_guess and not validity.is_contradicted()

    def is_a_name(self, text: str) -> bool:
        return self.shapes.are_of_words and bool(_NAME.fullmatch(text.strip()))

    def remarked(self, text: str) -> list[str]:
        return self._valid(self.shapes.remarked(text, may_pad=self.may_pad), text)

    def guessed(self, text: str) -> list[str]:
        if not self.may_guess:
            return []
        mended = self.shapes.mended(text)
        # All of them stand or fall together, since each is a rival of the others.
        is_a_slip = any(self.near_matches.may_be_typo(text, form) for form in mended)
        return self._valid([*mended * is_a_slip, *_parts(text, self.validity)], text)

    def _valid(self, forms: list[str], text: str) -> list[str]:
        return [
            form
            for form in dict.fromkeys(forms)
            if self.validity.accepts(form)
            and not changes_number(self.validity.column, text, form)
            and (not self.dates or any(parse(form, each) for each in self.dates))
        ]


def _parts(text: str, validity: Validity) -> list[str]:
    """The one longest run of whole words that is valid, if only a label or remark surrounds it."""
    tokens = [token.span() for token in _TOKEN.finditer(text)]
    # A part of a longer number is not the same value, so a run holds all the digits.
    numerals = [at for at, character in enumerate(text) if character.isdigit()]
    starts = [start for start, _ in tokens if start <= min(numerals, default=len(text))]
    ends = [end for _, end in tokens if end > max(numerals, default=0)]
    runs = [(start, end) for start in starts for end in ends if start < end]
    found = [(a, b) for a, b in runs if validity.accepts(text[a:b])]
    if not found:
        return []
    start, end = min(a for a, _ in found), max(b for _, b in found)
    is_whole = (start, end) in found and not _NAME.fullmatch(text[start:end])
    return [text[start:end]] if is_whole and end - start + 2 < len(text) else []
