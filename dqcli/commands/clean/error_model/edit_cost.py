"""The edit cost: the log odds, in nats, that the observed value is correct and the new one is not.

This is a noisy channel model: P(observed is correct) over P(new is correct) * P(new is corrupted
into observed). A negative cost favours the edit even if it fixes no violation.
"""

from functools import cached_property
from math import log

import numpy as np
from msgspec import Struct

from dqcli.commands.clean.array_ops import Flags, Floats, Ints
from dqcli.commands.clean.candidates import Candidates
from dqcli.commands.clean.error_model.column_edits import (
    ColumnEdits,
    column_edits,
    conflicts_resolved,
)
from dqcli.commands.clean.error_model.error_rates import ErrorRates
from dqcli.commands.clean.error_model.error_types import ErrorType, TypoKind, classify_error
from dqcli.commands.clean.error_model.near_match_rate import TextDifference
from dqcli.commands.clean.error_model.value_model import ValueModel, safe_log
from dqcli.commands.clean.grouping import factorize, group_sum
from dqcli.commands.clean.scoring.quality_function import QualityFunction

# The log probability of one particular outcome of an error type.
_LOG_SHARE = {ErrorType.SPACES: log(0.3), ErrorType.CASE: log(0.5), ErrorType.EXTRA: log(0.01)}
_NOVEL_REPLACEMENTS = 0.1
# Errors get copied, so the cost of each further row with the same one is kept in this range.
_REPEAT = (3.5, 8.0)
_MAX_REPEATS_IF_INVALID = 12.0
_RULE_IS_RIGHT = 7.0
"""The log odds that a value which violates a declared rule is really wrong."""
_SPACES_MEANT = 11.0
_MAX_LOG_ODDS = 50.0


class EditCosts(Struct, frozen=True):
    """Each candidate's cost, and the odds that the correct value is one nobody proposed.

    `has_precedent` is true if all its errors are of types already confirmed in this table.
    """

    cost: Floats
    other_odds: Floats
    has_precedent: Flags


class EditErrors(Struct, frozen=True):
    """For each edit, the error that would have turned the new value into the old one."""

    kind: Ints
    log_chance: Floats
    log_options: Floats
    """The log number of unseen values that the same error could have come from."""


