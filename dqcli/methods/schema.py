"""The method `schema`: a table's columns and their types."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.standalone import ColumnCheck
from dqcli.methods.base import ZERO, Method, Subject
from dqcli.methods.metrics import Metric
from dqcli.model.expectations import Bound
from dqcli.model.tables import TypeName
from dqcli.model.yaml_keys import doc


def _counted(problem: str, description: str) -> Metric:
    return Metric(description, ("layout",), lambda layout: len(getattr(layout, problem)))


class Schema(Method, frozen=True):
    """Checks a table's columns and their types."""

    columns: Annotated[
        dict[str, Literal[TypeName, "any"] | None],
        doc("Each column's name and type; without it, those of the last run."),
    ] = {}

    name = "schema"
    is_incremental = False
    has_segments = False
    metrics = {
        "missing": _counted("missing", "listed columns that the table lacks"),
        "mistyped": _counted("mistyped", "listed columns of another type"),
        "extra": _counted("extra", "columns that are not listed"),
    }

    def aggregates(self, subject: Subject) -> dict[str, Aggregate]:
        wanted = tuple((name, family or "any") for name, family in self.columns.items())
        return {"layout": ColumnCheck(wanted)}

    def implied(self) -> dict[str, Bound]:
        return {"missing": ZERO, "mistyped": ZERO}

    def columns_in(self, names: Sequence[str]) -> list[str]:
        return list(names)

    def finding_columns(self, metric: str, states: dict[str, Any]) -> list[str]:
        return list(getattr(states["layout"], metric))
