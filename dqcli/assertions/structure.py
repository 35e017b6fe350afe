"""Constraints on a table's size and columns, its NULLs and its keys."""

from typing import Self

from dqcli.assertions import arguments
from dqcli.assertions.chain import Chain, Hint, Label, Labels, Share
from dqcli.assertions.judges import Judge
from dqcli.io.formats.duckdb_sql import quoted
from dqcli.io.sources.frames.frame import name_of
from dqcli.methods.complete import Complete
from dqcli.methods.dependency import Dependency
from dqcli.methods.rule import Rule
from dqcli.methods.schema import Schema
from dqcli.methods.size import Size
from dqcli.methods.unique import Unique
from dqcli.model.tables import TypeName


class StructureConstraints(Chain):
    def has_size(self, assertion: Judge, *, hint: Hint = None) -> Self:
        return self._with("has_size", Size(), "count", assertion, hint)

    def has_column(self, column: Label, *, hint: Hint = None) -> Self:
        name = name_of(column)
        return self._with("has_column", Schema(columns={name: "any"}), "", None, hint, name)

    def has_column_count(self, assertion: Judge, *, hint: Hint = None) -> Self:
        return self._with("has_column_count", Schema(columns={}), "extra", assertion, hint)

    def has_data_type(self, column: Label, type: TypeName, *, hint: Hint = None) -> Self:
        """Require the column's type: number, text, date, timestamp or boolean."""
        method = Schema(columns={name_of(column): arguments.one_of(type, TypeName)})
        return self._with("has_data_type", method, "", None, hint, name_of(column), type)

    def is_complete(self, column: Label, *, hint: Hint = None) -> Self:
        return self._with("is_complete", Complete(column=name_of(column)), "", None, hint)

    def has_completeness(self, column: Label, assertion: Judge, *, hint: Hint = None) -> Self:
        method = Complete(column=name_of(column))
        return self._with("has_completeness", method, "completeness", assertion, hint)

    def are_complete(self, columns: Labels, *, hint: Hint = None) -> Self:
        grown = self
        for name in arguments.key(columns):
            grown = grown.is_complete(name, hint=hint)
        return self._as_one_step(grown)

    def have_completeness(self, columns: Labels, assertion: Judge, *, hint: Hint = None) -> Self:
        """Judge the share of rows in which all the columns have a value."""
        return self._filled("have_completeness", columns, " AND ", assertion, hint)

    def are_any_complete(self, columns: Labels, *, hint: Hint = None) -> Self:
        return self._filled("are_any_complete", columns, " OR ", None, hint)

    def have_any_completeness(
        self, columns: Labels, assertion: Judge, *, hint: Hint = None
    ) -> Self:
        return self._filled("have_any_completeness", columns, " OR ", assertion, hint)

    def is_unique(self, columns: Labels, *, hint: Hint = None) -> Self:
        """Require that no value, or no combination of several columns' values, occurs twice."""
        return self._on_key("is_unique", columns, "", None, hint)

    are_unique = is_unique

    def is_primary_key(self, *columns: Labels, hint: Hint = None) -> Self:
        """Require that the columns are unique together, and have no NULLs."""
        key = [name for part in columns for name in arguments.names_of(part)]
        return self._as_one_step(self.are_complete(key, hint=hint).is_unique(key, hint=hint))

    def has_uniqueness(self, columns: Labels, assertion: Judge, *, hint: Hint = None) -> Self:
        """Judge the share of values that occur once: 1/3 for a, a, b."""
        return self._on_key("has_uniqueness", columns, "uniqueness", assertion, hint)

    def has_distinctness(self, columns: Labels, assertion: Judge, *, hint: Hint = None) -> Self:
        """Judge the distinct values as a share of all values: 2/3 for a, a, b."""
        return self._on_key("has_distinctness", columns, "distinctness", assertion, hint)

    def has_unique_value_ratio(
        self, columns: Labels, assertion: Judge, *, hint: Hint = None
    ) -> Self:
        """Judge the share of the distinct values that occur once: 1/2 for a, a, b."""
        name = "has_unique_value_ratio"
        return self._on_key(name, columns, "unique_value_ratio", assertion, hint)

    def has_number_of_distinct_values(
        self, column: Labels, assertion: Judge, *, hint: Hint = None
    ) -> Self:
        return self._on_key("has_number_of_distinct_values", column, "distinct", assertion, hint)

    has_approx_count_distinct = has_number_of_distinct_values

    def has_dependency(self, key: Labels, column: Label, *, hint: Hint = None) -> Self:
        """Require a functional dependency: rows with the same key have the same value."""
        method = Dependency(key=arguments.key(key), column=name_of(column))
        return self._with("has_dependency", method, "", None, hint)

    def _on_key(self, name: str, columns: Labels, metric: str, judge: Share, hint: Hint) -> Self:
        return self._with(name, Unique(key=arguments.key(columns)), metric, judge, hint)

    def _filled(self, name: str, columns: Labels, operator: str, judge: Share, hint: Hint) -> Self:
        key = arguments.key(columns)
        holds = operator.join(f"{quoted(column)} IS NOT NULL" for column in key)
        return self._complying(name, Rule(holds=holds), judge, hint, *key)
