"""Constraints in Deequ's words. Each is a method of the catalogue with a bound on one metric."""

from collections.abc import Hashable, Iterable, Sequence
from datetime import date, timedelta
from decimal import Decimal
from typing import Any, Self

from dqcli.assertions import arguments, patterns
from dqcli.assertions.chain import Chain, names_of
from dqcli.assertions.judges import Judge
from dqcli.engine.frames.frame import name_of
from dqcli.methods.amount import Amount
from dqcli.methods.base import Method
from dqcli.methods.code import Code
from dqcli.methods.complete import Complete
from dqcli.methods.correlation import Correlation
from dqcli.methods.dependency import Dependency
from dqcli.methods.freshness import Freshness
from dqcli.methods.range import Inclusive, Range
from dqcli.methods.rule import Rule
from dqcli.methods.schema import Schema
from dqcli.methods.size import Size
from dqcli.methods.sql import Query
from dqcli.methods.text import Text
from dqcli.methods.unique import Unique
from dqcli.model.fragments import enclosable
from dqcli.model.tables import TypeName

Label = Hashable
Labels = Hashable | Iterable[Hashable]
End = float | Decimal | date | str | None
Hint = str | None
# Where a judge may be left out, all rows must comply. One that is given gets their share, 0 to 1.
Share = Judge | None


