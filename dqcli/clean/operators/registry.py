"""The built-in operators, by the name that `use` gives them in a spec."""

from dqcli.clean.operators.base import Operator
from dqcli.clean.operators.case_and_missing import BlankMissing, CaseAndSpaces
from dqcli.clean.operators.dates_and_times import ReformatTimes
from dqcli.clean.operators.dependency import DependencyOperator
from dqcli.clean.operators.map_clip_impute import ClipToRange, Impute, MapValues, Nullify
from dqcli.clean.operators.outliers import ReplaceOutliers
from dqcli.clean.operators.patterns import FitPattern
from dqcli.clean.operators.spelling import NearestListed, SimilarValue
from dqcli.clean.operators.split_swap import SplitCell, SwapCells
from dqcli.clean.operators.units import StripUnits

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
