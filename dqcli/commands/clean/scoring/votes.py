"""Weighted majority voting within each key of a functional dependency."""

from functools import cached_property

import numpy as np
from msgspec import Struct

from dqcli.commands.clean.array_ops import RADIX, Flags, Floats, Ints, concat, expand_ranges, lookup
from dqcli.commands.clean.candidates import Candidates, Codes, TouchedRows
from dqcli.commands.clean.grouping import (
    factorize,
    first_index,
    group_sum,
    index_of,
    row_hash,
    run_starts,
)
from dqcli.commands.clean.scoring.term import Footprints

NO_KEY = -1
# A score packs a vote's weight above a row count, so that one sum adds up both.
_ROWS = 1 << 26
_GRAIN = 20


def vote_score(weight: Floats) -> Ints:
    return np.rint(weight * _GRAIN).astype(np.int64) * _ROWS + 1


def rows_in(score: Ints) -> Ints:
    return score % _ROWS


def key_ids(parts: list[Ints], usable: list[Flags]) -> Ints:
    """Return an id for each row's key, or `NO_KEY` where a part of it is not usable."""
    whole = parts[0] if len(parts) == 1 else row_hash(parts)
    is_usable = np.all([flags[part] for part, flags in zip(parts, usable, strict=True)], axis=0)
    return np.where(is_usable, whole, NO_KEY)


