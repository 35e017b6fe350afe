"""How the search decides, and what it promises."""

import numpy as np
import pytest
from msgspec.structs import replace

from dqcli.commands.clean.operators.custom import CustomOperator
from dqcli.commands.clean.operators.registry import default_operators
from dqcli.commands.clean.repairs import Bound, Repair, apply_plan
from dqcli.commands.clean.search import round as rounds
from dqcli.commands.clean.search.main_loop import assess, search
from dqcli.commands.clean.search.problem import SearchSettings, Trust
from tests.clean import plugins
from tests.clean.noise import score, spoil
from tests.clean.tables import DEVELOPED_ON, HELD_BACK, code, dependency, inspections, make, pattern
from tests.clean.tasks import cleaned, lists_of, table_of, task_of

RULE = [dependency("k", "v")]
STEADY = [(f"k{n}", f"Town{'abcdefgh'[n]}ford") for n in range(8) for _ in range(6)]


def pairs(rows):
    return {"k": [row[0] for row in rows], "v": [row[1] for row in rows]}


def plugin(name, **parameters):
    return CustomOperator(use=f"tests.clean.plugins:{name}", parameters=parameters)


@pytest.fixture(scope="module")
def spoiled():
    sample = make(inspections, 1500)
    return task_of(spoil(sample.columns, sample.spoilable, 0.04), sample.quality)


@pytest.mark.parametrize("table", DEVELOPED_ON + HELD_BACK)
def test_errors_are_repaired_and_a_right_table_is_left_alone(table):
    truth, quality, spoilable = make(table, 2000, seed=1)
    dirty = spoil(truth, spoilable, 0.03, seed=1)
    found = score(dirty, cleaned(dirty, quality), truth)
    assert found.precision >= 0.98
    assert found.f1 >= 0.94
    assert cleaned(truth, quality) == truth


@pytest.mark.parametrize(
    "rows",
    [
        pytest.param([("x", "Alton"), ("x", "Bexley")], id="a tie"),
        pytest.param([("x", "Alton")] * 7 + [("x", "Bexley")] * 4, id="an established exception"),
        pytest.param([("x", "Townaforde")], id="a near spelling, where no typo is known"),
        pytest.param([("x", "")] * 5 + [("y", "")] * 5 + [("y", "Flat 2")], id="an optional value"),
        pytest.param([("N/A", "Alton")] * 3 + [("N/A", "Bexley")], id="a key that is missing"),
    ],
)
def test_what_is_no_evidence(rows):
    table = pairs(STEADY + rows)
    assert cleaned(table, [*RULE, {"method": "singletons", "column": "v"}]) == table


def test_a_rule_with_real_exceptions_mends_only_what_cannot_be_right():
    towns = ["Alton", "Bexley", "Corby", "Dover", "Epsom", "Frome", "Goole", "Hove"]
    rows = [(f"k{n}", towns[n % 8]) for n in range(80) for _ in range(20)]
    exceptions = [(f"k{n}", towns[(n + 1) % 8]) for n in range(8) for _ in range(1 + n % 4)]
    found = cleaned(pairs([*rows, *exceptions, ("k9", "Bexly"), ("k10", "")]), RULE)
    assert found == pairs([*rows, *exceptions, ("k9", "Bexley"), ("k10", "Corby")])


def test_a_row_unlike_its_key_in_three_values_is_not_overwritten():
    words = ["Alder", "Birch", "Cedar", "Holly", "Maple", "Rowan"]
    rows = [(f"k{n}", *[words[n]] * 3, "x", "y") for n in range(6) for _ in range(8)]
    rows.append(("k0", "Birch", "Cedar", "Spruce", "x", "y"))
    table = dict(zip("kabcde", map(list, zip(*rows, strict=True)), strict=True))
    assert cleaned(table, [dependency("k", "a b c d e")]) == table


def test_a_price_that_changed_is_no_slip():
    table = pairs([*STEADY, *[("sku", "71.99")] * 10, *[("sku", "73.99")] * 4])
    assert cleaned(table, RULE) == table


def test_rare_keys_among_dense_codes_are_not_merged():
    rng = np.random.default_rng(0)
    codes = rng.zipf(1.2, 30_000) * 7919 % 4000
    right = pairs([(f"{10_000 + n}", f"Town{n // 5}ford") for n in codes[:6000]])
    assert cleaned(spoil(right, {"v": ("typo",)}, 0.03), RULE)["k"] == right["k"]


