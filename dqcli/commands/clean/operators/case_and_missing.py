"""Repairs letter case and spacing, and blanks placeholders for missing values."""

import re
from collections.abc import Callable, Iterator
from string import capwords
from typing import Annotated

import numpy as np

from dqcli.commands.clean.error_model.error_types import ErrorType
from dqcli.commands.clean.operators.base import (
    LOSSLESS,
    REQUESTED,
    Operator,
    Proposals,
    RoundState,
    rewrites,
)
from dqcli.commands.clean.scoring.validity import Validity
from dqcli.commands.clean.table import TextColumn
from dqcli.commands.clean.text.normalize import collapse_spaces, fold
from dqcli.model.yaml_keys import doc

_FEW = 0.05
_INNER_CAPITAL = re.compile(r"[A-Z][a-z]+[A-Z][a-z]")


class CaseAndSpaces(Operator, frozen=True):
    """Corrects the case and spacing of a value that is invalid, or unlike its column."""

    name = "case"

    def propose(self, state: RoundState, column: TextColumn, setting: None) -> Iterator[Proposals]:
        validity = state.quality.validity[column.name]
        if invalid := column.texts_where(validity.is_invalid()):
            usual = _usual_forms(validity, [*invalid])
            changes = []
            for code, text in invalid.items():
                plain = collapse_spaces(text)
                forms = (usual.get(plain.lower(), plain), *_recased(plain))
                if new := next(filter(validity.accepts, forms), None):
                    changes.append((code, new))
            yield rewrites(column, changes, "the same text in valid case and spacing", LOSSLESS)
        if validity.is_listed or not (self.column or state.quality.checks_spelling(column.name)):
            return
        for error, usual_form in _CONVENTIONS.items():
            if state.error_rates.has_seen(error):
                yield _unusual(validity, error, usual_form)


def _recased(text: str) -> list[str]:
    """Return the text in other cases. It skips those that change length (ß) or spoil McLeod."""
    forms = [text.upper(), text.lower()]
    forms += [] if _INNER_CAPITAL.search(text) else [text.title(), text.capitalize()]
    return [form for form in forms if len(form) == len(text)]


def _titled(text: str) -> str:
    return capwords(text, " ") if text.isupper() or text.islower() else text


_CONVENTIONS = {ErrorType.SPACES: collapse_spaces, ErrorType.CASE: _titled}


def _unusual(validity: Validity, error: ErrorType, usual: Callable[[str], str]) -> Proposals:
    """Propose normalizing the few valid values that break their column's convention."""
    column = validity.column
    breaks = column.vocabulary.derive(error, lambda text: usual(text) != text, False)
    counts = column.counts()
    is_convention = counts[breaks].sum() <= _FEW * counts.sum()
    odd = column.texts_where(breaks & validity.is_valid() & is_convention)
    changes = [(code, usual(text)) for code, text in odd.items()]
    return rewrites(column, changes, f"stray {error.name.lower()}, as in other cells of this table")


def _usual_forms(validity: Validity, codes: list[int]) -> dict[str, str]:
    """Map each of these values, in lower case, to its commonest valid spelling."""
    column = validity.column
    folds = column.vocabulary.derive("folds", lambda text: hash(fold(text)), 0)
    alike = np.flatnonzero(np.isin(folds, folds[codes]) & validity.is_valid())
    by_count = alike[np.argsort(column.counts()[alike], kind="stable")].tolist()
    return {text.lower(): text for text in (column.vocabulary.texts[code] for code in by_count)}


class BlankMissing(Operator, frozen=True):
    """Empties a cell that holds a placeholder for a missing value, such as N/A."""

    words: Annotated[
        tuple[str, ...], doc("Such words, in any case; by default the usual ones, where invalid.")
    ] = ()

    name = "missing"

    def propose(self, state: RoundState, column: TextColumn, setting: None) -> Iterator[Proposals]:
        validity = state.quality.validity[column.name]
        if self.words:
            words = set(map(fold, self.words))
            texts = column.texts_where()
            codes = [code for code, text in texts.items() if fold(text) in words]
        else:
            codes = [*column.texts_where(validity.is_missing() & validity.is_invalid())]
        cost = REQUESTED if self.words else LOSSLESS
        yield rewrites(column, [(code, None) for code in codes], "a word for missing", cost)