class VoteCounts:
    """One entry per (key, value) pair, sorted by key and then by falling score.

    A key's first entry is its winner. NULL wins only if the key has no other value.
    """

    def __init__(self, key: Ints, value: Ints, score: Ints, sample: Ints) -> None:
        self.key, self.value, self.score = key, value, score
        self.sample = sample
        """One example row for each entry."""
        self.rows = rows_in(score)
        self.wins = run_starts(key)
        self.group = np.cumsum(self.wins) - 1
        self.starts = np.flatnonzero(self.wins)
        self.keys = key[self.starts]
        self.widths = np.diff(self.starts, append=len(key))
        self.sizes = group_sum(self.group, self.rows, len(self.keys)).astype(np.int64)

    @classmethod
    def count(cls, key: Ints, value: Ints, score: Ints) -> "VoteCounts":
        rows = np.flatnonzero(key != NO_KEY)
        key, value = key[rows], value[rows]
        keys, entry = factorize(key)
        # Most rows match their key's first row, so only the others need sorting.
        others = np.flatnonzero(value != value[first_index(entry, len(keys))][entry])
        pairs, pair = factorize(entry[others] * RADIX + value[others])
        entry[others] = len(keys) + pair
        total = np.zeros(len(keys) + len(pairs), dtype=np.int64)
        np.add.at(total, entry, score[rows])
        first = first_index(entry, len(total))
        order = np.lexsort((-total, key[first]))
        first = first[order]
        return cls(key[first], value[first], total[order], rows[first])

    @cached_property
    def support(self) -> Floats:
        return np.asarray(self.score // _ROWS / _GRAIN)

    @property
    def winner(self) -> Ints:
        """For each entry, the winning entry of its key."""
        return np.asarray(self.starts[self.group])

    @cached_property
    def leads(self) -> Ints:
        """The margin of each key's winner over the runner-up."""
        second = np.where(self.widths > 1, self.starts + 1, -1)
        return np.asarray(self.score[self.starts] - lookup(self.score, second))

    @cached_property
    def wins_outright(self) -> Flags:
        """Flags for the winners with more than twice the runner-up's score."""
        return np.asarray(self.wins & (2 * self.leads[self.group] > self.score))

    @cached_property
    def _index(self) -> tuple[Ints, Ints]:
        pairs = row_hash([self.key, self.value])
        order = np.argsort(pairs)
        return pairs[order], np.append(order, -1)

    def is_clear(self, least: float) -> Flags:
        """Flag the entries whose key's winner has at least this share of the votes."""
        total = group_sum(self.group, self.support)[self.group]
        return np.asarray(self.support[self.winner] >= least * total)

    def find(self, key: Ints, value: Ints) -> Ints:
        """Return the entry of each (key, value) pair, or -1."""
        pairs, order = self._index
        return order[index_of(pairs, row_hash([key, value]))]

    def only(self, keys: Ints) -> "VoteCounts":
        kept = np.isin(self.keys, keys)[self.group]
        return VoteCounts(self.key[kept], self.value[kept], self.score[kept], self.sample[kept])


class VoteChanges(Struct, frozen=True):
    """The score that each candidate adds to a (key, value) pair, or takes from it."""

    owner: Ints
    key: Ints
    value: Ints
    score: Ints


class DependencyScorer(Struct, frozen=True):
    """Scores candidates by the number of rows that differ from their key's winner.

    `codes` has the key columns, then the dependent one. A vote weighs `trust * vote_weight`.
    """

    codes: Codes
    usable: list[Flags]
    vote_weight: Floats
    trust: Floats
    votes: VoteCounts

    def reads(self, candidates: Candidates) -> bool:
        return candidates.edits_any(self.codes)

    def change(self, candidates: Candidates) -> Floats:
        changes, votes = self._vote_changes(candidates.touched_rows(self.codes)), self.votes
        # A poll is one key after one candidate, and an option is one value in that poll.
        polls, poll = factorize(row_hash([changes.owner, changes.key]))
        options, option = factorize(row_hash([poll, changes.value]))
        of_poll, of_option = first_index(poll, len(polls)), first_index(option, len(options))
        score = lookup(votes.score, votes.find(changes.key[of_option], changes.value[of_option]))
        np.add.at(score, option, changes.score)
        group = index_of(votes.keys, changes.key[of_poll])

        # The new winner is a changed option, or the best unchanged one.
        changed = np.bincount(poll[of_option], minlength=len(polls))
        depth = np.minimum(changed + 1, lookup(votes.widths, group))
        owner, entry = expand_ranges(lookup(votes.starts, group), depth)
        is_same = index_of(options, row_hash([owner, votes.value[entry]])) < 0
        best = np.zeros(len(polls), dtype=np.int64)
        np.maximum.at(best, poll[of_option], score)
        np.maximum.at(best, owner[is_same], votes.score[entry[is_same]])

        agreeing = rows_in(best) - lookup(votes.rows[votes.starts], group)
        arriving = group_sum(changes.owner, np.sign(changes.score), candidates.count)
        return arriving - group_sum(changes.owner[of_poll], agreeing, candidates.count)

    def footprints(self, candidates: Candidates) -> Footprints:
        """Return each candidate's rows, and its keys whose winner the candidates could change."""
        touched = candidates.touched_rows(self.codes)
        changes, votes = self._vote_changes(touched), self.votes
        keys, key = factorize(changes.key)
        group = index_of(votes.keys, keys)
        is_for_winner = changes.value == lookup(votes.value[votes.starts], group, -1)[key]
        weakens = is_for_winner == (changes.score < 0)
        threat = group_sum(key, np.abs(changes.score) * weakens, len(keys))
        is_open = (threat >= lookup(votes.leads, group))[key]
        return Footprints(
            concat([touched.owner, changes.owner[is_open]]),
            concat([-1 - touched.row, key[is_open]]),
            np.concatenate([np.ones(len(touched.row), dtype=bool), weakens[is_open]]),
        )

    def narrow(self, rows: Ints, candidates: Candidates) -> "DependencyScorer":
        codes = {name: column[rows] for name, column in self.codes.items()}
        # Different candidates may edit different parts of a key, so keep every combination.
        reached = np.ones(len(self.votes.keys), dtype=bool)
        for name in list(codes)[:-1]:
            held = self.codes[name][self.votes.sample[self.votes.starts]]
            new = candidates.new[candidates.edits_in(name)]
            reached &= np.isin(held, concat([codes[name], new]))
        votes = self.votes.only(self.votes.keys[reached])
        return DependencyScorer(codes, self.usable, self.vote_weight, self.trust[rows], votes)

    def _vote_changes(self, touched: TouchedRows) -> VoteChanges:
        both = [concat(pair) for pair in zip(touched.before, touched.after, strict=True)]
        key, value = key_ids(both[:-1], self.usable), both[-1]
        score = vote_score(np.tile(self.trust[touched.row], 2) * self.vote_weight[value])
        score[: len(touched.row)] *= -1
        keyed = key != NO_KEY
        return VoteChanges(np.tile(touched.owner, 2)[keyed], key[keyed], value[keyed], score[keyed])