def test_a_word_that_recurs_is_no_typo_even_among_random_ones():
    lands = ["Iran", "Germany", "Portugal", "Denmark"]
    typos = ["Gxrmany", "Portuxal", "Denxark", "Germqny", "Pkrtugal", "Dgnmark", "Gerpany"]
    table = {"v": lands * 100 + ["Iraq"] * 6 + typos}
    assert set(cleaned(table, [code("v", lands)])["v"]) == {*lands, "Iraq"}


def test_with_one_dependent_the_key_is_trusted():
    right = pairs(STEADY * 20)
    assert cleaned(spoil(right, {"v": ("other_row",)}, 0.03), RULE) == right


def test_confirmed_typos_are_evidence_where_no_rule_is_broken():
    towns = ["Springfield", "Manchester", "Wellington"]
    right = [(f"{town[0]}{n}", town) for town in towns for n in range(6) for _ in range(4)]
    slips = [("S0", "Sprinfield"), ("M0", "Manchster"), ("W0", "Welington"), ("lone", "Wellingtn")]
    assert cleaned(pairs(right + slips), RULE)["v"][-1] == "Wellington"
    assert cleaned(pairs(right + slips[-1:]), RULE)["v"][-1] == "Wellingtn"


@pytest.mark.parametrize(
    ("term", "rare"),
    [
        ({"method": "complete", "column": "w"}, "northern_regiox"),
        ({"method": "unique", "column": "w"}, "northern_regiox"),
        (pattern("w", r"\w+"), "northern_regiok"),
        (code("w", ["northern_region", "northern_regiox"]), "northern_regiox"),
    ],
    ids=["complete", "unique", "a keystroke never seen", "a listed value"],
)
def test_typos_elsewhere_do_not_condemn_a_valid_value(term, rare):
    typos = [(key, town.replace("w", "x")) for key, town in STEADY[::6]]
    table = pairs(STEADY * 5 + typos)
    table["w"] = [rare] + ["northern_region"] * (len(table["k"]) - 1)
    found = cleaned(table, [*RULE, term])
    assert found["w"] == table["w"]
    assert set(found["v"]) == {town for _, town in STEADY}


