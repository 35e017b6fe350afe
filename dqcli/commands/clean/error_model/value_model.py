"""The prior probability that a value is a correct value of its column."""

from functools import cached_property
from math import log

import numpy as np
from numpy.typing import ArrayLike

from dqcli.commands.clean.array_ops import Flags, Floats, Ints, ints, sample
from dqcli.commands.clean.error_model.near_match_rate import MAX_DISTANCE, TYPO_RARITY, ValueDensity
from dqcli.commands.clean.error_model.ngrams import CharacterNgrams
from dqcli.commands.clean.grouping import factorize
from dqcli.commands.clean.scoring.quality_function import QualityFunction
from dqcli.commands.clean.text.fuzzy_match import near_codes
from dqcli.commands.clean.text.normalize import unusual_shapes

_TRAINING_TEXTS = 10_000
_COMMONEST = 50


class ValueModel:
    """Value frequencies, backed off to character n-grams for unseen values.

    A value's `support` is its number of rows, or in a dependent column the keys that it wins.
    """

    def __init__(self, quality: QualityFunction, name: str, seed: int) -> None:
        self.column = quality.table[name]
        self.texts = self.column.vocabulary.texts
        self.validity = quality.validity[name]
        self.is_valid = self.validity.is_valid()
        self.fd_sets = quality.keyed_by(name)
        self.seed = seed
        self.rows = self.column.counts()
        self.support = self.rows * self.is_valid
        for term in quality.dependencies_of(name)[:1]:
            winners = term.votes.value[term.votes.wins_outright]
            unkeyed = self.column.codes[term.keys() < 0] if len(term.key) == 1 else ints([])
            held = np.concatenate([winners, unkeyed])
            self.support = np.bincount(held, minlength=len(self.rows)) * self.is_valid
        self.known = np.flatnonzero(self.support)
        self.is_closed = self.validity.is_listed
        self._log_spellings = np.full(len(self.rows), np.nan)

    @property
    def novelty(self) -> float:
        """The Good-Turing probability that a correct value occurs nowhere else."""
        return float((self.support == 1).sum() + 0.5) / float(self.support.sum() + 1)

    def log_spelling(self, codes: Ints) -> Floats:
        """Return the log probability that a new value has exactly this spelling."""
        fresh = factorize(codes[np.isnan(self._log_spellings[codes])])[0]
        if len(fresh):
            learned, spelling = self._spelling
            texts = [self.texts[code] for code in fresh.tolist()]
            self._log_spellings[fresh] = spelling.log_chances(texts, np.isin(fresh, learned))
        return self._log_spellings[codes]

    def log_chance(self, codes: Ints, own: Ints) -> Floats:
        """Return the log probability that a key has this value, leaving out its `own` support."""
        others = np.maximum(self.support[codes] - own, 0) / max(self.support.sum(), 1)
        novel = log(self.novelty) + self.log_spelling(codes)
        return np.logaddexp(safe_log((1 - self.novelty) * others), novel)

    def log_expected(self, codes: Ints) -> tuple[Floats, Floats]:
        """Return the log expected number of cells with each value: as a known and a new value."""
        held = self.rows * self.is_valid if self.fd_sets else (1 - self.novelty) * self.support
        as_known = safe_log(held[codes] + 0.5 * self.is_closed)
        return as_known, self.log_rare + self.log_spelling(codes)

    @property
    def log_rare(self) -> float:
        """The log number of correct singletons, which is tiny if the values are listed."""
        return log(0.1 if self.is_closed else self.density.rare)

    @property
    def log_twin(self) -> float:
        """The log probability that a new key is a given key's twin; 0 if this is no key."""
        return log(self.twin_rate / max(len(self.known), 1)) if self.fd_sets else 0.0

    @cached_property
    def _spelling(self) -> tuple[Ints, CharacterNgrams]:
        """The n-gram model and its training codes, which exclude likely typos."""
        learned = sample(self.known, _TRAINING_TEXTS, self.seed)
        common = np.argsort(-self.rows, kind="stable")[:_COMMONEST]
        common = common[(self.rows[common] >= TYPO_RARITY) & self.is_valid[common]]
        code, other, _ = near_codes(self.column, learned, common, MAX_DISTANCE)
        learned = np.setdiff1d(learned, code[TYPO_RARITY * self.rows[code] <= self.rows[other]])
        return learned, CharacterNgrams([self.texts[code] for code in learned.tolist()])

    @cached_property
    def density(self) -> ValueDensity:
        return ValueDensity(self.column, self.support, self.seed)

    @cached_property
    def may_be_correct(self) -> Flags:
        """Flags for the codes that could be correct. A key must be shaped like other keys."""
        if not self.fd_sets:
            return self.is_valid
        return self.is_valid & ~unusual_shapes(self.column, np.flatnonzero(self.support > 2))

    @cached_property
    def twin_rate(self) -> float:
        """The probability that a correct key has the same dependent values as another key."""
        return min((fd_set.twin_rate for fd_set in self.fd_sets), default=1.0)


def safe_log(values: ArrayLike) -> Floats:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(values), dtype=float)
