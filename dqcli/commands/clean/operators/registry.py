"""The built-in operators, by the name that `use` gives them in a spec."""

from dqcli.commands.clean.operators.base import Operator
from dqcli.commands.clean.operators.case_and_missing import BlankMissing, CaseAndSpaces
from dqcli.commands.clean.operators.dates_and_times import ReformatTimes
from dqcli.commands.clean.operators.dependency import DependencyOperator
from dqcli.commands.clean.operators.map_clip_impute import ClipToRange, Impute, MapValues, Nullify
from dqcli.commands.clean.operators.outliers import ReplaceOutliers
from dqcli.commands.clean.operators.patterns import FitPattern
from dqcli.commands.clean.operators.spelling import NearestListed, SimilarValue
from dqcli.commands.clean.operators.split_swap import SplitCell, SwapCells
from dqcli.commands.clean.operators.units import StripUnits

OPERATORS: dict[str, type[Operator]] = {
    operator.name: operator
    for operator in (
        DependencyOperator,
        SimilarValue,
        NearestListed,
        CaseAndSpaces,
        BlankMissing,
        StripUnits,
        ReformatTimes,
        FitPattern,
        SplitCell,
        SwapCells,
        Impute,
        ReplaceOutliers,
        MapValues,
        ClipToRange,
        Nullify,
    )
}


def default_operators() -> list[Operator]:
    return [operator() for operator in OPERATORS.values() if operator.is_default]
