"""Constraints on a column's statistics, such as its mean or a quantile."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Self

from dqcli.assertions import arguments
from dqcli.assertions.chain import Chain, Hint, Label
from dqcli.assertions.judges import Judge
from dqcli.io.sources.frames.frame import name_of
from dqcli.methods.amount import Amount
from dqcli.methods.code import Code
from dqcli.methods.correlation import Correlation
from dqcli.methods.dependency import Dependency
from dqcli.methods.sql import Query
from dqcli.methods.text import Text


class StatisticConstraints(Chain):
    def has_min(self, column: Label, assertion: Judge, *, hint: Hint = None) -> Self:
        return self._of_numbers("has_min", column, "min", assertion, hint)

    def has_max(self, column: Label, assertion: Judge, *, hint: Hint = None) -> Self:
        return self._of_numbers("has_max", column, "max", assertion, hint)

    def has_sum(self, column: Label, assertion: Judge, *, hint: Hint = None) -> Self:
        return self._of_numbers("has_sum", column, "sum", assertion, hint)

    def has_mean(self, column: Label, assertion: Judge, *, hint: Hint = None) -> Self:
        return self._of_numbers("has_mean", column, "mean", assertion, hint)

    def has_standard_deviation(self, column: Label, assertion: Judge, *, hint: Hint = None) -> Self:
        """Judge the sample standard deviation."""
        return self._of_numbers("has_standard_deviation", column, "stddev", assertion, hint)

    def has_quantile(
        self, column: Label, quantile: float, assertion: Judge, *, hint: Hint = None
    ) -> Self:
        """Judge a quantile, given from 0 to 1. It is exact, and interpolated as in pandas."""
        method, metric = Amount(column=name_of(column)), arguments.percentile(quantile)
        return self._with("has_quantile", method, metric, assertion, hint, quantile)

    has_approx_quantile = has_exact_quantile = has_quantile

    def has_min_length(self, column: Label, assertion: Judge, *, hint: Hint = None) -> Self:
        method = Text(column=name_of(column))
        return self._with("has_min_length", method, "minlength", assertion, hint)

    def has_max_length(self, column: Label, assertion: Judge, *, hint: Hint = None) -> Self:
        method = Text(column=name_of(column))
        return self._with("has_max_length", method, "maxlength", assertion, hint)

    def has_histogram_values(
        self, column: Label, assertion: Judge, *, hint: Hint = None, bins: Sequence[float] = ()
    ) -> Self:
        """Judge a histogram, which has each value's `absolute` count and `ratio`: `h["1"].ratio`.

        With the edges of `bins`, numbers are counted as `< 0`, `[0, 10)` and `>= 10`.
        """
        if not callable(assertion):
            raise ValueError("A histogram is judged by a function: lambda h: h['a'].ratio < 0.1.")
        name, edges = name_of(column), tuple(Decimal(str(edge)) for edge in bins)
        method = Amount(column=name, bins=edges) if edges else Code(column=name)
        metric = "histogram" if edges else "frequencies"
        return self._with("has_histogram_values", method, metric, assertion, hint)

    def has_entropy(self, column: Label, assertion: Judge, *, hint: Hint = None) -> Self:
        """Judge the column's entropy, in bits."""
        return self._with("has_entropy", Code(column=name_of(column)), "entropy", assertion, hint)

    def has_correlation(
        self, first: Label, second: Label, assertion: Judge, *, hint: Hint = None
    ) -> Self:
        method = Correlation(column=name_of(first), against=name_of(second))
        return self._with("has_correlation", method, "correlation", assertion, hint)

    def has_mutual_information(
        self, first: Label, second: Label, assertion: Judge, *, hint: Hint = None
    ) -> Self:
        """Judge the mutual information of two columns, in bits."""
        method = Dependency(key=(name_of(first),), column=name_of(second))
        return self._with("has_mutual_information", method, "mutual_information", assertion, hint)

    def has_query_value(self, query: str, assertion: Judge, *, hint: Hint = None) -> Self:
        """Judge the one number that a SQL query selects from the table `T`."""
        method = Query(query=arguments.sql(query))
        return self._with("has_query_value", method, "value", assertion, hint, method.query)

    def _of_numbers(self, name: str, column: Label, metric: str, judge: Judge, hint: Hint) -> Self:
        return self._with(name, Amount(column=name_of(column)), metric, judge, hint)