@pytest.mark.parametrize("values", [["a", "b", "c", "d", "e"], ["yes"] * 5 + ["no"]])
def test_a_false_rule_is_reported_instead_of_enforced(values):
    rng = np.random.default_rng(0)
    table = {"k": [str(n // 20) for n in range(400)], "v": rng.choice(values, 400).tolist()}
    outcome = search(task_of(table, RULE))
    assert not outcome.changes
    assert "contradicts 'dependency v on k'" in outcome.notes[0]


def reports():
    """Two reporters copy the same wrong times; the third is right."""
    rows = [
        (f"f{n}", f"{n + late}:00", source)
        for n in range(10)
        for source, late in (("copy1", 20), ("copy2", 20), ("tower", 0))
    ]
    return pairs(rows) | {"by": [row[2] for row in rows], "id": [str(n) for n in range(30)]}


@pytest.mark.parametrize(
    "given",
    [
        {"trust": Trust("by", ("tower",))},
        {
            "trust": Trust("by"),
            "examples": table_of({"id": ["0", "4", "8"], "v": ["0:00", "1:00", "2:00"]}),
        },
    ],
    ids=["preferred", "learned from examples"],
)
def test_trust_outweighs_a_majority(given):
    table = cleaned(reports(), RULE, key=["id"], protect=["k"], **given)
    assert table["v"] == [f"{n}:00" for n in range(10) for _ in range(3)]


def test_the_plan_gives_the_table_that_the_search_scored(spoiled):
    steps = []
    outcome = search(spoiled, steps.append)
    afresh = assess(replace(spoiled, table=outcome.cleaned))
    assert afresh.terms == outcome.after.terms
    assert outcome.converged
    assert outcome.after.total < outcome.before.total / 3
    assert steps[-1].repairs == len(outcome.plan)
    assert all(change.reason for change in outcome.changes)


def test_a_plan_is_conditional():
    table = table_of({"n": ["1", "9", "9"], "v": ["a", "a", "b"]})
    plan = [
        Repair("v", "a", "b", bound=Bound("n", ">", 5)),
        Repair("v", "b", "c", where={"n": "9"}),
        Repair("v", "gone", "d", row=0),
        Repair("v", "c", None, step=2),
    ]
    after, changes = apply_plan(table, plan)
    assert lists_of(after)["v"] == ["a", "b", ""]
    assert [(c.row, c.old, c.new) for c in changes] == [(1, "a", "b"), (2, "b", None)]


def test_blocks_workers_and_pruning_do_not_change_the_plan(spoiled, monkeypatch):
    whole = search(spoiled).plan
    monkeypatch.setattr(rounds, "_CANDIDATES_PER_BLOCK", 100)
    for workers in (1, 4):
        assert search(replace(spoiled, settings=SearchSettings(workers=workers))).plan == whole


def test_pruning_learns_to_skip_what_was_never_kept(monkeypatch):
    rows = [(f"k{n}", "Alton" if copy else f"{n}") for n in range(3000) for copy in range(4)]
    screens, screen = [], rounds.SearchRound.screen

    def watched(*arguments):
        screens.append(screen(*arguments))
        return screens[-1]

    monkeypatch.setattr(rounds, "_CANDIDATES_PER_BLOCK", 300)
    monkeypatch.setattr(rounds.SearchRound, "screen", watched)
    table = pairs(rows) | {"paid": ["8"] * len(rows)}
    terms = [*RULE, {"method": "amount", "column": "paid"}]
    after = cleaned(table, terms, operators=[*default_operators(), plugin("Halve")])
    assert after == table | {"v": ["Alton"] * len(rows)}
    assert screens[0].all()
    assert screens[-1].mean() < 0.1


def test_a_search_out_of_time_says_so(spoiled):
    outcome = search(replace(spoiled, settings=SearchSettings(seconds=1e-6)))
    assert not outcome.converged
    assert "ran out of time" in outcome.notes[-1]


def test_a_users_operator_is_swept_from_strict_to_loose():
    table = {"v": ["L", "Lds", "York", "Bath"]}
    operator = replace(plugin("Expand", letters=["1", "4"]), column=("v",))
    outcome = search(task_of(table, [code("v", ["Leeds", "York", "Bath"])], operators=[operator]))
    assert lists_of(outcome.cleaned)["v"] == ["Leeds", "Leeds", "York", "Bath"]
    assert [repair.reason for repair in outcome.plan] == ["up to 1 letters", "up to 4 letters"]


@pytest.mark.parametrize(
    "term",
    [
        {"method": "sql", "query": "SELECT count(*) FROM T WHERE paid > billed"},
        {"method": "rule", "holds": "paid <= billed"},
        {
            "method": "python",
            "function": "tests.clean.plugins:overpaid",
            "columns": ["paid", "billed"],
        },
    ],
)
def test_a_users_term_chooses_among_proposals(term):
    table = {"paid": ["10", "40", "8", "18"], "billed": ["10", "20", "9", "9"]}
    assert cleaned(table, [term], operators=[plugin("Halve")])["paid"] == ["10", "20", "8", "9"]


def test_an_operator_that_hangs_or_raises_costs_only_its_own_proposals():
    operators = [plugin("Hangs"), plugin("Raises"), *default_operators()]
    task = task_of(pairs([*STEADY, ("k0", "")]), RULE, operators=operators)
    outcome = search(replace(task, settings=SearchSettings(operator_seconds=0.3)))
    plugins.RELEASE.set()
    assert [change.new for change in outcome.changes] == ["Townaford"]
    assert "Hangs' did not finish" in outcome.notes[0]
    assert "RuntimeError: no licence" in outcome.notes[1]


@pytest.mark.parametrize("cells", [[], [""], ["x"]])
def test_tables_with_next_to_nothing(cells):
    terms = [*RULE, *({"method": m, "column": "v"} for m in ("smooth", "singletons", "unique"))]
    assert cleaned({"k": cells, "v": cells}, terms) == {"k": cells, "v": cells}


@pytest.mark.parametrize(
    ("strict", "loose", "steps"),
    [("1", "0.5", [1, 0.75, 0.5]), ("1", "3", [1, 3]), ("exact", "0.5", ["exact", 0.5])],
)
def test_only_fractions_get_a_step_between_strict_and_loose(strict, loose, steps):
    operator = CustomOperator(use="a:B", parameters={"level": {"strict": strict, "loose": loose}})
    assert [setting["level"] for setting in operator.sweep()] == steps
