from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import numpy as np

from dqcli.commands.prepare.query.cte import FLOAT, INTEGER, TEXT
from dqcli.commands.prepare.stats.analysis_step import AnalysisStep
from dqcli.commands.prepare.stats.covariance import correlations
from dqcli.commands.prepare.stats.covariance_scan import SufficientStats
from dqcli.commands.prepare.step_base import StepContext
from dqcli.model.yaml_keys import doc


class PcaStep(AnalysisStep, frozen=True, kw_only=True):
    """Gives the principal components: a row for each column's loading on each."""

    components: Annotated[int | None, doc("How many to give; all by default.", ge=1)] = None
    standardize: Annotated[bool, doc("Work on correlations rather than covariances.")] = False

    layout = {"component": INTEGER, "term": TEXT}
    layout |= {"loading": FLOAT, "variance": FLOAT, "share": FLOAT}

    def results(
        self, columns: list[str], moments: SufficientStats, context: StepContext
    ) -> Iterator[Sequence[Any]]:
        covariances = moments.comoments / max(1, moments.n - 1)
        matrix = np.nan_to_num(correlations(moments) if self.standardize else covariances)
        variances, vectors = np.linalg.eigh(matrix)
        variances, total = variances.clip(0), matrix.trace()
        for number, at in enumerate(np.argsort(-variances, kind="stable")[: self.components], 1):
            # A direction has no sign; as in scikit-learn, the largest loading is made positive.
            loadings = vectors[:, at] * np.sign(max(vectors[:, at], key=abs))
            for term, loading in zip(columns, loadings, strict=True):
                yield number, term, loading, variances[at], variances[at] / total if total else None
