"""Constraints that each value or row either meets or breaks."""

from collections.abc import Iterable
from datetime import date, timedelta
from decimal import Decimal
from typing import Any, Self

from dqcli.assertions import arguments, pii_patterns
from dqcli.assertions.chain import Chain, Hint, Label, Share
from dqcli.io.formats.duckdb_sql import quoted
from dqcli.io.sources.frames.frame import name_of
from dqcli.methods.code import Code
from dqcli.methods.freshness import Freshness
from dqcli.methods.range import Inclusive, Range
from dqcli.methods.rule import Rule
from dqcli.methods.text import Text

End = float | Decimal | date | str | None


class ValueConstraints(Chain):
    def is_positive(self, column: Label, assertion: Share = None, *, hint: Hint = None) -> Self:
        method = Range(column=name_of(column), range=(Decimal(0), None), inclusive="neither")
        return self._complying("is_positive", method, assertion, hint)

    def is_non_negative(self, column: Label, assertion: Share = None, *, hint: Hint = None) -> Self:
        method = Range(column=name_of(column), range=(Decimal(0), None))
        return self._complying("is_non_negative", method, assertion, hint)

    def is_between(
        self,
        column: Label,
        low: End,
        high: End,
        assertion: Share = None,
        *,
        hint: Hint = None,
        inclusive: Inclusive = "both",
    ) -> Self:
        """Require numbers or dates from `low` to `high`. None leaves an end open."""
        method = arguments.range_of(name_of(column), low, high, inclusive)
        return self._complying("is_between", method, assertion, hint, low, high)

    def is_contained_in(
        self,
        column: Label,
        allowed_values: Iterable[Any],
        assertion: Share = None,
        *,
        hint: Hint = None,
    ) -> Self:
        method = Code(column=name_of(column), values=arguments.codes(allowed_values))
        return self._complying("is_contained_in", method, assertion, hint)

    def has_pattern(
        self, column: Label, pattern: str, assertion: Share = None, *, hint: Hint = None
    ) -> Self:
        """Require that the regular expression matches the whole value."""
        return self._matching("has_pattern", column, arguments.pattern(pattern), assertion, hint)

    def has_length_between(
        self,
        column: Label,
        fewest: int | None,
        most: int | None,
        assertion: Share = None,
        *,
        hint: Hint = None,
    ) -> Self:
        method = Text(column=name_of(column), length=(fewest, most))
        return self._complying("has_length_between", method, assertion, hint, fewest, most)

    def contains_email(self, column: Label, assertion: Share = None, *, hint: Hint = None) -> Self:
        return self._matching("contains_email", column, pii_patterns.EMAIL, assertion, hint)

    def contains_url(self, column: Label, assertion: Share = None, *, hint: Hint = None) -> Self:
        return self._matching("contains_url", column, pii_patterns.URL, assertion, hint)

    def contains_credit_card_number(
        self, column: Label, assertion: Share = None, *, hint: Hint = None
    ) -> Self:
        name = "contains_credit_card_number"
        return self._matching(name, column, pii_patterns.CARD, assertion, hint)

    def contains_social_security_number(
        self, column: Label, assertion: Share = None, *, hint: Hint = None
    ) -> Self:
        name = "contains_social_security_number"
        return self._matching(name, column, pii_patterns.SOCIAL_SECURITY, assertion, hint)

    def is_fresh(self, column: Label, max_age: timedelta | str, *, hint: Hint = None) -> Self:
        """Require that the newest time is no older than `max_age`, such as `36h`."""
        method = Freshness(column=name_of(column), max_age=arguments.duration(max_age))
        return self._with("is_fresh", method, "", None, hint)

    def is_less_than(
        self, first: Label, second: Label, assertion: Share = None, *, hint: Hint = None
    ) -> Self:
        return self._ordered("is_less_than", first, "<", second, assertion, hint)

    def is_less_than_or_equal_to(
        self, first: Label, second: Label, assertion: Share = None, *, hint: Hint = None
    ) -> Self:
        return self._ordered("is_less_than_or_equal_to", first, "<=", second, assertion, hint)

    def is_greater_than(
        self, first: Label, second: Label, assertion: Share = None, *, hint: Hint = None
    ) -> Self:
        return self._ordered("is_greater_than", first, ">", second, assertion, hint)

    def is_greater_than_or_equal_to(
        self, first: Label, second: Label, assertion: Share = None, *, hint: Hint = None
    ) -> Self:
        return self._ordered("is_greater_than_or_equal_to", first, ">=", second, assertion, hint)

    def satisfies(
        self, condition: str, name: str | None = None, assertion: Share = None, *, hint: Hint = None
    ) -> Self:
        """Require a condition in DuckDB's SQL. A row for which it is NULL complies."""
        if name is not None and not isinstance(name, str):
            # The name was left out, and a judge is in its place.
            return self.satisfies(condition, None, name, hint=hint)
        method = Rule(holds=arguments.sql(condition))
        return self._complying("satisfies", method, assertion, hint, name or method.holds)

    def _matching(self, name: str, column: Label, pattern: str, judge: Share, hint: Hint) -> Self:
        return self._complying(name, Text(column=name_of(column), pattern=pattern), judge, hint)

    def _ordered(
        self, name: str, first: Label, sign: str, second: Label, judge: Share, hint: Hint
    ) -> Self:
        pair = name_of(first), name_of(second)
        holds = f" {sign} ".join(map(quoted, pair))
        return self._complying(name, Rule(holds=holds), judge, hint, *pair)
