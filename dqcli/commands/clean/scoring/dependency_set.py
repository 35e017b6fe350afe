"""All the functional dependencies that share one key."""

from functools import cached_property

import numpy as np

from dqcli.commands.clean.array_ops import Flags, Ints, concat, ints, lookup, to_mask
from dqcli.commands.clean.grouping import distinct, factorize, index_of, row_hash
from dqcli.commands.clean.scoring.dependency_exceptions import exceptions_to
from dqcli.commands.clean.scoring.dependency_term import DependencyTerm
from dqcli.commands.clean.text.fuzzy_match import are_similar

_TYPO_RATIO = 8


class DependencySet:
    """The dependencies on one key. A key's profile is its winning value under each of them.

    Keys with equal profiles are twins. All terms list the keys in one order, which `group` indexes.
    """

    def __init__(self, terms: list[DependencyTerm]) -> None:
        self.terms = terms
        self.table, self.key = terms[0].table, terms[0].key
        self.names = [term.name for term in terms]
        votes = terms[0].votes
        self.sizes, self.samples = votes.sizes, votes.sample[votes.starts]
        self.profiles = [term.votes.value[term.votes.starts] for term in terms]

    @cached_property
    def group(self) -> Ints:
        """The index of each row's key, or -1."""
        return index_of(self.terms[0].votes.keys, self.terms[0].keys())

    @cached_property
    def hashes(self) -> Ints:
        return row_hash(self.profiles)

    @cached_property
    def largest_twin(self) -> Ints:
        """For each key, the row count of the commonest key with the same profile."""
        _, profile = factorize(self.hashes)
        largest = np.zeros(len(profile), dtype=np.int64)
        np.maximum.at(largest, profile, self.sizes)
        return largest[profile]

    @cached_property
    def twin_rate(self) -> float:
        """The probability that a correct key has a twin, among keys too common to be typos."""
        attested = self.hashes[(self.sizes > 1) & (_TYPO_RATIO * self.sizes > self.largest_twin)]
        _, profile = factorize(attested)
        return float((np.bincount(profile)[profile] > 1).sum() + 0.5) / (len(attested) + 1)

    @cached_property
    def misfiled_rows(self) -> Ints:
        """Rows that conflict in several columns, and so probably belong to another key.

        That key may have no other row, so overwriting their values would lose a record.
        """
        rows, differs = self._conflicting_rows, self._differences
        is_odd = differs.sum(axis=0) >= 2
        rows, differs = rows[is_odd], differs[:, is_odd]
        unlike, novel = np.zeros((2, len(rows)))
        values, profiles = self.values(rows), self.profiles
        for term, value, profile, own in zip(self.terms, values, profiles, differs, strict=True):
            is_unlike = own & ~are_similar(term.column, value, profile[self.group[rows]])
            unlike += is_unlike
            novel += is_unlike & ~np.isin(value, profile)
        is_mostly_unlike = unlike >= max(2, 2 * len(self.terms) / 3)
        is_misfiled = (novel >= 2) | (is_mostly_unlike & (unlike + novel >= 3))
        is_misfiled |= unlike >= max(3, len(self.terms) / 2)
        return ints(rows[is_misfiled | np.isin(row_hash(values), self.hashes)])

    @cached_property
    def exceptions(self) -> dict[str, Flags]:
        """By dependent column, flags for the legitimate exceptions and their keys' winners."""
        differing = np.zeros(len(self.table), dtype=np.int32)
        differing[self._conflicting_rows] = self._differences.sum(axis=0)
        found = {}
        for term in self.terms:
            votes = term.votes
            exempt = exceptions_to(term, differing[votes.sample] < 2)
            found[term.name] = to_mask(concat([exempt, votes.winner[exempt]]), len(votes.rows))
        return found

    @cached_property
    def _conflicting_rows(self) -> Ints:
        """One row for each value that loses its key's vote."""
        return distinct(concat([term.votes.sample[~term.votes.wins] for term in self.terms]))

    @cached_property
    def _differences(self) -> Flags:
        return self.compare(self._conflicting_rows, self.group[self._conflicting_rows])[1]

    def values(self, rows: Ints) -> list[Ints]:
        return [term.column.codes[rows] for term in self.terms]

    def compare(self, rows: Ints, group: Ints) -> tuple[Flags, Flags]:
        """Flag, per dependency and row, where values agree with and differ from a key's profile."""
        agrees, differs = [], []
        for term, value, profile in zip(self.terms, self.values(rows), self.profiles, strict=True):
            is_missing, usual = term.validity[term.name].is_missing(), lookup(profile, group)
            is_given = ~is_missing[value] & ~is_missing[usual]
            agrees.append(is_given & (value == usual))
            differs.append(is_given & (value != usual))
        return np.array(agrees), np.array(differs)
