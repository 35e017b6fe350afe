"""The price of an edit: the odds, in nats, that the value seen is right and the new one is not.

It is the chance of the value seen as a right value, over the chance that the new value was right
and was then corrupted into it. Below 0, the evidence favours the edit even if no rule does.
"""

from functools import cached_property
from math import log

import numpy as np
from msgspec import Struct

from dqcli.clean.arrays import Flags, Floats, Ints, firsts, hashed, numbered, sums
from dqcli.clean.evidence.lexicon import Lexicon, Likeness, safe_log
from dqcli.clean.evidence.noise import Noise
from dqcli.clean.evidence.slips import Slip, Stroke, slip_between
from dqcli.clean.evidence.trust import MOST_LEARNED
from dqcli.clean.moves import Moves
from dqcli.clean.quality.function import Quality
from dqcli.clean.quality.keyed import SingletonsTerm
from dqcli.clean.quality.votes import at, keys_of
from dqcli.clean.table import NULL

# The chance of one outcome among all those of a slip.
_LOG_SHARE = {Slip.SPACES: log(0.3), Slip.CASE: log(0.5), Slip.EXTRA: log(0.01)}
_NOVEL_REPLACEMENTS = 0.1
# Rows copy one another's mistakes, so each further row with the same one costs only so much.
_REPEAT = (3.5, 8.0)
_MOST_REPEATS_IF_INVALID = 12.0
_RULE_IS_RIGHT = 7.0
"""The odds, in nats, that a value which breaks a declared rule is wrong after all."""
_SPACES_MEANT = 11.0
_ENOUGH_SUSPECTS = 5


class Prices(Struct, frozen=True):
    """For each move. `doubt` is the odds that the right value is one that nobody proposed.

    `is_shown` says that its slips are of kinds that this table is known to have.
    """

    price: Floats
    doubt: Floats
    is_shown: Flags


class Edits(Struct, frozen=True):
    """One entry for each move's change of one value into another, in one column."""

    move: Ints
    old: Ints
    new: Ints
    rows: Ints
    weight: Floats
    is_backed: Flags
    """Whether other rows of the same key already hold the new value."""
    wins: Ints
    """1 where the old value is the winner of its key."""


class Slips(Struct, frozen=True):
    """How each edit's old value would have come from its new one."""

    kind: Ints
    log_chance: Floats
    log_options: Floats
    """Of how many values, all unseen, the same slip would have left the same trace."""


