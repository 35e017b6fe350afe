from collections.abc import Sequence
from typing import Annotated, Any, Literal

from msgspec import field

from dqcli.commands.prepare.query import casts
from dqcli.commands.prepare.query.cte import Cte
from dqcli.commands.prepare.stats import scoring
from dqcli.commands.prepare.stats.scoring import INTERCEPT, LinearModel, Point
from dqcli.commands.prepare.step_base import Input, Step, StepContext
from dqcli.model.errors import MeasureError
from dqcli.model.yaml_keys import InvalidKey, doc

Model = Literal["linear", "logistic", "kmeans"]


class ScoreStep(Step, frozen=True, kw_only=True):
    """Applies a linear or logistic model, or finds the nearest centroid, in one scan."""

    model: Annotated[Model | None, doc("The kind of model.")] = None
    coefficients: Annotated[Point, doc("`{column: weight}`.")] = {}
    intercept: Annotated[float, doc("The constant term.")] = 0.0
    classes: Annotated[
        dict[str, LinearModel], doc("logistic: a line for each of several classes.")
    ] = {}
    centroids: Annotated[
        dict[str, Point] | tuple[Point, ...], doc("Points, listed or by name.")
    ] = ()
    table: Annotated[Input | None, doc("Coefficients in a table, as `regress` gives them.")] = None
    into: Annotated[str | None, doc("The result's name.")] = field(default=None, name="as")

    def __post_init__(self) -> None:
        if sum(map(bool, (self.coefficients, self.classes, self.centroids, self.table))) != 1:
            raise InvalidKey(
                "model", "Give one of 'coefficients', 'classes', 'centroids' or 'table'."
            )
        models = {"kmeans"} if self.centroids else {"logistic"}
        if self.coefficients or self.table:
            models.add("linear")
        if self.model and self.model not in models:
            raise InvalidKey("model", f"These keys are not those of a '{self.model}' model.")
        points = list(self._centroids().values())
        if not all(point and point.keys() == points[0].keys() for point in points):
            raise InvalidKey("centroids", "Give every centroid the same columns.")

    def inputs(self) -> Sequence[Input]:
        return [self.table] if self.table else []

    def apply(self, rows: Cte, context: StepContext) -> Cte:
        if self.centroids:
            return scoring.nearest(rows, self._centroids(), self.into or "cluster")
        if self.classes:
            return scoring.multinomial(rows, self.classes, self.into or "score")
        line = LinearModel(self.coefficients, self.intercept)
        if self.table:
            line = _read(context.rows_of(self.table))
        scored = scoring.logistic if self.model == "logistic" else scoring.linear
        return scored(rows, line, self.into or "score")

    def _centroids(self) -> dict[Any, Point]:
        points = self.centroids
        return {**points} if isinstance(points, dict) else dict(enumerate(points))


def _read(model: Cte) -> LinearModel:
    weight = casts.floats(model, ["coefficient"])["coefficient"]
    found = model.fetch(
        model.select(model.cell("term"), weight).limit(model.generator.max_columns + 2)
    )
    weights = {str(term): weight for term, weight in found if weight is not None}
    if not found or len(weights) < len(found):
        raise MeasureError(
            "The model needs each 'term' once, with its 'coefficient'. Pick one model."
        )
    intercept = weights.pop(INTERCEPT, 0.0)
    return LinearModel(weights, intercept)
