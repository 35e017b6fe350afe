from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import numpy as np

from dqcli.commands.prepare.query.cte import FLOAT, INTEGER, TEXT
from dqcli.commands.prepare.stats.analysis_step import AnalysisStep
from dqcli.commands.prepare.stats.covariance import redundant
from dqcli.commands.prepare.stats.covariance_scan import SufficientStats
from dqcli.commands.prepare.stats.scoring import INTERCEPT
from dqcli.commands.prepare.step_base import StepContext
from dqcli.model.tables import find_column
from dqcli.model.yaml_keys import doc


class RegressStep(AnalysisStep, frozen=True, kw_only=True):
    """Fits a linear model by least squares, and gives a row for each of its terms."""

    target: Annotated[str, doc("The column to predict from the others.")]

    short = "target"
    layout = {"term": TEXT, "coefficient": FLOAT, "std_error": FLOAT, "n": INTEGER, "r2": FLOAT}

    def wanted(self) -> Sequence[str]:
        return (*self.columns, self.target) if self.columns else ()

    def results(
        self, columns: list[str], moments: SufficientStats, context: StepContext
    ) -> Iterator[Sequence[Any]]:
        y = columns.index(find_column(self.target, columns))
        terms = [at for at in range(len(columns)) if at != y]
        dependent = [terms[at] for at in redundant(moments.of(terms))]
        used = [at for at in terms if at not in dependent]
        _, n, means, comoments = moments.of(used)
        # On the scale of correlations, columns of very different sizes lose no digits.
        spreads = np.sqrt(comoments.diagonal())
        scales = np.outer(spreads, spreads)
        inverse = np.linalg.inv(comoments / scales) / scales
        slopes = inverse @ moments.comoments[used, y]
        total = moments.comoments[y, y]
        residual = max(0.0, total - slopes @ moments.comoments[used, y])
        noise = residual / (n - len(used) - 1) if n > len(used) + 1 else np.nan
        fit = n, 1 - residual / total if total else None
        intercept = moments.means[y] - slopes @ means
        yield INTERCEPT, intercept, np.sqrt(noise * (1 / n + means @ inverse @ means)), *fit
        for at, slope, spread in zip(used, slopes, inverse.diagonal(), strict=True):
            yield columns[at], slope, np.sqrt(noise * spread), *fit
        for at in dependent:
            context.note(f"'{columns[at]}' is redundant, and gets the coefficient 0")
            yield columns[at], 0.0, None, *fit
