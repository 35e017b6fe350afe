"""The registry of repair operators, by the name that `use` gives them in a spec."""

from dqcli.commands.clean.operators.base import Operator
from dqcli.plugins import Registry

_BUILTINS = {
    "dependency": "dependency:DependencyOperator",
    "similar": "spelling:SimilarValue",
    "dictionary": "spelling:NearestListed",
    "case": "case_and_missing:CaseAndSpaces",
    "missing": "case_and_missing:BlankMissing",
    "units": "units:StripUnits",
    "times": "dates_and_times:ReformatTimes",
    "pattern": "patterns:FitPattern",
    "split": "split_swap:SplitCell",
    "swap": "split_swap:SwapCells",
    "impute": "map_clip_impute:Impute",
    "outliers": "outliers:ReplaceOutliers",
    "map": "map_clip_impute:MapValues",
    "clip": "map_clip_impute:ClipToRange",
    "nullify": "map_clip_impute:Nullify",
}

OPERATORS: Registry[type[Operator]] = Registry(
    "dqcli.operators",
    Operator,
    {name: f"{__package__}.{path}" for name, path in _BUILTINS.items()},
    is_named=True,
)


def default_operators() -> list[Operator]:
    """Return the operators of a spec that lists none. Installing a plugin never changes them."""
    return [OPERATORS[name]() for name in _BUILTINS if OPERATORS[name].is_default]
