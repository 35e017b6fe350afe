"""Finds the key that a row's dependent values point to."""

from functools import cached_property

import numpy as np

from dqcli.clean.arrays import (
    RADIX,
    Flags,
    Ints,
    distinct,
    firsts,
    hashed,
    joined,
    marked,
    matches,
    numbered,
    ranks,
)
from dqcli.clean.evidence.lexicon import profiles
from dqcli.clean.evidence.slips import Slip
from dqcli.clean.operators.base import Batch, View
from dqcli.clean.operators.neighbours import are_alike, distances
from dqcli.clean.quality.dependency import DependencyTerm
from dqcli.clean.quality.votes import at
from dqcli.clean.table import Column
from dqcli.clean.words import listed, shape_of

_LOOKED_AT = 40
_PROPOSED = 3
_DWARFED = 30
_KEYS_PER_SHAPE = 10
_TELLING = 3
"""A value that at most this many keys hold points to them by itself."""


class Family:
    """The dependencies on one key. A key's profile is its winning value under each of them."""

    def __init__(self, terms: list[DependencyTerm]) -> None:
        self.terms = terms
        self.table, self.key, self.tally = terms[0].table, terms[0].key, terms[0].tally
        self.profiles = profiles(terms)

    @property
    def group(self) -> Ints:
        return self.terms[0].group

    def strangers(self, term: DependencyTerm) -> Flags:
        """The term's entries for rows that seem to be of a key which has no other row.

        Several of such a row's values are unlike its key's and found under no key. To overwrite
        them, or the key's own with them, would lose a record.
        """
        tally = term.tally
        if len(self.terms) < 2 or term.has_trust:
            return np.zeros(len(tally.rows), dtype=bool)
        entries = np.flatnonzero(~tally.wins)
        rows, group = tally.sample[entries], tally.group[entries]
        differs = self._compare(rows, group)[1]
        kept = np.flatnonzero(differs.sum(axis=0) >= 2)
        unlike, novel = np.zeros((2, len(kept)))
        for each, profile, own in zip(self.terms, self.profiles, differs[:, kept], strict=True):
            value = each.column.codes[rows[kept]]
            is_unlike = own & ~are_alike(each.column, value, profile[group[kept]])
            unlike += is_unlike
            novel += is_unlike & ~np.isin(value, profile)
        is_mostly_unlike = unlike >= max(2, 2 * len(self.terms) / 3)
        entries = entries[kept[novel >= np.where(is_mostly_unlike, unlike < 3, 2)]]
        return marked(joined([entries, tally.winner[entries]]), len(tally.rows))

    def key_repairs(self, view: View, column: Column, *, with_ties: bool) -> Batch:
        """For each suspect row, the few keys that fit it best; its other values follow the key."""
        rows, is_troubled = self._suspects(view, column, with_ties)
        suspect, target = self._candidates(rows)
        is_alien = self._is_alien(column, rows)
        row, sample = rows[suspect], self.tally.sample[self.tally.starts[target]]
        fits = column.codes[row] != column.codes[sample]
        for name in set(self.key) - {column.name}:
            fits &= self.table[name].codes[row] == self.table[name].codes[sample]
        agrees, differs = (flags.sum(axis=0) for flags in self._compare(row, target))
        fits &= (agrees >= np.maximum(differs, 1)) & (
            is_troubled[suspect] | (differs == 0) | is_alien[suspect]
        )
        fits &= self._is_better_home(rows, suspect, target, agrees) | is_alien[suspect]
        suspect, target, row, sample, agrees = (
            each[fits] for each in (suspect, target, row, sample, agrees)
        )

        old, new, size = column.codes[row], column.codes[sample], self.tally.sizes[target]
        is_near = are_alike(column, old, new, least=0.5)
        is_empty = self.terms[0].validity[column.name].hollow()[old]
        is_larger = size > at(self.tally.sizes, self.group[row])
        fit = 100 * agrees - np.minimum(distances(column, old, new), 4) * 10 + np.log(size)
        kept = np.flatnonzero(
            is_troubled[suspect] | is_empty | (is_near & (is_larger | is_alien[suspect]))
        )
        kept = kept[ranks(suspect[kept], fit[kept]) < _PROPOSED]
        return self._batch(view, column, row[kept], target[kept], sample[kept])

    def _is_alien(self, column: Column, rows: Ints) -> Flags:
        """Keys of a shape that no attested key has, where those have few shapes."""
        shapes = column.vocabulary.derive(
            "shape", lambda texts: [hash(shape_of(t)) for t in texts], 0
        )
        attested = self.tally.sample[self.tally.starts[self.tally.sizes > 2]]
        usual = distinct(shapes[column.codes[attested]])
        is_regular = _KEYS_PER_SHAPE * len(usual) <= len(attested)
        return np.asarray(is_regular & ~np.isin(shapes[column.codes[rows]], usual))

    @cached_property
    def largest_twin(self) -> Ints:
        """For each key, the rows of the commonest key with the same profile."""
        _, profile = numbered(hashed(self.profiles))
        largest = np.zeros(len(profile), dtype=np.int64)
        np.maximum.at(largest, profile, self.tally.sizes)
        return largest[profile]

    def _is_better_home(self, rows: Ints, suspect: Ints, target: Ints, agrees: Ints) -> Flags:
        """A row leaves only for a key that more of its values fit, or that more rows bear out."""
        group = self.group[rows]
        own = self._compare(rows, group)[0].sum(axis=0)
        size = self.tally.sizes[target]
        is_tied = np.any([at(t.tally.leads, group, 1) == 0 for t in self.terms], axis=0)
        rival = np.where(is_tied, at(self.tally.sizes, group) // 2 - 1, at(self.tally.sizes, group))
        return np.asarray(
            (agrees > own[suspect]) | ((agrees == own[suspect]) & (size > rival[suspect]))
        )

    def _batch(self, view: View, column: Column, row: Ints, target: Ints, sample: Ints) -> Batch:
        values = {column.name: column.cells(sample)}
        differs = ~self._compare(row, target)[0]
        for term, profile, own in zip(self.terms, self.profiles, differs, strict=True):
            if term.name in view.editable and own.any():
                is_sure = term.tally.wins_outright[term.tally.starts][target]
                is_sure &= term.validity[term.name].sound()[profile[target]]
                codes = np.where(own & is_sure, profile[target], term.column.codes[row])
                values[term.name] = term.column.with_codes(codes).cells()
        names = [term.name for term in self.terms]

        def reason(index: int) -> str:
            agreeing = [name for name, own in zip(names, differs, strict=True) if not own[index]]
            rows = self.tally.sizes[target[index]]
            return f"{listed(agreeing)} identify the {listed(self.key)} of {rows} other rows"

        where = tuple(name for name in (*self.key, *names) if name not in values)
        return Batch(row, values, reason, where)

    def _suspects(self, view: View, column: Column, with_ties: bool) -> tuple[Ints, Flags]:
        """One row of each kind whose key may be wrong, and whether it breaks a term."""
        is_troubled = self.terms[0].validity[column.name].invalid()[column.codes]
        for term in self.terms:
            tally = term.tally
            # In a tie, the winner is as much in question as the others.
            is_odd = np.where((tally.leads == 0)[tally.group], with_ties, ~tally.wins)
            is_troubled[tally.sample[is_odd & term.validity[term.name].sound()[tally.value]]] = True
        is_suspect = is_troubled | (self.group < 0)
        if any(view.noise.has_shown(slip) for slip in (Slip.TYPO, Slip.CASE, Slip.SPACES)):
            is_small = (self.tally.sizes <= 2) | (10 * self.tally.sizes <= self.largest_twin)
            is_suspect[self.tally.sample[is_small[self.tally.group]]] = True
        rows = np.flatnonzero(is_suspect)
        names = [*self.key, *(term.name for term in self.terms)]
        kinds, kind = numbered(hashed([self.table[name].codes[rows] for name in names]))
        rows = np.sort(rows[firsts(kind, len(kinds))])
        return rows, is_troubled[rows]

    def _candidates(self, rows: Ints) -> tuple[Ints, Ints]:
        """Pairs of a row's place and a key with its whole profile, or with a telling value."""
        by_size = np.argsort(-self.tally.sizes, kind="stable")
        # A key that is dwarfed by its twin is more likely a slip itself than anyone's home.
        by_size = by_size[(_DWARFED * self.tally.sizes > self.largest_twin)[by_size]]
        values = [term.column.codes[rows] for term in self.terms]
        row, key = matches(hashed(values), hashed(self.profiles)[by_size], most=_LOOKED_AT)
        pairs = [row * RADIX + by_size[key]]
        for value, profile in zip(values, self.profiles, strict=True):
            attested = np.bincount(
                profile[self.tally.sizes > 1], minlength=value.max(initial=0) + 1
            )
            telling = np.flatnonzero((attested[value] <= _TELLING) & (value > 0))
            row, key = matches(value[telling], profile[by_size], most=_TELLING)
            pairs.append(telling[row] * RADIX + by_size[key])
        return np.divmod(distinct(joined(pairs)), RADIX)

    def _compare(self, rows: Ints, group: Ints) -> tuple[Flags, Flags]:
        """For each dependency and row: whether its value agrees with that key's, or differs."""
        agrees, differs = [], []
        for term, profile in zip(self.terms, self.profiles, strict=True):
            value, hollow = term.column.codes[rows], term.validity[term.name].hollow()
            usual = at(profile, group)
            is_given = ~hollow[value] & ~hollow[usual]
            agrees.append(is_given & (value == usual))
            differs.append(is_given & (value != usual))
        return np.array(agrees), np.array(differs)
