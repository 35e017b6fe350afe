"""A scikit-learn pipeline that checks what goes in and what comes out."""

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


def _where_a_pipeline_has(method: str) -> Callable[[F], F]:
    return cast(
        "Callable[[F], F]", available_if(lambda self: hasattr(super(DQPipeline, self), method))
    )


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
        self._before_fit(X, y)
        super().fit(X, y, **params)
        return self

    @_where_a_pipeline_has("fit_transform")
    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        self._before_fit(X, y)
        return self._transformed("fit", super().fit_transform(X, y, **params))

    @_where_a_pipeline_has("fit_predict")
    def fit_predict(self, X: Any, y: Any = None, **params: Any) -> Any:
        self._before_fit(X, y)
        return self._predicted("fit", super().fit_predict(X, y, **params))

    @_where_a_pipeline_has("transform")
    def transform(self, X: Any, **params: Any) -> Any:
        return self._transformed(
            "transform", super().transform(self._let_in(X, "transform"), **params)
        )

    @_where_a_pipeline_has("predict")
    def predict(self, X: Any, **params: Any) -> Any:
        return self._predicted("predict", super().predict(self._let_in(X), **params))

    @_where_a_pipeline_has("predict_proba")
    def predict_proba(self, X: Any, **params: Any) -> Any:
        probabilities = super().predict_proba(self._let_in(X), **params)
        if self.output_assertion is not None:
            self._let_out(self.output_assertion, self._with_likeliest(probabilities), "proba")
        return probabilities

    @_where_a_pipeline_has("predict_log_proba")
    def predict_log_proba(self, X: Any, **params: Any) -> Any:
        return super().predict_log_proba(self._let_in(X), **params)

    @_where_a_pipeline_has("decision_function")
    def decision_function(self, X: Any, **params: Any) -> Any:
        return super().decision_function(self._let_in(X), **params)

    @_where_a_pipeline_has("score_samples")
    def score_samples(self, X: Any) -> Any:
        return super().score_samples(self._let_in(X))

    @_where_a_pipeline_has("score")
    def score(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Any:
        return super().score(self._let_in(X, "score"), y, sample_weight, **params)

    def _before_fit(self, X: Any, y: Any) -> None:
        ends = self.input_assertion, self.output_assertion
        if not all(isinstance(each, Assertion | None) for each in ends):
            raise TypeError("Give one dqcli.Assertion for each end. Several are joined with +.")
        if self.input_assertion is not None:
            self._enforce(self.input_assertion, X, "fit-input")
        if self.output_assertion is not None and y is not None and hasattr(self, "predict"):
            target = _labelled(y)
            is_classifier = hasattr(self, "predict_proba") and target.names == [_LABEL]
            later = (
                _class_columns(target.cells(_LABEL).unique().to_pylist()) if is_classifier else []
            )
            if assertion := self.output_assertion.only_on(target.names).without(later):
                self._enforce(assertion, target, "fit-target")

    def _let_in(self, X: Any, stage: str = "predict") -> Any:
        """An array takes the names of the frame that the pipeline was fitted on."""
        if self.input_assertion is not None:
            names = getattr(self, "feature_names_in_", ()) if is_matrix(X) else ()
            self._enforce(self.input_assertion, _named(X, names), f"{stage}-input")
        return X

    def _predicted(self, stage: str, output: Any) -> Any:
        """With `return_std` and the like, predictions are the first of a tuple."""
        if self.output_assertion is not None:
            table = _labelled(output[0] if isinstance(output, tuple) else output)
            self._let_out(self.output_assertion, table, stage)
        return output

    def _transformed(self, stage: str, output: Any) -> Any:
        if (assertion := self.output_assertion) is not None:
            table = _named(output, self._features()) if is_matrix(output) else output
            self._let_out(assertion, assertion.frame_of(table), stage)
        return output

    def _let_out(self, assertion: Assertion, table: Frame, stage: str) -> None:
        """A constraint on a column of one of its other outputs waits for that output."""
        others = [*self._features(), *[_LABEL] * hasattr(self, "predict")]
        if hasattr(self, "predict_proba") and not isinstance(self._classes(), list):
            others += _class_columns(self._classes())
        waiting = set(others).difference(table.names)
        if (due := assertion.without(waiting)) or not assertion:
            self._enforce(due, table, f"{stage}-output")

    def _enforce(self, assertion: Assertion, table: Any, tag: str) -> None:
        assertion.check(table, store=self.store, tag=tag)

    def _classes(self) -> Any:
        """An array, or a list of them where there are several targets. Mixtures have numbers."""
        return getattr(self, "classes_", np.arange(getattr(self.steps[-1][1], "n_components", 0)))

    def _features(self) -> Sequence[str]:
        with suppress(AttributeError, ValueError):
            if hasattr(self, "transform"):
                return list(self.get_feature_names_out())
        return ()

    def _with_likeliest(self, probabilities: Any) -> Frame:
        if isinstance(probabilities, list):
            pairs = zip(self.classes_, probabilities, strict=True)
            return frame_of(
                {f"{_LABEL}_{at}": c[p.argmax(axis=1)] for at, (c, p) in enumerate(pairs)}
            )
        classes, matrix = self._classes(), np.asarray(probabilities)
        columns = dict(zip(_class_columns(classes), matrix.T, strict=True))
        return frame_of({_LABEL: classes[matrix.argmax(axis=1)], **columns})


def _class_columns(classes: Iterable[Any]) -> list[str]:
    return [f"{_LABEL}_{code_of(label)}" for label in classes]


def _labelled(targets: Any) -> Frame:
    """By position, since a target's own names are lost on its predictions."""

    def names(width: int) -> list[str]:
        return [_LABEL] if width == 1 else [f"{_LABEL}_{at}" for at in range(width)]

    return from_matrix(targets if is_matrix(targets) else np.asarray(targets), names)


def _named(table: Any, names: Sequence[str]) -> Any:
    """An array under these names, if it has as many columns."""
    if not len(names):
        return table
    return from_matrix(table, lambda width: names if width == len(names) else range(width))