class Assertion(Chain):
    """Constraints on a table. Each call returns a new assertion, and leaves this one as it is.

    An `assertion` is a function of the metric, a number that it must equal, or bounds such as
    `{"at_most": 5}`. A `hint` is shown with the finding.
    """

    # The table

    def has_size(self, assertion: Judge, hint: Hint = None) -> Self:
        return self._with("has_size", Size(), "count", assertion, hint)

    def has_column(self, column: Label, hint: Hint = None) -> Self:
        name = name_of(column)
        return self._with("has_column", Schema(columns={name: "any"}), "", None, hint, name)

    def has_column_count(self, assertion: Judge, hint: Hint = None) -> Self:
        return self._with("has_column_count", Schema(columns={}), "extra", assertion, hint)

    def has_data_type(self, column: Label, type: TypeName, hint: Hint = None) -> Self:
        """The column is stored as a number, text, date, timestamp or boolean."""
        method = Schema(columns={name_of(column): arguments.type_name(type)})
        return self._with("has_data_type", method, "", None, hint, name_of(column), type)

    # NULLs

    def is_complete(self, column: Label, hint: Hint = None) -> Self:
        return self._with("is_complete", Complete(column=name_of(column)), "", None, hint)

    def has_completeness(self, column: Label, assertion: Judge, hint: Hint = None) -> Self:
        method = Complete(column=name_of(column))
        return self._with("has_completeness", method, "completeness", assertion, hint)

    def are_complete(self, columns: Labels, hint: Hint = None) -> Self:
        methods = {name: Complete(column=name) for name in arguments.key(columns)}
        return self._adding(
            *(self._constraint(f"is_complete({n})", m, "", None, hint) for n, m in methods.items())
        )

    def have_completeness(self, columns: Labels, assertion: Judge, hint: Hint = None) -> Self:
        """The share of rows in which all the columns have a value."""
        return self._filled("have_completeness", columns, " AND ", assertion, hint)

    def are_any_complete(self, columns: Labels, hint: Hint = None) -> Self:
        return self._filled("are_any_complete", columns, " OR ", None, hint)

    def have_any_completeness(self, columns: Labels, assertion: Judge, hint: Hint = None) -> Self:
        return self._filled("have_any_completeness", columns, " OR ", assertion, hint)

    # Repeats

    def is_unique(self, columns: Labels, hint: Hint = None) -> Self:
        """No value occurs twice; of several columns, no combination."""
        return self._on_key("is_unique", columns, "", None, hint)

    are_unique = is_unique

    def is_primary_key(self, *columns: Labels, hint: Hint = None) -> Self:
        """Unique together, and each complete."""
        key = [name for part in columns for name in names_of(part)]
        both = self.are_complete(key, hint).is_unique(key, hint)
        return self._adding(*both._checks[len(self) :])

    def has_uniqueness(self, columns: Labels, assertion: Judge, hint: Hint = None) -> Self:
        """The share of values that occur once: 1/3 for a, a, b."""
        return self._on_key("has_uniqueness", columns, "uniqueness", assertion, hint)

    def has_distinctness(self, columns: Labels, assertion: Judge, hint: Hint = None) -> Self:
        """Different values as a share of all: 2/3 for a, a, b."""
        return self._on_key("has_distinctness", columns, "distinctness", assertion, hint)

    def has_unique_value_ratio(self, columns: Labels, assertion: Judge, hint: Hint = None) -> Self:
        """The share of the different values that occur once: 1/2 for a, a, b."""
        name = "has_unique_value_ratio"
        return self._on_key(name, columns, "unique_value_ratio", assertion, hint)

    def has_number_of_distinct_values(
        self, column: Labels, assertion: Judge, hint: Hint = None
    ) -> Self:
        return self._on_key("has_number_of_distinct_values", column, "distinct", assertion, hint)

    has_approx_count_distinct = has_number_of_distinct_values

    # Each value

    def is_positive(self, column: Label, assertion: Share = None, hint: Hint = None) -> Self:
        method = Range(column=name_of(column), range=(Decimal(0), None), inclusive="neither")
        return self._complying("is_positive", method, assertion, hint)

    def is_non_negative(self, column: Label, assertion: Share = None, hint: Hint = None) -> Self:
        method = Range(column=name_of(column), range=(Decimal(0), None))
        return self._complying("is_non_negative", method, assertion, hint)

    def is_between(
        self,
        column: Label,
        low: End,
        high: End,
        assertion: Share = None,
        hint: Hint = None,
        *,
        inclusive: Inclusive = "both",
    ) -> Self:
        """Numbers or dates. None leaves an end open."""
        method = arguments.range_of(name_of(column), low, high, inclusive)
        return self._complying("is_between", method, assertion, hint, low, high)

    def is_contained_in(
        self,
        column: Label,
        allowed_values: Iterable[Any],
        assertion: Share = None,
        hint: Hint = None,
    ) -> Self:
        method = Code(column=name_of(column), values=arguments.codes(allowed_values))
        return self._complying("is_contained_in", method, assertion, hint)

    def has_pattern(
        self, column: Label, pattern: str, assertion: Share = None, hint: Hint = None
    ) -> Self:
        """The regular expression matches the whole value."""
        return self._matching("has_pattern", column, arguments.pattern(pattern), assertion, hint)

    def has_length_between(
        self,
        column: Label,
        fewest: int | None,
        most: int | None,
        assertion: Share = None,
        hint: Hint = None,
    ) -> Self:
        method = Text(column=name_of(column), length=(fewest, most))
        return self._complying("has_length_between", method, assertion, hint, fewest, most)

    def contains_email(self, column: Label, assertion: Share = None, hint: Hint = None) -> Self:
        return self._matching("contains_email", column, patterns.EMAIL, assertion, hint)

    def contains_url(self, column: Label, assertion: Share = None, hint: Hint = None) -> Self:
        return self._matching("contains_url", column, patterns.URL, assertion, hint)

    def contains_credit_card_number(
        self, column: Label, assertion: Share = None, hint: Hint = None
    ) -> Self:
        return self._matching("contains_credit_card_number", column, patterns.CARD, assertion, hint)

    def contains_social_security_number(
        self, column: Label, assertion: Share = None, hint: Hint = None
    ) -> Self:
        name = "contains_social_security_number"
        return self._matching(name, column, patterns.SOCIAL_SECURITY, assertion, hint)

    def is_fresh(self, column: Label, max_age: timedelta | str, hint: Hint = None) -> Self:
        """The newest time is no older than, say, `36h`."""
        method = Freshness(column=name_of(column), max_age=arguments.duration(max_age))
        return self._with("is_fresh", method, "", None, hint)

    # Statistics

    def has_min(self, column: Label, assertion: Judge, hint: Hint = None) -> Self:
        return self._of_numbers("has_min", column, "min", assertion, hint)

    def has_max(self, column: Label, assertion: Judge, hint: Hint = None) -> Self:
        return self._of_numbers("has_max", column, "max", assertion, hint)

    def has_sum(self, column: Label, assertion: Judge, hint: Hint = None) -> Self:
        return self._of_numbers("has_sum", column, "sum", assertion, hint)

    def has_mean(self, column: Label, assertion: Judge, hint: Hint = None) -> Self:
        return self._of_numbers("has_mean", column, "mean", assertion, hint)

    def has_standard_deviation(self, column: Label, assertion: Judge, hint: Hint = None) -> Self:
        """The sample's."""
        return self._of_numbers("has_standard_deviation", column, "stddev", assertion, hint)

    def has_quantile(
        self, column: Label, quantile: float, assertion: Judge, hint: Hint = None
    ) -> Self:
        """Exact, and interpolated as pandas does. The quantile is from 0 to 1."""
        method, metric = Amount(column=name_of(column)), arguments.percentile(quantile)
        return self._with("has_quantile", method, metric, assertion, hint, quantile)

    has_approx_quantile = has_exact_quantile = has_quantile

    def has_min_length(self, column: Label, assertion: Judge, hint: Hint = None) -> Self:
        method = Text(column=name_of(column))
        return self._with("has_min_length", method, "minlength", assertion, hint)

    def has_max_length(self, column: Label, assertion: Judge, hint: Hint = None) -> Self:
        method = Text(column=name_of(column))
        return self._with("has_max_length", method, "maxlength", assertion, hint)

    def has_histogram_values(
        self, column: Label, assertion: Judge, hint: Hint = None, *, bins: Sequence[float] = ()
    ) -> Self:
        """The function gets each value's `absolute` count and `ratio`, as in `h["1"].ratio`.

        With the edges of `bins`, numbers are counted as `< 0`, `[0, 10)` and `>= 10`.
        """
        if not callable(assertion):
            raise ValueError("A histogram is judged by a function: lambda h: h['a'].ratio < 0.1.")
        name, edges = name_of(column), tuple(Decimal(str(edge)) for edge in bins)
        method = Amount(column=name, bins=edges) if edges else Code(column=name)
        metric = "histogram" if edges else "frequencies"
        return self._with("has_histogram_values", method, metric, assertion, hint)

    def has_entropy(self, column: Label, assertion: Judge, hint: Hint = None) -> Self:
        """In bits."""
        return self._with("has_entropy", Code(column=name_of(column)), "entropy", assertion, hint)

    # Several columns

    def has_correlation(
        self, first: Label, second: Label, assertion: Judge, hint: Hint = None
    ) -> Self:
        method = Correlation(column=name_of(first), against=name_of(second))
        return self._with("has_correlation", method, "correlation", assertion, hint)

    def has_mutual_information(
        self, first: Label, second: Label, assertion: Judge, hint: Hint = None
    ) -> Self:
        """In bits."""
        method = Dependency(key=(name_of(first),), column=name_of(second))
        return self._with("has_mutual_information", method, "mutual_information", assertion, hint)

    def has_dependency(self, key: Labels, column: Label, hint: Hint = None) -> Self:
        """Rows with one key have one value in the column."""
        method = Dependency(key=arguments.key(key), column=name_of(column))
        return self._with("has_dependency", method, "", None, hint)

    def is_less_than(
        self, first: Label, second: Label, assertion: Share = None, hint: Hint = None
    ) -> Self:
        return self._ordered("is_less_than", first, "<", second, assertion, hint)

    def is_less_than_or_equal_to(
        self, first: Label, second: Label, assertion: Share = None, hint: Hint = None
    ) -> Self:
        return self._ordered("is_less_than_or_equal_to", first, "<=", second, assertion, hint)

    def is_greater_than(
        self, first: Label, second: Label, assertion: Share = None, hint: Hint = None
    ) -> Self:
        return self._ordered("is_greater_than", first, ">", second, assertion, hint)

    def is_greater_than_or_equal_to(
        self, first: Label, second: Label, assertion: Share = None, hint: Hint = None
    ) -> Self:
        return self._ordered("is_greater_than_or_equal_to", first, ">=", second, assertion, hint)

    def satisfies(
        self, condition: str, name: str | None = None, assertion: Share = None, hint: Hint = None
    ) -> Self:
        """A condition in DuckDB's SQL. A row for which it is NULL complies."""
        if name is not None and not isinstance(name, str):
            return self.satisfies(condition, None, name, hint)
        method = Rule(holds=enclosable(condition))
        return self._complying("satisfies", method, assertion, hint, name or method.holds)

    def has_query_value(self, query: str, assertion: Judge, hint: Hint = None) -> Self:
        """The one number that a query gives from the table `T`."""
        method = Query(query=enclosable(query))
        return self._with("has_query_value", method, "value", assertion, hint, method.query)

    def _with(
        self, name: str, method: Method, metric: str, judge: Share, hint: Hint, *details: Any
    ) -> Self:
        if metric and judge is None:
            raise ValueError(f"{name} needs an assertion: a function, a number or bounds.")
        id = f"{name}({', '.join(map(str, (*method.named_columns(), *details)))})"
        return self._adding(self._constraint(id, method, metric, judge, hint))

    def _complying(
        self, name: str, method: Method, judge: Share, hint: Hint, *details: Any
    ) -> Self:
        return self._with(
            name, method, "" if judge is None else "compliance", judge, hint, *details
        )

    def _on_key(self, name: str, columns: Labels, metric: str, judge: Share, hint: Hint) -> Self:
        return self._with(name, Unique(key=arguments.key(columns)), metric, judge, hint)

    def _of_numbers(self, name: str, column: Label, metric: str, judge: Judge, hint: Hint) -> Self:
        return self._with(name, Amount(column=name_of(column)), metric, judge, hint)

    def _matching(self, name: str, column: Label, pattern: str, judge: Share, hint: Hint) -> Self:
        return self._complying(name, Text(column=name_of(column), pattern=pattern), judge, hint)

    def _filled(self, name: str, columns: Labels, joint: str, judge: Share, hint: Hint) -> Self:
        key = arguments.key(columns)
        holds = joint.join(f"{arguments.quoted(column)} IS NOT NULL" for column in key)
        return self._complying(name, Rule(holds=holds), judge, hint, *key)

    def _ordered(
        self, name: str, first: Label, sign: str, second: Label, judge: Share, hint: Hint
    ) -> Self:
        pair = name_of(first), name_of(second)
        holds = f" {sign} ".join(map(arguments.quoted, pair))
        return self._complying(name, Rule(holds=holds), judge, hint, *pair)
