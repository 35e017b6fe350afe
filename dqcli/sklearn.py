"""A scikit-learn pipeline that validates its inputs and outputs with assertions."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from os import PathLike
from typing import Any, Self, TypeVar, cast

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if

from dqcli.assertions import Assertion
from dqcli.assertions.judges import code_of
from dqcli.io.sources.frames.frame import Frame, frame_of, from_matrix, is_matrix

F = TypeVar("F")

_LABEL = "y"


def _if_pipeline_has(method: str) -> Callable[[F], F]:
    decorator = available_if(lambda self: hasattr(super(DQPipeline, self), method))
    return cast("Callable[[F], F]", decorator)


class DQPipeline(Pipeline):  # type: ignore[misc]
    """A `Pipeline` that raises DataQualityError, or warns, where an assertion is broken.

    `output_assertion` sees predictions, and the target given to `fit`, as the column `y` (or `y_0`,
    `y_1`, ... where there are several); probabilities as `y_CLASS`, with the likeliest class as
    `y`; and what `transform` gives, under its features' names.

    Results are recorded only in a `store`, under tags such as `fit-input` and `predict-output`.
    """

    def __init__(
        self,
        steps: Any,
        *,
        input_assertion: Assertion | None = None,
        output_assertion: Assertion | None = None,
        store: str | PathLike[str] | None = None,
        transform_input: Any = None,
        memory: Any = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(steps, transform_input=transform_input, memory=memory, verbose=verbose)
        self.input_assertion = input_assertion
        self.output_assertion = output_assertion
        self.store = store

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        self._check_fit(X, y)
        super().fit(X, y, **params)
        return self

    @_if_pipeline_has("fit_transform")
    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        self._check_fit(X, y)
        return self._check_features("fit", super().fit_transform(X, y, **params))

    @_if_pipeline_has("fit_predict")
    def fit_predict(self, X: Any, y: Any = None, **params: Any) -> Any:
        self._check_fit(X, y)
        return self._check_predictions("fit", super().fit_predict(X, y, **params))

    @_if_pipeline_has("transform")
    def transform(self, X: Any, **params: Any) -> Any:
        output = super().transform(self._check_input(X, "transform"), **params)
        return self._check_features("transform", output)

    @_if_pipeline_has("predict")
    def predict(self, X: Any, **params: Any) -> Any:
        return self._check_predictions("predict", super().predict(self._check_input(X), **params))

    @_if_pipeline_has("predict_proba")
    def predict_proba(self, X: Any, **params: Any) -> Any:
        probabilities = super().predict_proba(self._check_input(X), **params)
        if (assertion := self.output_assertion) is not None:
            self._check_output(assertion, self._probability_frame(probabilities), "proba")
        return probabilities

    @_if_pipeline_has("predict_log_proba")
    def predict_log_proba(self, X: Any, **params: Any) -> Any:
        return super().predict_log_proba(self._check_input(X), **params)

    @_if_pipeline_has("decision_function")
    def decision_function(self, X: Any, **params: Any) -> Any:
        return super().decision_function(self._check_input(X), **params)

    @_if_pipeline_has("score_samples")
    def score_samples(self, X: Any) -> Any:
        return super().score_samples(self._check_input(X))

    @_if_pipeline_has("score")
    def score(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Any:
        return super().score(self._check_input(X, "score"), y, sample_weight, **params)

    def _check_fit(self, X: Any, y: Any) -> None:
        ends = self.input_assertion, self.output_assertion
        if not all(isinstance(each, Assertion | None) for each in ends):
            raise TypeError("Give one dqcli.Assertion for each end. Several are joined with +.")
        if self.input_assertion is not None:
            self.input_assertion.check(X, store=self.store, tag="fit-input")
        if self.output_assertion is not None and y is not None and hasattr(self, "predict"):
            target = _target_frame(y)
            is_classifier = hasattr(self, "predict_proba") and target.names == [_LABEL]
            classes = target.cells(_LABEL).unique().to_pylist() if is_classifier else []
            on_target = self.output_assertion.only_on(target.names)
            if assertion := on_target.without(_class_columns(classes)):
                assertion.check(target, store=self.store, tag="fit-target")

    def _check_input(self, X: Any, stage: str = "predict") -> Any:
        """Check and return the input. An array takes the column names seen in `fit`."""
        if self.input_assertion is not None:
            names = getattr(self, "feature_names_in_", ()) if is_matrix(X) else ()
            table = _with_names(X, names)
            self.input_assertion.check(table, store=self.store, tag=f"{stage}-input")
        return X

    def _check_predictions(self, stage: str, output: Any) -> Any:
        """Check and return predictions. With `return_std` and the like, they lead a tuple."""
        if self.output_assertion is not None:
            table = _target_frame(output[0] if isinstance(output, tuple) else output)
            self._check_output(self.output_assertion, table, stage)
        return output

    def _check_features(self, stage: str, output: Any) -> Any:
        if (assertion := self.output_assertion) is not None:
            table = _with_names(output, self._feature_names()) if is_matrix(output) else output
            self._check_output(assertion, assertion.frame_of(table), stage)
        return output

    def _check_output(self, assertion: Assertion, table: Frame, stage: str) -> None:
        """Check an output, skipping the constraints on columns of the pipeline's other outputs."""
        others = list(self._feature_names())
        if hasattr(self, "predict"):
            others.append(_LABEL)
        if hasattr(self, "predict_proba") and not isinstance(self._classes(), list):
            others += _class_columns(self._classes())
        skipped = set(others).difference(table.names)
        if (applicable := assertion.without(skipped)) or not assertion:
            applicable.check(table, store=self.store, tag=f"{stage}-output")

    def _classes(self) -> Any:
        """Return the classes: an array, or one for each target. A mixture's are numbered."""
        return getattr(self, "classes_", np.arange(getattr(self.steps[-1][1], "n_components", 0)))

    def _feature_names(self) -> Sequence[str]:
        with suppress(AttributeError, ValueError):
            if hasattr(self, "transform"):
                return list(self.get_feature_names_out())
        return ()

    def _probability_frame(self, probabilities: Any) -> Frame:
        if isinstance(probabilities, list):
            pairs = enumerate(zip(self.classes_, probabilities, strict=True))
            return frame_of({f"{_LABEL}_{at}": c[p.argmax(axis=1)] for at, (c, p) in pairs})
        classes, matrix = self._classes(), np.asarray(probabilities)
        columns = dict(zip(_class_columns(classes), matrix.T, strict=True))
        return frame_of({_LABEL: classes[matrix.argmax(axis=1)], **columns})


def _class_columns(classes: Iterable[Any]) -> list[str]:
    return [f"{_LABEL}_{code_of(label)}" for label in classes]


def _target_frame(targets: Any) -> Frame:
    """Name targets `y` or `y_0`, `y_1`, ... by position, since predictions lose their names."""

    def names(width: int) -> list[str]:
        return [_LABEL] if width == 1 else [f"{_LABEL}_{at}" for at in range(width)]

    return from_matrix(targets if is_matrix(targets) else np.asarray(targets), names)


def _with_names(table: Any, names: Sequence[str]) -> Any:
    """Give an array these column names, if it has as many columns."""
    if not len(names):
        return table
    return from_matrix(table, lambda width: names if width == len(names) else range(width))