class Evidence:
    def __init__(self, quality: Quality, noise: Noise, seed: int) -> None:
        self.quality, self.noise, self.seed = quality, noise, seed
        self._lexicons: dict[str, Lexicon] = {}

    def lexicon(self, name: str) -> Lexicon:
        if name not in self._lexicons:
            self._lexicons[name] = Lexicon(self.quality, name, self.seed)
        return self._lexicons[name]

    def price(self, moves: Moves) -> Prices:
        price, doubt, shown, unshown = np.zeros((4, moves.count))
        for name in moves.edited_columns():
            edits = self._edits(moves, name)
            slips = self._slips(name, edits)
            own, odds = np.zeros((2, len(edits.move)))
            if edits.is_backed.any():
                own = self._against_a_vote(name, edits, slips)
            if not edits.is_backed.all():
                alone, odds = self._against_the_column(name, edits, slips)
                own, odds = np.where(edits.is_backed, own, alone), odds * ~edits.is_backed
            price += sums(edits.move, own, moves.count) + self._dissent_ended(moves, name)
            doubt += sums(edits.move, odds, moves.count)
            is_shown, is_alone = self._shown(name)[slips.kind], ~edits.is_backed
            shown += sums(edits.move, is_alone & is_shown, moves.count)
            unshown += sums(edits.move, is_alone & ~is_shown, moves.count)
        return Prices(price, doubt, (shown > 0) & (unshown == 0))

    @cached_property
    def _watched(self) -> dict[str, float]:
        watched = {}
        for name, validity in self.quality.validity.items():
            sizes = [term.tally.sizes for term in self.quality.determining(name)]
            voted = max((float(size[size > 2].sum()) for size in sizes), default=0.0)
            watched[name] = len(self.quality.table) if validity.tests else voted
        return watched

    def _rates(self, name: str) -> Floats:
        rates = self.noise.rates(
            name, self._watched, len(self.quality.table), is_key=not self.quality.determining(name)
        )
        rates[Slip.TYPO] = max(rates[Slip.TYPO], self._suspect_rate(name))
        return rates

    def _shown(self, name: str) -> Flags:
        shown = np.array([self.noise.has_shown(slip) for slip in Slip])
        shown[[Slip.TYPO, Slip.CASE, Slip.SPACES]] |= self._suspect_rate(name) > 0
        shown[Slip.OTHER] = False
        return shown

    def _suspect_rate(self, name: str) -> float:
        """Under `singletons`, rare values near common ones show slips if chance cannot."""
        terms = self.quality.guiding
        if not any(isinstance(term, SingletonsTerm) and name in term.columns for term in terms):
            return 0.0
        crowding = self.lexicon(name).crowding
        by_chance = crowding.rare * sum(crowding.peers.values())
        if crowding.suspects < _ENOUGH_SUSPECTS * (1 + by_chance):
            return 0.0
        return crowding.suspects / float(self.lexicon(name).holders.sum())

    def _edits(self, moves: Moves, name: str) -> Edits:
        touches = moves.touches({name: self.quality.table[name].codes})
        (old,), (new,) = touches.before, touches.after
        is_backed, leads, wins = np.zeros((3, len(old)), dtype=bool)
        for term in self.quality.determining(name):
            whole = moves.touches({n: self.quality.table[n].codes for n in (*term.key, name)})
            own = whole.before[-1] != whole.after[-1]
            key = keys_of([part[own] for part in whole.after[:-1]], term.usable())
            is_backed |= term.tally.find(key, new) >= 0
            entry = term.tally.find(key, old)
            leads |= np.append(term.tally.wins, False)[entry]
            wins |= np.append(term.tally.wins_outright, False)[entry]
        weight = np.ones(len(old))
        if name in self.quality.trust:
            trust = self.quality.trust[name][touches.row]
            # Once it is outvoted, a preferred report costs no more to mend than any good one.
            trust = np.where(leads, trust, np.minimum(trust, MOST_LEARNED))
            weight = np.where(self.lexicon(name).sound[old], trust, 1)
        entries, entry = numbered(hashed([touches.move, old, new]))
        first, size = firsts(entry, len(entries)), len(entries)
        return Edits(
            touches.move[first],
            old[first],
            new[first],
            np.bincount(entry),
            sums(entry, weight, size),
            sums(entry, ~is_backed, size) == 0,
            wins[first].astype(np.int64),
        )

    def _slips(self, name: str, edits: Edits) -> Slips:
        vocabulary, lexicon = self.quality.table[name].vocabulary, self.lexicon(name)
        pairs, pair = numbered(edits.old * len(vocabulary) + edits.new)
        found = []
        for old, new in zip(
            *(part.tolist() for part in np.divmod(pairs, len(vocabulary))), strict=True
        ):
            right = vocabulary[new]
            slip, strokes = slip_between(right, vocabulary[old])
            chance = self.noise.log_chance(strokes, len(right or "")) if strokes else 0.0
            options = 1
            for stroke in strokes:
                if stroke.meant.isdigit() and stroke.stroke is not Stroke.ADDED:
                    options *= 30 if stroke.stroke is Stroke.DROPPED else 10
            found.append((slip, _LOG_SHARE.get(slip, chance), log(options)))
        kinds, chances, options_ = np.array(found).reshape(-1, 3)[pair].T
        kind, rates = kinds.astype(np.int64), self._rates(name)
        specific = np.where(kind == Slip.OTHER, -np.inf, np.log(rates[kind]) + chances)
        # Any value may also have been replaced by another: mostly one from the same column.
        elsewhere = (lexicon.rows[edits.old] - edits.rows) / len(self.quality.table)
        novel = log(_NOVEL_REPLACEMENTS) + lexicon.log_spelling(edits.old)
        replaced = log(rates[Slip.OTHER]) + np.logaddexp(safe_log(elsewhere), novel)
        return Slips(kind, np.logaddexp(specific, replaced), options_)

    def _against_a_vote(self, name: str, edits: Edits, slips: Slips) -> Floats:
        """The key holds the new value already, so all that is saved is its holding the old too."""
        lexicon = self.lexicon(name)
        as_right = lexicon.log_chance(edits.old, edits.wins) * (slips.kind > Slip.WORD)
        again = np.clip(-slips.log_chance, *_REPEAT)
        return as_right - slips.log_chance + again * (edits.weight - 1)

    def _against_the_column(self, name: str, edits: Edits, slips: Slips) -> tuple[Floats, Floats]:
        """How many cells like the old one would be right, against how many slips would make."""
        lexicon = self.lexicon(name)
        held = lexicon.rows * lexicon.sound if lexicon.families else lexicon.holders
        reuse = 1 - (lexicon.novelty if not lexicon.families else 0)
        rare = 0.1 if lexicon.is_closed else lexicon.crowding.rare
        # For a key, being right also means having the new key's dependents by chance.
        twin = log(lexicon.twin_rate / max(len(lexicon.known), 1)) if lexicon.families else 0.0

        unseen = log(rare) + lexicon.log_spelling(edits.new)
        seen = safe_log(reuse * held[edits.new] + 0.5 * lexicon.is_closed)
        slipped = np.logaddexp(seen, unseen) + slips.log_chance
        is_sound = lexicon.sound[edits.old]
        as_right = log(rare) + np.where(
            is_sound,
            np.logaddexp(lexicon.log_spelling(edits.old) + twin, self._as_peer(lexicon, edits)),
            np.where(slips.kind > Slip.WORD, lexicon.log_spelling(edits.old), 0) + twin,
        )
        # Stray spaces are hardly ever meant, whatever the model of spelling makes of them.
        at_most = np.where(slips.kind == Slip.SPACES, unseen - _SPACES_MEANT, np.inf)
        as_right = np.minimum(as_right, at_most)
        staying = (lexicon.rows[edits.old] - edits.rows) * is_sound
        as_right = np.logaddexp(as_right, safe_log(staying.astype(float)))

        again = (edits.rows - 1) * np.clip(np.log(edits.rows) - 1 - slipped, 0, _REPEAT[1])
        again = np.maximum(again - np.log(edits.rows), 0)
        price = (
            as_right - slipped + np.where(is_sound, again, again.clip(0, _MOST_REPEATS_IF_INVALID))
        )

        others = np.minimum(safe_log(np.expm1(slips.log_options)) + unseen, log(rare))
        others += twin - np.logaddexp(seen, unseen)
        genuine = np.where(is_sound, -np.inf, price - _RULE_IS_RIGHT)
        doubt = np.exp(np.minimum(others, 50)) * (not lexicon.is_closed)
        doubt += np.exp(np.minimum(genuine, 50))
        return price, doubt

    def _as_peer(self, lexicon: Lexicon, edits: Edits) -> Floats:
        """The chance that a new right value is this very neighbour of the proposed one."""
        chances = np.full(len(edits.old), -np.inf)
        among = log(lexicon.twin_rate / max(len(lexicon.known), 1))
        is_gone = lexicon.rows[edits.old] == edits.rows
        for index in np.flatnonzero(lexicon.sound[edits.old] & ~edits.is_backed & is_gone).tolist():
            old, new = lexicon.texts[edits.old[index]], lexicon.texts[edits.new[index]]
            likeness = Likeness.of(old, new)
            near = log(lexicon.crowding.near(likeness))
            chances[index] = near + among - likeness.log_neighbours(len(new))
        return chances

    def _dissent_ended(self, moves: Moves, name: str) -> Floats:
        """A new key explains the values that a row alone held under its old one."""
        saved = np.zeros(moves.count)
        table = self.quality.table
        for term in (term for family in self.quality.keyed_by(name) for term in family):
            touches = moves.touches({n: table[n].codes for n in (*term.key, term.name)})
            first = firsts(touches.move, moves.count)
            move, first = np.flatnonzero(first >= 0), first[first >= 0]
            before, after = (
                [part[first] for part in side] for side in (touches.before, touches.after)
            )
            tally, value = term.tally, before[-1]
            left = tally.find(keys_of(before[:-1], term.usable()), value)
            joined = tally.find(keys_of(after[:-1], term.usable()), value)
            rows = at(tally.rows, left)
            ends = (rows == np.bincount(touches.move)[move]) & (
                rows < at(tally.sizes[tally.group], left)
            )
            ends &= (joined >= 0) & (value == after[-1]) & (value != NULL)
            ends &= before[term.key.index(name)] != after[term.key.index(name)]
            own = tally.wins_outright[left[ends]].astype(np.int64)
            saved[move[ends]] += self.lexicon(term.name).log_chance(value[ends], own)
        return saved
