"""The quality term for a functional dependency: a key determines a column."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
from rapidfuzz.distance import OSA

from dqcli.commands.clean.array_ops import Flags, Floats, Ints, lookup, to_mask
from dqcli.commands.clean.grouping import group_sum, index_of
from dqcli.commands.clean.scoring.term import QualityTerm
from dqcli.commands.clean.scoring.term_specs import Criterion
from dqcli.commands.clean.scoring.validity import Validity
from dqcli.commands.clean.scoring.votes import (
    NO_KEY,
    DependencyScorer,
    VoteCounts,
    key_ids,
    vote_score,
)
from dqcli.commands.clean.table import NULL, TextTable
from dqcli.commands.clean.text.normalize import fold, join_names

_ENOUGH_TO_JUDGE = 20
_COMMON = 0.03
_MIN_AGREEMENT = 0.25


class DependencyTerm(QualityTerm):
    """Scores one functional dependency. It reports the method's `conflicts`.

    Its cost differs from that count: votes are weighted, an empty cell conflicts like any other (so
    blanking gains nothing), and rows with an invalid or missing key are not grouped.
    """

    has_interactions = True

    def __init__(
        self,
        criterion: Criterion,
        table: TextTable,
        validity: Mapping[str, Validity],
        trust: Floats | None,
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
        """Whether the column is part of its own key, as a pattern such as `*` can make it."""
        return self.name in self.key

    def usable(self) -> list[Flags]:
        return [self.validity[name].is_valid() for name in self.key]

    def keys(self) -> Ints:
        return key_ids([self.table[name].codes for name in self.key], self.usable())

    @cached_property
    def votes(self) -> VoteCounts:
        weight = self.trust * self.validity[self.name].vote_weight()[self.column.codes]
        return VoteCounts.count(self.keys(), self.column.codes, vote_score(weight))

    def count(self) -> float:
        parts = [self.table[name].codes for name in self.key]
        present = [np.arange(len(self.table[name].vocabulary)) != NULL for name in self.key]
        value = self.column.codes
        key = np.where(value == NULL, NO_KEY, key_ids(parts, present))
        votes = VoteCounts.count(key, value, vote_score(np.zeros(len(key))))
        commonest = lookup(votes.value[votes.starts], index_of(votes.keys, key))
        return int(((key != NO_KEY) & (value != commonest)).sum())

    def cost(self) -> float:
        return float(self.votes.rows[~self.votes.wins].sum())

    def scorer(self) -> DependencyScorer:
        codes = {name: self.table[name].codes for name in (*self.key, self.name)}
        vote_weight = self.validity[self.name].vote_weight()
        return DependencyScorer(codes, self.usable(), vote_weight, self.trust, self.votes)

    def conflict_rate(self) -> float:
        """Return the share of valid values that lose their key's vote, among repeated keys."""
        votes = self.votes
        rows = votes.rows * self.validity[self.name].is_valid()[votes.value]
        voters = group_sum(votes.group, rows, len(votes.keys))
        compared = voters[voters > 1].sum()
        return float(rows[~votes.wins].sum() / compared) if compared >= _ENOUGH_TO_JUDGE else 0.0

    def is_contradicted(self) -> bool:
        """Whether the dependency looks false: most rows conflict, or agreement is near chance.

        With `trust`, sources are expected to disagree, so only an extreme conflict rate counts.
        """
        if self.has_trust:
            return self.conflict_rate() > 0.8
        return self.conflict_rate() > 0.5 or self._agreement_beyond_chance() < _MIN_AGREEMENT

    def _agreement_beyond_chance(self) -> float:
        """Return Fleiss-style kappa within keys, over values too common to be typos."""
        votes = self.votes
        rows = votes.rows * self._common_values()[votes.value]
        voters = group_sum(votes.group, rows, len(votes.keys))
        shares = group_sum(votes.value, rows) / max(rows.sum(), 1)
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