class EditCostModel:
    """Computes the edit costs of candidates on one version of the table."""

    def __init__(self, quality: QualityFunction, error_rates: ErrorRates, seed: int) -> None:
        self.quality, self.error_rates, self.seed = quality, error_rates, seed
        self._models: dict[str, ValueModel] = {}

    def value_model(self, name: str) -> ValueModel:
        if name not in self._models:
            self._models[name] = ValueModel(self.quality, name, self.seed)
        return self._models[name]

    def cost(self, candidates: Candidates) -> EditCosts:
        """Sum each candidate's edit costs over the columns that it edits."""
        cost, other_odds, seen_types, unseen_types = np.zeros((4, candidates.count))
        for name in candidates.edited_columns():
            edits = column_edits(candidates, self.quality, name)
            errors = self._errors(name, edits)
            own, odds = np.zeros((2, len(edits.owner)))
            if edits.is_backed.any():
                own = self._by_vote(name, edits, errors)
            if not edits.is_backed.all():
                alone, odds = self._by_count(name, edits, errors)
                own, odds = np.where(edits.is_backed, own, alone), odds * ~edits.is_backed
            saved = self._key_change_cost(candidates, name)
            cost += group_sum(edits.owner, own, candidates.count) + saved
            other_odds += group_sum(edits.owner, odds, candidates.count)
            has_precedent, is_alone = self._precedents(name)[errors.kind], ~edits.is_backed
            seen_types += group_sum(edits.owner, is_alone & has_precedent, candidates.count)
            unseen_types += group_sum(edits.owner, is_alone & ~has_precedent, candidates.count)
        return EditCosts(cost, other_odds, (seen_types > 0) & (unseen_types == 0))

    @cached_property
    def _checked(self) -> dict[str, float]:
        """For each column, the number of cells in which a term would detect an error."""
        checked = {}
        for name, validity in self.quality.validity.items():
            sizes = [term.votes.sizes for term in self.quality.dependencies_of(name)]
            voted = max((float(size[size > 2].sum()) for size in sizes), default=0.0)
            checked[name] = len(self.quality.table) if validity.tests else voted
        return checked

    def _rates(self, name: str) -> Floats:
        is_key = self.quality.is_only_a_key(name)
        rates = self.error_rates.rates(name, self._checked, len(self.quality.table), is_key=is_key)
        rates[ErrorType.TYPO] = max(rates[ErrorType.TYPO], self._suspect_rate(name))
        return rates

    def _precedents(self, name: str) -> Flags:
        """Flag the error types that this table is known to have."""
        seen_types = np.array([self.error_rates.has_seen(error_type) for error_type in ErrorType])
        if self._suspect_rate(name) > 0:
            seen_types[[ErrorType.TYPO, ErrorType.CASE, ErrorType.SPACES]] = True
        seen_types[ErrorType.OTHER] = False
        return seen_types

    def _suspect_rate(self, name: str) -> float:
        """Estimate the typo rate from rare near matches, in a column with a `singletons` term."""
        if not self.quality.counts_singletons(name):
            return 0.0
        values = self.value_model(name)
        return values.density.suspects / max(float(values.support.sum()), 1)

    def _errors(self, name: str, edits: ColumnEdits) -> EditErrors:
        """Classify each edit's error, and compute its probability."""
        vocabulary, values = self.quality.table[name].vocabulary, self.value_model(name)
        pairs, pair = factorize(edits.old * len(vocabulary) + edits.new)
        found = []
        for old, new in (divmod(each, len(vocabulary)) for each in pairs.tolist()):
            right = vocabulary[new]
            error_type, strokes = classify_error(right, vocabulary[old])
            chance = self.error_rates.log_chance(strokes, len(right or "")) if strokes else 0.0
            options = 1
            for stroke in strokes:
                if stroke.meant.isdigit() and stroke.kind is not TypoKind.ADDED:
                    options *= 30 if stroke.kind is TypoKind.DROPPED else 10
            found.append((error_type, _LOG_SHARE.get(error_type, chance), log(options)))
        kinds, chances, log_options = np.array(found).reshape(-1, 3)[pair].T
        kind, rates = kinds.astype(np.int64), self._rates(name)
        specific = np.where(kind == ErrorType.OTHER, -np.inf, np.log(rates[kind]) + chances)
        # Any value may also have been replaced outright, usually by another from its column.
        elsewhere = (values.rows[edits.old] - edits.rows) / len(self.quality.table)
        novel = log(_NOVEL_REPLACEMENTS) + values.log_spelling(edits.old)
        replaced = log(rates[ErrorType.OTHER]) + np.logaddexp(safe_log(elsewhere), novel)
        return EditErrors(kind, np.logaddexp(specific, replaced), log_options)

    def _by_vote(self, name: str, edits: ColumnEdits, errors: EditErrors) -> Floats:
        """Cost edits to a value that other rows of the same key already hold."""
        values = self.value_model(name)
        as_right = values.log_chance(edits.old, edits.wins) * (errors.kind > ErrorType.WORD)
        again = np.clip(-errors.log_chance, *_REPEAT)
        return as_right - errors.log_chance + again * (edits.weight - 1)

    def _by_count(self, name: str, edits: ColumnEdits, errors: EditErrors) -> tuple[Floats, ...]:
        """Cost edits from the column's frequencies alone. Also return the odds of another value."""
        values = self.value_model(name)
        seen, unseen = values.log_expected(edits.new)
        meant = np.logaddexp(seen, unseen)
        corrupted = meant + errors.log_chance
        was_valid = values.is_valid[edits.old]
        staying = (values.rows[edits.old] - edits.rows) * was_valid
        as_right = np.logaddexp(self._as_a_new_value(values, edits, errors), safe_log(staying))

        # Repeats of one error follow a Poisson law, whereas correct values often repeat.
        each = np.clip(np.log(edits.rows) - 1 - corrupted, 0, _REPEAT[1])
        again = np.maximum((edits.rows - 1) * each - np.log(edits.rows), 0)
        again = np.where(was_valid, again, np.minimum(again, _MAX_REPEATS_IF_INVALID))
        cost = as_right - corrupted + np.where(staying > 0, (edits.rows - 1) * _REPEAT[1], again)

        others = np.minimum(safe_log(np.expm1(errors.log_options)) + unseen, values.log_rare)
        others += -np.inf if values.is_closed else values.log_twin - meant
        genuine = np.where(was_valid, -np.inf, cost - _RULE_IS_RIGHT)
        return cost, np.exp(np.minimum(np.logaddexp(others, genuine), _MAX_LOG_ODDS))

    def _as_a_new_value(self, values: ValueModel, edits: ColumnEdits, errors: EditErrors) -> Floats:
        """Return the log expected number of correct singletons spelled like the old value."""
        spelled = np.where(errors.kind > ErrorType.WORD, values.log_spelling(edits.old), 0)
        chance = np.logaddexp(spelled + values.log_twin, self._as_near_match(values, edits))
        # Stray spaces are almost never intended, whatever the n-gram model says.
        if_spaces = np.minimum(chance, values.log_spelling(edits.new) - _SPACES_MEANT)
        return np.where(errors.kind == ErrorType.SPACES, if_spaces, chance) + values.log_rare

    def _as_near_match(self, values: ValueModel, edits: ColumnEdits) -> Floats:
        """Return the log probability that the old value is a correct near match of the new."""
        chances = np.full(len(edits.old), -np.inf)
        among = log(values.twin_rate / max(len(values.known), 1))
        is_gone = values.rows[edits.old] == edits.rows
        is_open = values.may_be_correct[edits.old] & ~edits.is_backed & is_gone
        for index in np.flatnonzero(is_open).tolist():
            old, new = values.texts[edits.old[index]], values.texts[edits.new[index]]
            difference = TextDifference.of(old, new)
            near = log(values.density.near(difference))
            chances[index] = near + among - difference.log_neighbours(len(new))
        return chances

    def _key_change_cost(self, candidates: Candidates, name: str) -> Floats:
        """Return the (negative) cost of the dependency conflicts that changing a key resolves."""
        saved = np.zeros(candidates.count)
        for term in (term for fd_set in self.quality.keyed_by(name) for term in fd_set.terms):
            candidate, entry = conflicts_resolved(candidates, term, name)
            own = term.votes.wins_outright[entry].astype(np.int64)
            saved[candidate] += self.value_model(term.name).log_chance(term.votes.value[entry], own)
        return saved
