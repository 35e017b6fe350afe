"""Every trap on every engine that can store it."""

import re

import pytest

from tests.conformance.engines import ENGINES
from tests.conformance.gaps import GAPS, cases_in, gaps_of
from tests.conformance.traps import TRAPS
from tests.conformance.verify import Refused, Run


def answered_traps():
    for name, kind in ENGINES.items():
        for trap in TRAPS.values():
            refused = {case for gap in gaps_of(name, trap) for case in cases_in(gap, trap)}
            if kind.can_store(trap) and (cases := [c for c in trap.cases if c not in refused]):
                yield pytest.param(
                    name, trap.only(cases), id=f"{name}-{trap.name}", marks=kind.marks
                )


def known_gaps():
    for gap in GAPS:
        trap, expected = TRAPS[gap.trap], pytest.mark.xfail(reason=gap.what, raises=Refused)
        for name in gap.engines:
            for case in cases_in(gap, trap):
                marks = [expected, *ENGINES[name].marks]
                yield pytest.param(
                    name, trap.only([case]), gap.says, id=f"{name}-{trap.name}-{case}", marks=marks
                )


@pytest.mark.parametrize(("engine", "trap"), list(answered_traps()), indirect=["engine"])
def test_the_answers_are_the_oracles(engine, trap, tmp_path):
    Run(engine, trap, tmp_path).assert_exact()


@pytest.mark.parametrize(("engine", "trap", "says"), list(known_gaps()), indirect=["engine"])
def test_a_known_gap_is_a_refusal(engine, trap, says, tmp_path):
    for fault in Run(engine, trap, tmp_path).faults().values():
        assert isinstance(fault, Refused) and re.search(says, str(fault)), fault
        raise fault
