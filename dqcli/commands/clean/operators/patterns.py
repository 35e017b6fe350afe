"""Repairs values that miss a regular expression, using the templates of the valid values."""

import re
from collections.abc import Iterator, Sequence

from dqcli.commands.clean.error_model.error_types import TypoKind
from dqcli.commands.clean.error_model.typo_detection import NearMatchFilter
from dqcli.commands.clean.operators.base import LOSSLESS, Operator, Proposals, RoundState, rewrites
from dqcli.commands.clean.operators.format_templates import Templates
from dqcli.commands.clean.scoring.validity import Validity
from dqcli.commands.clean.table import TextColumn
from dqcli.methods.text import Text
from dqcli.parsing.date_guessing import forms_of, parse

_SAMPLE = 2000
_DATE_SAMPLE = 20
_LONGEST = 60
_NAME = re.compile(r"[^\W\d_]+([-'\u2019. ]+[^\W\d_]+)*\.?")
"""Matches a personal or place name, which must not be treated as a damaged code."""
_TOKEN = re.compile(r"[^\W_]+|[^\s<>\[\]\"']")


class FitPattern(Operator, frozen=True):
    """Fits a value to its pattern by changing punctuation or a few characters, or by trimming."""

    name = "pattern"

    def sweep(self) -> Sequence[bool]:
        """Reformat only at first, and allow guesses from the second round."""
        return (False, True)

    def propose(self, state: RoundState, column: TextColumn, setting: bool) -> Iterator[Proposals]:
        validity = state.quality.validity[column.name]
        invalid = validity.invalid_texts()
        if not invalid or not validity.has(Text):
            return
        fitter = _Fitter(state, validity, may_guess=setting)
        reformatted, guessed = [], []
        for code, text in invalid.items():
            if len(text) > _LONGEST or fitter.is_a_name(text):
                continue
            if forms := fitter.repunctuated(text):
                reformatted += [(code, form) for form in forms]
            else:
                guessed += [(code, form) for form in fitter.guessed(text)]
        yield rewrites(column, reformatted, "the same characters in the pattern's layout", LOSSLESS)
        yield rewrites(column, guessed, "the likeliest near spelling that fits the pattern")


class _Fitter:
    """Generates the valid rewrites of a column's invalid texts."""

    def __init__(self, state: RoundState, validity: Validity, *, may_guess: bool) -> None:
        self.validity, self.near_matches = validity, NearMatchFilter(state.error_rates, validity)
        self.templates = Templates([t for t in validity.sample(_SAMPLE) if len(t) <= 2 * _LONGEST])
        self.date_formats = forms_of(
            validity.sample(_DATE_SAMPLE), validity.column.format.dates.formats
        )
        # If typos drop characters, a short number may lack more than its leading zeros.
        self.may_pad = may_guess and state.error_rates.strokes[TypoKind.DROPPED] < 2
        self.may_guess = may_guess and not validity.is_contradicted()

    def is_a_name(self, text: str) -> bool:
        return self.templates.are_of_words and bool(_NAME.fullmatch(text.strip()))

    def repunctuated(self, text: str) -> list[str]:
        return self._valid(self.templates.repunctuated(text, may_pad=self.may_pad), text)

    def guessed(self, text: str) -> list[str]:
        if not self.may_guess:
            return []
        edited = self.templates.edited(text)
        # Propose all or none, because each is a rival of the others.
        is_typo = any(self.near_matches.may_be_typo(text, form) for form in edited)
        return self._valid((edited if is_typo else []) + _extracted(text, self.validity), text)

    def _valid(self, forms: list[str], text: str) -> list[str]:
        return [
            form
            for form in dict.fromkeys(forms)
            if self.validity.accepts(form)
            and not self.near_matches.changes_number(text, form)
            and (not self.date_formats or any(parse(form, each) for each in self.date_formats))
        ]


def _extracted(text: str, validity: Validity) -> list[str]:
    """Extract the longest valid run of words, if only a label or remark surrounds it."""
    tokens = [token.span() for token in _TOKEN.finditer(text)]
    # The run must hold all the digits, since part of a number is another value.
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
