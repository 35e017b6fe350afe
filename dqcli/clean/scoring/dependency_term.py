"""The term for a key that determines a column."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
from rapidfuzz.distance import OSA

from dqcli.clean.array_ops import Flags, Floats, Ints, group_sum, index_of, lookup, to_mask
from dqcli.clean.scoring.criteria import Criterion
from dqcli.clean.scoring.term import QualityTerm
from dqcli.clean.scoring.validity import Validity
from dqcli.clean.scoring.votes import NO_KEY, DependencyScorer, VoteCounts, key_ids, vote_score
from dqcli.clean.table import NULL, TextTable
from dqcli.clean.text.normalize import fold, join_names

_ENOUGH_TO_JUDGE = 20
_COMMON = 0.03
_LEAST_AGREEMENT = 0.25


class DependencyTerm(QualityTerm):
    """Its figure is the method's `conflicts`. Its cost weighs the evidence, in three ways.

    The winner of a key is the best supported value, which need not be the commonest. An empty cell
    differs from it like any other, so blanking clears nothing. And an invalid key, or a word for
    missing, does not make its rows one thing.
    """

    has_interactions = True

    def __init__(
        self,
        criterion: Criterion,
        table: TextTable,
        validity: Mapping[str, Validity],
        trust: Floats | None = None,
    ) -> None:
        super().__init__(criterion, table)
        *key, self.name = self.columns
        self.key = tuple(dict.fromkeys(key))
        self.column = table[self.name]
        self.validity = {name: validity[name] for name in self.columns}
        self.has_trust = trust is not None
        self.trust = np.broadcast_to(1.0, len(table)) if trust is None else trust

    @property
    def label(self) -> str:
        return f"dependency {self.name} on {join_names(self.key)}"

    @property
    def always_holds(self) -> bool:
        """A pattern such as `*` also names the key's own columns."""
        return self.name in self.key

    def usable(self) -> list[Flags]:
        return [self.validity[name].is_valid() for name in self.key]

    def keys(self) -> Ints:
        return key_ids([self.table[name].codes for name in self.key], self.usable())

    @cached_property
    def votes(self) -> VoteCounts:
        weight = self.trust * self.validity[self.name].vote_weight()[self.column.codes]
        return VoteCounts.count(self.keys(), self.column.codes, vote_score(weight))

    def violating_rows(self) -> Ints:
        parts = [self.table[name].codes for name in self.key]
        present = [np.arange(len(self.table[name].vocabulary)) != NULL for name in self.key]
        value = self.column.codes
        key = np.where(value == NULL, NO_KEY, key_ids(parts, present))
        votes = VoteCounts.count(key, value, vote_score(np.zeros(len(key))))
        commonest = lookup(votes.value[votes.starts], index_of(votes.keys, key))
        return np.flatnonzero((key != NO_KEY) & (value != commonest))

    def cost(self) -> float:
        return float(self.votes.rows[~self.votes.wins].sum())

    def scorer(self) -> DependencyScorer:
        codes = {name: self.table[name].codes for name in (*self.key, self.name)}
        vote_weight = self.validity[self.name].vote_weight()
        return DependencyScorer(codes, self.usable(), vote_weight, self.trust, self.votes)

    def conflict_rate(self) -> float:
        """The share of sound values that differ from their winner, where a key has several."""
        votes = self.votes
        rows = votes.rows * self.validity[self.name].is_valid()[votes.value]
        voters = group_sum(votes.group, rows, len(votes.keys))
        compared = voters[voters > 1].sum()
        return float(rows[~votes.wins].sum() / compared) if compared >= _ENOUGH_TO_JUDGE else 0.0

    def is_contradicted(self) -> bool:
        """Whether most rows dissent, or the rows of a key agree hardly more than any two do.

        Reporters are expected to disagree, so with trust only the plainest case counts.
        """
        if self.has_trust:
            return self.conflict_rate() > 0.8
        return self.conflict_rate() > 0.5 or self._agreement_beyond_chance() < _LEAST_AGREEMENT

    def _agreement_beyond_chance(self) -> float:
        """Kappa over the column's common values, which slips do not explain."""
        votes = self.votes
        rows = votes.rows * self._common_values()[votes.value]
        voters = group_sum(votes.group, rows, len(votes.keys))
        shares = group_sum(votes.value, rows, 0) / max(rows.sum(), 1)
        chance = float(shares @ shares)
        several = voters > 1
        if voters[several].sum() < _ENOUGH_TO_JUDGE or chance > 1 - _COMMON:
            return 1.0
        agreeing = group_sum(votes.group, rows * (rows - 1), len(voters))[several]
        agreement = (agreeing / (voters[several] - 1)).sum() / voters[several].sum()
        return float(agreement - chance) / (1 - chance)

    def _common_values(self) -> Flags:
        counts = self.column.counts() * self.validity[self.name].is_valid()
        common = np.flatnonzero(counts >= max(5, _COMMON * counts.sum()))
        texts = self.column.vocabulary.texts
        top = int(counts.argmax())
        unlike = [
            code == top or OSA.normalized_similarity(texts[code], texts[top], processor=fold) < 0.5
            for code in common
        ]
        return to_mask(common[np.array(unlike, dtype=bool)], len(counts))
