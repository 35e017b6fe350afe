"""Translates function calls in a formula into the engine's own spelling."""

from collections.abc import Callable, Sequence

from dqcli.commands.prepare.formulas.operators import Operators, TypedSql, common_kind
from dqcli.model.kinds import Kind

# Functions that return one of their arguments, and those that return some row's value of the first.
CHOICES = ("coalesce", "ifnull", "nullif", "greatest", "least")
_PICKS = ("min", "max", "lag", "lead", "first_value", "last_value")
_OF_NUMBERS = (
    *("sum", "avg", "mean", "median", "stddev", "stddev_samp", "stddev_pop"),
    *("variance", "var_samp", "var_pop", "abs", "round", "floor", "ceil", "sqrt", "ln", "exp"),
)
_KINDS = {
    **dict.fromkeys(("count", "length"), Kind.INTEGER),
    **dict.fromkeys(("now", "timestamp", "datetime"), Kind.TIMESTAMP),
    "date": Kind.DATE,
}

WindowRewriter = Callable[[str, str], str]
"""Takes the name and argument of an aggregate that the engine lacks, and returns SQL for it."""


def translate_call(
    name: str,
    terms: Sequence[TypedSql],
    operators: Operators,
    *,
    distinct: str,
    condition: str,
    window: WindowRewriter | None,
) -> TypedSql:
    """Write a call. `distinct` goes before its arguments, and `condition` is its FILTER."""
    generator, is_emulated = operators.generator, name in operators.generator.emulated_aggregates
    if name in ("min", "max", "greatest", "least"):
        terms = operators.ordered(terms)
    if name in _OF_NUMBERS:
        terms = list(map(operators.number, terms))
    elif name in CHOICES:
        terms = operators.to_common_time(terms)
    first, *rest = [term.sql for term in terms] or [""]
    if condition and first and (is_emulated or not generator.has_filter_clause):
        first, condition = f"CASE WHEN {condition} THEN {first if first != '*' else 1} END", ""
    if window and is_emulated:
        return TypedSql(window(name, distinct + ", ".join([first, *rest])), Kind.FLOAT)
    template = generator.function_templates.get(name) if first else None
    opening, closing = template.split("{}") if template else (f"{name}(", ")")
    # DISTINCT and any further arguments go inside the template's outermost brackets.
    opening, closing = opening.replace("(", f"({distinct}", 1), closing.removesuffix(")")
    sql = ", ".join([opening + first + closing, *rest]) + ")"
    return TypedSql(f"{sql} FILTER (WHERE {condition})" if condition else sql, _kind(name, terms))


def _kind(name: str, terms: Sequence[TypedSql]) -> Kind:
    if name in CHOICES:
        return common_kind(terms)
    if name in (*_PICKS, "sum", "abs") and len(terms) == 1:
        return terms[0].kind
    if name in _OF_NUMBERS:
        return Kind.FLOAT if common_kind(terms).is_number else Kind.OTHER
    return _KINDS.get(name, Kind.OTHER)
