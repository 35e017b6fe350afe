"""Finds the rows whose key is wrong, and the keys that their other values point to."""

from collections.abc import Sequence

import numpy as np

from dqcli.clean.array_ops import (
    RADIX,
    Flags,
    Ints,
    concat,
    distinct,
    equijoin,
    factorize,
    first_index,
    group_rank,
    lookup,
    row_hash,
)
from dqcli.clean.operators.base import OperatorContext, Proposals
from dqcli.clean.scoring.dependency_set import DependencySet
from dqcli.clean.scoring.votes import NO_KEY
from dqcli.clean.table import TextColumn
from dqcli.clean.text.fuzzy_match import are_similar, edit_distances
from dqcli.clean.text.normalize import join_names, unusual_shapes

_LOOKED_AT = 40
_PROPOSED = 3
_SUSPICIOUSLY_RARER = 10
_DWARFED = 30
_RECURRING = 3
_TELLING = 3
"""A value that at most this many keys hold points to them by itself."""


class KeyRepairs:
    """For each suspect row, the few keys that fit it best. `column` is the part to change."""

    def __init__(
        self,
        context: OperatorContext,
        fd_set: DependencySet,
        column: TextColumn,
        least_support: float,
    ) -> None:
        self.context, self.fd_set, self.column = context, fd_set, column
        self.validity = context.quality.validity[column.name]
        self.rows, self.is_troubled = self._suspects(least_support)
        attested = column.codes[fd_set.samples[fd_set.sizes > 2]]
        self.is_alien = unusual_shapes(column, attested)[column.codes[self.rows]]

    def batch(self) -> Proposals:
        fd_set, column = self.fd_set, self.column
        suspect, target, agrees = self._fitting(*self._candidates())
        rows, size = self.rows[suspect], fd_set.sizes[target]
        old, new = column.codes[rows], column.codes[fd_set.samples[target]]
        # A key that breaks no rule changes only if it is missing, or misspells a commoner one.
        is_commoner = self.is_alien[suspect] | (size > lookup(fd_set.sizes, fd_set.group[rows]))
        is_misspelled = is_commoner & are_similar(column, old, new, least=0.5)
        kept = self.is_troubled[suspect] | self.validity.is_missing()[old] | is_misspelled
        fit = 100 * agrees - 10 * np.minimum(edit_distances(column, old, new), 4) + np.log(size)
        kept &= group_rank(suspect, np.where(kept, fit, -np.inf)) < _PROPOSED
        return self._proposals(rows[kept], target[kept])

    def _suspects(self, least_support: float) -> tuple[Ints, Flags]:
        """One row of each kind whose key may be wrong, and whether it breaks a term."""
        fd_set = self.fd_set
        is_troubled = self.validity.is_invalid()[self.column.codes]
        for term in fd_set.terms:
            votes = term.votes
            # In a tie, the winner is as much in question as the others.
            is_odd = (~votes.wins | (votes.leads == 0)[votes.group]) & votes.is_clear(least_support)
            is_odd &= term.validity[term.name].is_valid()[votes.value]
            is_troubled[votes.sample[is_odd]] = True
        is_suspect = is_troubled | (fd_set.group < 0)
        if self.context.error_rates.has_seen_misspellings():
            sizes, votes = fd_set.sizes, fd_set.terms[0].votes
            is_rare = (sizes <= 2) | (_SUSPICIOUSLY_RARER * sizes <= fd_set.largest_twin)
            is_suspect[votes.sample[is_rare[votes.group]]] = True
        for term in fd_set.terms:
            is_suspect[term.votes.sample[fd_set.exceptions[term.name]]] = False
        rows = np.flatnonzero(is_suspect)
        kinds, kind = factorize(row_hash(self._codes([*fd_set.key, *fd_set.names], rows)))
        rows = np.sort(rows[first_index(kind, len(kinds))])
        return rows, is_troubled[rows]

    def _recur_in_dissent(self) -> Flags:
        """Suspects that share a value with several rows of their key, against its winner."""
        recur = np.zeros(len(self.rows), dtype=bool)
        for term in self.fd_set.terms:
            votes = term.votes
            keys = lookup(votes.keys, self.fd_set.group[self.rows], NO_KEY)
            entry = votes.find(keys, term.column.codes[self.rows])
            recur |= lookup(votes.rows * ~votes.wins, entry) >= _RECURRING
        return recur

    def _candidates(self) -> tuple[Ints, Ints]:
        """Pairs of a suspect and a key that has its whole profile, or a telling value of it."""
        fd_set, values = self.fd_set, self.fd_set.values(self.rows)
        keys = np.argsort(-fd_set.sizes, kind="stable")
        # A key that is dwarfed by its twin is more likely a slip itself than anyone's home.
        keys = keys[(_DWARFED * fd_set.sizes > fd_set.largest_twin)[keys]]
        suspect, key = equijoin(row_hash(values), fd_set.profile_hashes[keys], most=_LOOKED_AT)
        pairs = [suspect * RADIX + keys[key]]
        for value, profile in zip(values, fd_set.profiles, strict=True):
            support = np.bincount(profile[fd_set.sizes > 1], minlength=value.max(initial=0) + 1)
            telling = np.flatnonzero((support[value] <= _TELLING) & (value > 0))
            suspect, key = equijoin(value[telling], profile[keys], most=_TELLING)
            pairs.append(telling[suspect] * RADIX + keys[key])
        return np.divmod(distinct(concat(pairs)), RADIX)

    def _fitting(self, suspect: Ints, target: Ints) -> tuple[Ints, Ints, Ints]:
        """The pairs in which the key suits the row better than its own, and the values agreeing."""
        fd_set, rows = self.fd_set, self.rows[suspect]
        own_key, its_key = (
            self._codes(fd_set.key, each) for each in (rows, fd_set.samples[target])
        )
        is_this_part = np.array([[name == self.column.name] for name in fd_set.key])
        fits = (np.not_equal(own_key, its_key) == is_this_part).all(axis=0)

        agrees, differs = (flags.sum(axis=0) for flags in fd_set.compare(rows, target))
        group = fd_set.group[rows]
        at_home = fd_set.compare(rows, group)[0].sum(axis=0)
        is_tied = np.any([lookup(term.votes.leads, group, 1) == 0 for term in fd_set.terms], axis=0)
        is_commoner = is_tied | (fd_set.sizes[target] > lookup(fd_set.sizes, group))
        is_better = (agrees > at_home) | ((agrees == at_home) & (differs == 0) & is_commoner)
        # What several rows of a key share is no slip of the key, unless all of it is another's.
        is_plainly_another = (differs == 0) & (agrees - at_home > 1)
        fits &= ~self._recur_in_dissent()[suspect] | is_plainly_another
        fits &= (agrees >= np.maximum(differs, 1)) & (is_better | self.is_alien[suspect])
        return suspect[fits], target[fits], agrees[fits]

    def _proposals(self, rows: Ints, target: Ints) -> Proposals:
        """The row's other values follow the key, where the key's own are beyond doubt."""
        fd_set = self.fd_set
        values = {self.column.name: self.column.cells(fd_set.samples[target])}
        agrees = fd_set.compare(rows, target)[0]
        for term, profile, is_same in zip(fd_set.terms, fd_set.profiles, agrees, strict=True):
            follows = ~is_same & term.votes.wins_outright[term.votes.starts][target]
            follows &= term.validity[term.name].is_valid()[profile[target]]
            if term.name in self.context.editable and follows.any():
                codes = np.where(follows, profile[target], term.column.codes[rows])
                values[term.name] = term.column.with_codes(codes).cells()

        def reason(index: int) -> str:
            names = [name for name, same in zip(fd_set.names, agrees, strict=True) if same[index]]
            others = fd_set.sizes[target[index]]
            return (
                f"the {join_names(fd_set.key)} of {others} other rows with this {join_names(names)}"
            )

        where = tuple(name for name in (*fd_set.key, *fd_set.names) if name not in values)
        return Proposals(rows, values, reason, where)

    def _codes(self, names: Sequence[str], rows: Ints) -> list[Ints]:
        return [self.fd_set.table[name].codes[rows] for name in names]
