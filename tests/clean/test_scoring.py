"""A move's score from the rows that it touches equals scoring the whole table afresh."""

import random

import numpy as np
import pytest

from dqcli.commands.clean.array_ops import ints
from dqcli.commands.clean.candidates import Candidates
from dqcli.commands.clean.scoring.quality_function import QualityFunction
from dqcli.commands.clean.search.conflicts import footprints_of, locally_best
from dqcli.methods.base import Parent
from tests.clean.tasks import criteria, table_of

ROWS = 24
CELLS = {"a": ["1", "2", "3", "x", "", "N/A"], "b": ["p", "q", ""], "c": ["u", "v", "w", "?", ""]}
TERMS = [
    {"method": "dependency", "key": ["a"], "column": "c"},
    {"method": "dependency", "key": ["a", "b"], "column": "c"},
    {"method": "dependency", "key": ["c"], "column": "b"},
    {"method": "amount", "column": "a"},
    {"method": "range", "column": "a", "range": [2, 3]},
    {"method": "text", "column": "c", "pattern": "[uv]"},
    {"method": "code", "column": "b", "values": ["p"]},
    {"method": "complete", "column": "c"},
    {"method": "unique", "key": ["a", "b"]},
    {"method": "singletons", "column": "c"},
    {"method": "smooth", "column": "n"},
    {"method": "rule", "holds": "b = 'p' OR c <> 'u'"},
    {
        "method": "reference",
        "key": ["b", "c"],
        "references": Parent("known", ("x", "y")),
        "parent": {"x": ["p", "q"], "y": ["u", "w"]},
    },
]


def random_case(seed, count):
    rng = random.Random(seed)
    cells = CELLS | {"n": [str(number) for number in range(20)]}
    table = table_of({name: rng.choices(values, k=ROWS) for name, values in cells.items()})
    trust = {"c": np.array(rng.choices([0.1, 1, 3], k=ROWS))} if seed % 2 else {}
    edits = []
    for move in range(count):
        for cell in rng.sample(range(ROWS * len(cells)), rng.choice([1, 1, 2, 6])):
            row, column = divmod(cell, len(cells))
            name = table.names[column]
            new = table[name].vocabulary.add(rng.choice(cells[name]) or None)
            edits.append((move, row, column, new))
    moves = Candidates(table.names, count, *ints(edits).T)
    return QualityFunction(table, [*criteria(TERMS, table.names)], trust), moves


@pytest.mark.parametrize("seed", range(8))
def test_incremental_scores_equal_fresh_ones(seed):
    quality, moves = random_case(seed, 15)
    afresh = [
        quality.on(moves.take(ints([m])).applied_to(quality.table)) for m in range(moves.count)
    ]
    for place, term in enumerate(quality.terms):
        expected = [after.terms[place].cost() - term.cost() for after in afresh]
        assert term.change(moves) == pytest.approx(expected), term.label


@pytest.mark.parametrize("seed", range(30))
def test_the_scores_of_moves_that_do_not_touch_add_up(seed):
    quality, moves = random_case(seed, 12)
    scorers = [scorer for term in quality.terms if (scorer := term.scorer())]
    apart = np.flatnonzero(locally_best(footprints_of(moves, scorers), np.arange(moves.count)))
    merged = moves.merge(apart, np.zeros_like(apart), 1)
    for scorer in scorers:
        assert scorer.change(merged)[0] == pytest.approx(scorer.change(moves)[apart].sum())


@pytest.mark.parametrize("seed", range(5))
def test_a_block_scores_as_the_whole_table_does(seed):
    quality, moves = random_case(seed, 3)
    rows, local = np.unique(moves.row, return_inverse=True)
    packed = Candidates(moves.names, moves.count, moves.owner, local, moves.column, moves.new)
    for scorer in filter(None, (term.scorer() for term in quality.terms)):
        assert scorer.narrow(rows, packed).change(packed) == pytest.approx(scorer.change(moves))
