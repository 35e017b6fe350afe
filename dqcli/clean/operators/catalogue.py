"""The built-in operators, by the name that `use` gives them."""

from dqcli.clean.operators.base import Operator
from dqcli.clean.operators.dependency import DependencyRepair
from dqcli.clean.operators.misplaced import Split, Swap
from dqcli.clean.operators.outliers import Outliers
from dqcli.clean.operators.patterns import Pattern
from dqcli.clean.operators.requests import Clip, Impute, Map, Nullify
from dqcli.clean.operators.spellings import Dictionary, Similar
from dqcli.clean.operators.tidying import CaseAndSpaces, Missing
from dqcli.clean.operators.times import Times
from dqcli.clean.operators.units import Units

OPERATORS: dict[str, type[Operator]] = {
    operator.name: operator
    for operator in (
        DependencyRepair,
        Similar,
        Dictionary,
        CaseAndSpaces,
        Missing,
        Units,
        Times,
        Pattern,
        Split,
        Swap,
        Impute,
        Outliers,
        Map,
        Clip,
        Nullify,
    )
}


def default_operators() -> list[Operator]:
    return [operator() for operator in OPERATORS.values() if operator.is_default]
