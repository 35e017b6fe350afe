"""Corrects typos to a near match, taken from the column or from a list."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated

import numpy as np

from dqcli.commands.clean.array_ops import Flags, Ints, concat, ints
from dqcli.commands.clean.error_model.near_match_rate import TextDifference
from dqcli.commands.clean.error_model.typo_detection import NearMatchFilter
from dqcli.commands.clean.grouping import group_rank
from dqcli.commands.clean.operators.base import REQUESTED, Operator, Proposals, RoundState, rewrites
from dqcli.commands.clean.table import TextColumn
from dqcli.commands.clean.text.fuzzy_match import near_codes, near_pairs
from dqcli.methods.amount import Amount
from dqcli.methods.range import Range
from dqcli.model.yaml_keys import doc

_TOP_K = 10
_COST_PER_EDIT = 4.0

Distances = Annotated[
    tuple[Annotated[int, doc("", ge=0, le=10)], ...],
    doc("The most edits between two spellings, round by round."),
]


class SimilarValue(Operator, frozen=True):
    """Replaces an invalid or rare value by a commoner one with a similar spelling."""

    distance: Distances = (1, 3)

    name = "similar"
    first_round = 1

    def sweep(self) -> Sequence[int]:
        return sorted(self.distance)

    def propose(self, state: RoundState, column: TextColumn, setting: int) -> Iterator[Proposals]:
        validity = state.quality.validity[column.name]
        if validity.has(Amount, Range) or column.kind.is_number or validity.is_contradicted():
            return
        counts, is_valid = column.counts(), validity.is_valid()
        suspect = validity.is_invalid() & ~validity.is_missing()
        is_checked = self.column or state.quality.checks_spelling(column.name)
        if is_checked and _may_be_misspelled(state, column):
            suspect |= is_valid & (2 * counts <= counts.max(initial=0)) & ~_voted(state, column)
        # A valid value is replaced only by one that several rows hold.
        found = [
            _near_matches(column, suspect & ~is_valid, is_valid, setting),
            _near_matches(column, suspect & is_valid, is_valid & (counts > 1), setting),
        ]
        old, new, distance = map(concat, zip(*found, strict=True))
        texts = column.vocabulary.texts
        kept = np.flatnonzero(~is_valid[old] | (counts[new] >= 2 * counts[old]))
        kept = kept[group_rank(old[kept], np.log(counts[new[kept]]) - 5 * distance[kept]) < _TOP_K]
        pairs = zip(old[kept].tolist(), (texts[code] for code in new[kept].tolist()), strict=True)
        changes = _respellings(state, column, pairs)
        yield rewrites(column, changes, "the likeliest value in the column with a near spelling")


class NearestListed(Operator, frozen=True):
    """Replaces a value by the nearest of a list: `values`, or those that a term allows."""

    values: Annotated[
        tuple[str, ...], doc("The right spellings; by default a `code` or `reference` term's.")
    ] = ()
    distance: Distances = (1, 3)

    name = "dictionary"
    first_round = 1

    def sweep(self) -> Sequence[int]:
        return sorted(self.distance)

    def propose(self, state: RoundState, column: TextColumn, setting: int) -> Iterator[Proposals]:
        validity = state.quality.validity[column.name]
        words = [*filter(validity.accepts, self.values or validity.listed)]
        if not words or column.kind.is_number:
            return
        known = set(words)
        texts = column.texts_where(~validity.is_missing() if self.values else validity.is_invalid())
        suspects = {code: text for code, text in texts.items() if text not in known}
        suspect, word, distance = near_pairs([*suspects.values()], words, setting)
        kept = group_rank(suspect, -distance) < _TOP_K
        if not self.values and validity.is_contradicted():
            kept &= distance == 0
        old, reason = ints([*suspects])[suspect[kept]].tolist(), "the nearest listed value"
        pairs = zip(old, (words[at] for at in word[kept].tolist()), strict=True)
        if self.values:
            cost = REQUESTED + _COST_PER_EDIT * (distance[kept] - setting)
            yield rewrites(column, pairs, reason, cost.tolist())
        else:
            yield rewrites(column, _respellings(state, column, pairs), reason)


def _near_matches(column: TextColumn, suspect: Flags, target: Flags, most: int) -> tuple[Ints, ...]:
    """Return (suspect, target, distance) for near matches, preferring common targets."""
    counts = column.counts()
    suspects, targets = (np.flatnonzero(flags & (counts > 0)) for flags in (suspect, target))
    return near_codes(column, suspects, targets[np.argsort(-counts[targets], kind="stable")], most)


def _may_be_misspelled(state: RoundState, column: TextColumn) -> bool:
    """Whether to look for typos among valid values. Keys are left to the dependency operator."""
    if state.quality.validity[column.name].is_listed or state.quality.is_only_a_key(column.name):
        return False
    return state.error_rates.has_seen_misspellings() or state.quality.counts_singletons(column.name)


def _respellings(
    state: RoundState, column: TextColumn, pairs: Iterable[tuple[int, str]]
) -> list[tuple[int, str]]:
    """Keep the (code, new text) pairs in which the code may be a typo of the new text."""
    validity, texts = state.quality.validity[column.name], column.vocabulary.texts
    near_matches, is_valid = NearMatchFilter(state.error_rates, validity), validity.is_valid()
    is_strict = not state.quality.counts_singletons(column.name)

    def may_become(old: str, new: str, was_valid: bool) -> bool:
        # Valid values that differ only in their digits are different numbers.
        is_other_number = was_valid and TextDifference.of(old, new).in_digits
        if is_other_number or near_matches.changes_number(old, new):
            return False
        may_be = near_matches.may_be_typo(old, new, needs_precedent=was_valid and is_strict)
        return may_be and not near_matches.may_be_another_word(old, new)

    return [(code, new) for code, new in pairs if may_become(texts[code], new, is_valid[code])]


def _voted(state: RoundState, column: TextColumn) -> Flags:
    """Flag the codes that several rows of one key agree on, which are unlikely to be typos."""
    flags = np.zeros(len(column.vocabulary), dtype=bool)
    for term in state.quality.dependencies_of(column.name):
        flags[term.votes.value[term.votes.wins & (term.votes.rows > 1)]] = True
    return flags
