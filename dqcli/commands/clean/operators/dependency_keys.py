"""Repairs the key of a functional dependency, from the dependent values that identify it."""

from collections.abc import Sequence

import numpy as np

from dqcli.commands.clean.array_ops import RADIX, Flags, Ints, concat, lookup
from dqcli.commands.clean.grouping import distinct, equijoin, group_rank, row_hash, unique_index
from dqcli.commands.clean.operators.base import Proposals, RoundState
from dqcli.commands.clean.scoring.dependency_set import DependencySet
from dqcli.commands.clean.scoring.votes import NO_KEY
from dqcli.commands.clean.table import TextColumn
from dqcli.commands.clean.text.fuzzy_match import are_similar, edit_distances
from dqcli.commands.clean.text.normalize import join_names, unusual_shapes

_MAX_TARGETS = 40
_PROPOSED = 3
_SUSPICIOUSLY_RARER = 10
_TYPO_RATIO = 30
_RECURRING = 3
_DISTINCTIVE = 3
"""A value held by at most this many keys is enough to suggest them."""


class KeyRepairs:
    """Proposes the best-fitting keys for each suspect row. `column` is the key part to edit."""

    def __init__(
        self, state: RoundState, fd_set: DependencySet, column: TextColumn, min_support: float
    ) -> None:
        self.state, self.fd_set, self.column = state, fd_set, column
        self.validity = state.quality.validity[column.name]
        self.rows, self.violates = self._suspects(min_support)
        attested = column.codes[fd_set.samples[fd_set.sizes > 2]]
        self.is_unusual = unusual_shapes(column, attested)[column.codes[self.rows]]

    def propose(self) -> Proposals:
        fd_set, column = self.fd_set, self.column
        suspect, target, agrees = self._fitting(*self._candidates())
        rows, size = self.rows[suspect], fd_set.sizes[target]
        old, new = column.codes[rows], column.codes[fd_set.samples[target]]
        # A key with no violation changes only if it is missing, or a typo of a commoner key.
        is_commoner = self.is_unusual[suspect] | (size > lookup(fd_set.sizes, fd_set.group[rows]))
        is_misspelled = is_commoner & are_similar(column, old, new, least=0.5)
        kept = self.violates[suspect] | self.validity.is_missing()[old] | is_misspelled
        fit = 100 * agrees - 10 * np.minimum(edit_distances(column, old, new), 4) + np.log(size)
        kept &= group_rank(suspect, np.where(kept, fit, -np.inf)) < _PROPOSED
        return self._proposals(rows[kept], target[kept])

    def _suspects(self, min_support: float) -> tuple[Ints, Flags]:
        """Return one row per distinct suspect record, and whether it violates a term."""
        fd_set = self.fd_set
        violates = self.validity.is_invalid()[self.column.codes]
        for term in fd_set.terms:
            votes = term.votes
            # In a tie the winner is suspect too.
            loses = (~votes.wins | (votes.leads == 0)[votes.group]) & votes.is_clear(min_support)
            loses &= term.validity[term.name].is_valid()[votes.value]
            violates[votes.sample[loses]] = True
        is_suspect = violates | (fd_set.group < 0)
        if self.state.error_rates.has_seen_misspellings():
            sizes, votes = fd_set.sizes, fd_set.terms[0].votes
            is_rare = (sizes <= 2) | (_SUSPICIOUSLY_RARER * sizes <= fd_set.largest_twin)
            is_suspect[votes.sample[is_rare[votes.group]]] = True
        for term in fd_set.terms:
            is_suspect[term.votes.sample[fd_set.exceptions[term.name]]] = False
        rows = np.flatnonzero(is_suspect)
        first, _ = unique_index(row_hash(self._codes([*fd_set.key, *fd_set.names], rows)))
        rows = np.sort(rows[first])
        return rows, violates[rows]

    def _conflict_recurs(self) -> Flags:
        """Flag the suspects whose conflicting value is shared by several rows of their key."""
        recur = np.zeros(len(self.rows), dtype=bool)
        for term in self.fd_set.terms:
            votes = term.votes
            keys = lookup(votes.keys, self.fd_set.group[self.rows], NO_KEY)
            entry = votes.find(keys, term.column.codes[self.rows])
            recur |= lookup(votes.rows * ~votes.wins, entry) >= _RECURRING
        return recur

    def _candidates(self) -> tuple[Ints, Ints]:
        """Pair each suspect with the keys that share its profile, or one distinctive value."""
        fd_set, values = self.fd_set, self.fd_set.values(self.rows)
        keys = np.argsort(-fd_set.sizes, kind="stable")
        # A key much rarer than its twin is probably a typo itself, so it is no target.
        keys = keys[(_TYPO_RATIO * fd_set.sizes > fd_set.largest_twin)[keys]]
        suspect, key = equijoin(row_hash(values), fd_set.hashes[keys], most=_MAX_TARGETS)
        pairs = [suspect * RADIX + keys[key]]
        for value, profile in zip(values, fd_set.profiles, strict=True):
            support = np.bincount(profile[fd_set.sizes > 1], minlength=value.max(initial=0) + 1)
            distinctive = np.flatnonzero((support[value] <= _DISTINCTIVE) & (value > 0))
            suspect, key = equijoin(value[distinctive], profile[keys], most=_DISTINCTIVE)
            pairs.append(distinctive[suspect] * RADIX + keys[key])
        return np.divmod(distinct(concat(pairs)), RADIX)

    def _fitting(self, suspect: Ints, target: Ints) -> tuple[Ints, Ints, Ints]:
        """Keep the pairs whose key fits the row better than its own; count the agreeing values."""
        fd_set, rows = self.fd_set, self.rows[suspect]
        own_key, its_key = (self._codes(fd_set.key, at) for at in (rows, fd_set.samples[target]))
        is_this_part = np.array([[name == self.column.name] for name in fd_set.key])
        fits = (np.not_equal(own_key, its_key) == is_this_part).all(axis=0)

        agrees, differs = (flags.sum(axis=0) for flags in fd_set.compare(rows, target))
        group = fd_set.group[rows]
        own_agrees = fd_set.compare(rows, group)[0].sum(axis=0)
        is_tied = np.any([lookup(term.votes.leads, group, 1) == 0 for term in fd_set.terms], axis=0)
        is_commoner = is_tied | (fd_set.sizes[target] > lookup(fd_set.sizes, group))
        is_better = (agrees > own_agrees) | ((agrees == own_agrees) & (differs == 0) & is_commoner)
        # A conflict shared by several rows is no key typo, unless it fully matches the other key.
        is_plainly_another = (differs == 0) & (agrees - own_agrees > 1)
        fits &= ~self._conflict_recurs()[suspect] | is_plainly_another
        fits &= (agrees >= np.maximum(differs, 1)) & (is_better | self.is_unusual[suspect])
        return suspect[fits], target[fits], agrees[fits]

    def _proposals(self, rows: Ints, target: Ints) -> Proposals:
        """Propose the new key, and with it the dependent values that clearly win under that key."""
        fd_set = self.fd_set
        values = {self.column.name: self.column.cells(fd_set.samples[target])}
        agrees = fd_set.compare(rows, target)[0]
        for term, profile, is_same in zip(fd_set.terms, fd_set.profiles, agrees, strict=True):
            follows = ~is_same & term.votes.wins_outright[term.votes.starts][target]
            follows &= term.validity[term.name].is_valid()[profile[target]]
            if term.name in self.state.editable and follows.any():
                codes = np.where(follows, profile[target], term.column.codes[rows])
                values[term.name] = term.column.with_codes(codes).cells()

        def reason(index: int) -> str:
            names = [name for name, same in zip(fd_set.names, agrees, strict=True) if same[index]]
            key, others = join_names(fd_set.key), fd_set.sizes[target[index]]
            return f"the {key} of {others} other rows with this {join_names(names)}"

        where = tuple(name for name in (*fd_set.key, *fd_set.names) if name not in values)
        return Proposals(rows, values, reason, where)

    def _codes(self, names: Sequence[str], rows: Ints) -> list[Ints]:
        return [self.fd_set.table[name].codes[rows] for name in names]
