"""Casts columns to keys, numbers or times that behave alike on every engine."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from dqcli.commands.prepare.query.cte import FLOAT, INTEGER, TEXT, Cte, SelectItem
from dqcli.model.display import plural, show
from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.model.values import is_day, parse_number, parse_time, text_of, utc
from dqcli.parsing.date_patterns import ANY_TIME
from dqcli.parsing.numbers import NUMBER_LIKE
from dqcli.sql.columns import ColumnType, Field, ReadAs, Values
from dqcli.sql.elements import Expr, flag, sql_string
from dqcli.sql.mixed_columns import surveyed

_BOOLEANS = dict.fromkeys(("true", "t", "yes", "1"), True)
_BOOLEANS |= dict.fromkeys(("false", "f", "no", "0"), False)


def count_malformed(rows: Cte, columns: Iterable[str]) -> dict[str, int]:
    """Count the cells that are not of their column's type, as SQLite allows, where any are."""
    named = dict.fromkeys(rows.column(column).name for column in columns)
    doubtful = [c for c in named if c in rows.raw and rows.kind(c) not in (Kind.TEXT, Kind.OTHER)]
    if not doubtful:
        return {}
    flags = (flag(rows.generator.is_malformed(rows.cell(c), rows.kind(c))) for c in doubtful)
    (counts,) = rows.fetch(rows.select(*map(sa.func.sum, flags)))
    found = {column: count for column, count in zip(doubtful, counts, strict=True) if count}
    rows.raw -= set(doubtful) - found.keys()
    return found


def key(rows: Cte, column: str) -> SelectItem:
    """Read a column for grouping and sorting, whatever its collation or spelling."""
    cell, type, is_raw, _ = rows.item(column)
    kind = rows.kind(column)
    if kind is Kind.TEXT:
        return SelectItem(rows.dialect.by_code_point(cell), TEXT)
    if kind.is_time and count_malformed(rows, [column]):
        tidied = _as_time(rows, _read(rows, column, ReadAs.TIME))
        return SelectItem(sa.func.coalesce(tidied.value, cell), tidied.type, is_raw)
    if kind is Kind.BOOLEAN and count_malformed(rows, [column]):
        truths = {
            sql_string(text): rows.generator.literal(truth) for text, truth in _BOOLEANS.items()
        }
        return SelectItem(sa.case(truths, value=sa.func.lower(cell), else_=cell), type)
    return SelectItem(cell, type, is_raw and kind.is_number)


def keys(rows: Cte, patterns: Iterable[str]) -> dict[str, SelectItem]:
    return {column: key(rows, column) for column in rows.matching(patterns)}


def lookup_key(rows: Cte, column: str) -> SelectItem:
    """Read a column for comparing with literals. A 4-byte 0.1 would not equal the typed one."""
    if rows.column(column).type.single_precision:
        return SelectItem(rows.dialect.double(as_text(rows, column).value), FLOAT)
    return key(rows, column)


def as_text(rows: Cte, column: str) -> SelectItem:
    """Read a column as text, as the method `code` does."""
    return SelectItem(_read(rows, column, ReadAs.CODE).value, TEXT)


def operands(rows: Cte, columns: Sequence[str]) -> dict[str, SelectItem]:
    """Read columns for use in a formula. Text among numbers becomes NULL, with a warning."""
    strays = count_malformed(rows, columns)
    found = {column: key(rows, column)._replace(is_raw=False) for column in columns}
    for column in columns:
        cell, kind, type = rows.cell(column), rows.kind(column), rows.column(column).type
        if column in strays and kind.is_number:
            rows.ctes.warnings.append(
                f"'{column}' has text in {plural(strays[column], 'row')}, which counts as NULL"
            )
            found[column] = SelectItem(
                sa.case((~rows.generator.is_malformed(cell, kind), cell)), type
            )
        elif kind is Kind.FLOAT and not type.single_precision:
            found[column] = SelectItem(rows.generator.full_precision(cell), type)
    return found


def numbers(rows: Cte, columns: Sequence[str]) -> dict[str, SelectItem]:
    """Read columns as numbers. Text is parsed, and refused if any of it is no number."""
    found = operands(rows, [c for c in columns if rows.kind(c).is_number])
    for column in columns:
        if rows.kind(column).is_time:
            raise MeasureError(f"Column '{column}' holds dates, and this step needs numbers.")
        if column not in found:
            values = _parsed(rows, column, ReadAs.NUMBER, "number")
            found[column] = SelectItem(values.value, values.type)
    return {column: found[column] for column in columns}


def usual_kind(rows: Cte, column: str) -> Kind:
    """Find the kind of most cells of a text column, where files and SQLite leave that open."""
    dialect, is_file = rows.dialect, rows.ctes.session.is_local
    if not (is_file or dialect.is_loosely_typed):
        return Kind.TEXT

    def in_any_notation(text: Expr) -> tuple[Expr, Expr]:
        is_number = dialect.matches(text, NUMBER_LIKE) & dialect.matches(text, ".*[0-9].*")
        return dialect.matches(text, ANY_TIME), is_number

    mixed = surveyed(rows, rows.column(column), in_any_notation if is_file else None)
    return mixed.kind if mixed else Kind.TEXT


def floats(rows: Cte, columns: Sequence[str]) -> dict[str, Expr]:
    """Read columns as `numbers` does, and cast them to floats."""
    return {column: _as_float(rows, item) for column, item in numbers(rows, columns).items()}


def finite_floats(rows: Cte, columns: Sequence[str]) -> dict[str, Expr]:
    """Read columns as floats, with NULL for infinities, for fitting a mean or a bound."""
    found = {}
    for column, item in numbers(rows, columns).items():
        value = _as_float(rows, item)
        found[column] = value if item.kind is Kind.INTEGER else rows.dialect.finite(value, FLOAT)
    return found


def time(rows: Cte, column: str) -> SelectItem:
    """Read a column as dates or times. Text is parsed, and refused if any of it is neither."""
    if rows.kind(column).is_number or rows.kind(column) is Kind.BOOLEAN:
        raise MeasureError(f"Column '{column}' holds no dates. Use 'where' for other values.")
    if rows.kind(column).is_time and not count_malformed(rows, [column]):
        return rows.item(column)
    return _as_time(rows, _parsed(rows, column, ReadAs.TIME, "date"))


def to_common_type(
    columns: Sequence[tuple[Cte, str]], read: Callable[[Cte, str], SelectItem]
) -> list[SelectItem]:
    """Cast columns of several tables to one type. Text beside numbers or dates is parsed."""
    kinds = {rows.kind(column) for rows, column in columns} - {Kind.OTHER}
    first = columns[0][0]
    if len(kinds) < 2:
        return to_common_scale(first, [read(rows, column) for rows, column in columns])
    kinds.discard(Kind.TEXT)
    if not any(kind.is_time for kind in kinds):
        found = [numbers(rows, [column])[column] for rows, column in columns]
    elif all(kind.is_time for kind in kinds):
        found = [time(rows, column) for rows, column in columns]
    else:
        raise MeasureError(
            f"'{columns[0][1]}' holds dates in one table and not in another. "
            "Convert one with 'derive', or rename it with 'select'."
        )
    wide = widest_type(found)
    return to_common_scale(first, [widened(first, item, wide) for item in found])


def to_common_scale(rows: Cte, items: Sequence[SelectItem], least: int = 0) -> list[SelectItem]:
    """Cast the decimals among these to one scale, so that none is rounded in a shared column."""
    scales = [_type(item).scale for item in items if item.kind is Kind.DECIMAL]
    if None in scales:
        return list(items)
    scale = max(least, 0, *filter(None, scales))
    type = ColumnType(Kind.DECIMAL, scale=scale)
    return [
        SelectItem(rows.generator.cast_to_scale(item.value, scale), type, item.is_raw)
        if item.kind is Kind.DECIMAL
        else item
        for item in items
    ]


def widest_type(items: Iterable[SelectItem]) -> ColumnType:
    """Return the type that holds the values of all these items."""
    order = (Kind.FLOAT, Kind.DECIMAL, Kind.TIMESTAMP)
    by_kind = {item.kind: item.type for item in items if item.type}
    kind = next((kind for kind in order if kind in by_kind), min(by_kind, key=list(Kind).index))
    return ColumnType(kind) if kind in (Kind.INTEGER, Kind.FLOAT) else by_kind[kind]


def widened(rows: Cte, item: SelectItem, type: ColumnType) -> SelectItem:
    """Cast an item to the type that `widest_type` chose."""
    if type.declared is Kind.TIMESTAMP and _type(item).declared is Kind.DATE:
        return SelectItem(rows.generator.at_midnight(item.value), type)
    if type.kind is Kind.DECIMAL:
        return item
    return SelectItem(_as_float(rows, item) if type == FLOAT else item.value, type)


def parse_value(text: str, kind: Kind, column: str) -> Any:
    """Parse a value from YAML or a fitted parameter, for a column of this kind."""
    try:
        if kind is Kind.FLOAT and text in ("inf", "-inf"):
            return float(text)
        if kind.is_number:
            number = parse_number(text)
            return float(Decimal(number)) if kind is Kind.FLOAT else number
        if kind.is_time:
            return utc(parse_time(text)) if kind is Kind.TIMESTAMP else parse_time(text)
        return _BOOLEANS[text.lower()] if kind is Kind.BOOLEAN else text
    except (ValueError, KeyError):
        raise MeasureError(
            f"Column '{column}' holds {kind.family}s, and '{text}' is none."
        ) from None


def constant(rows: Cte, value: Any, beside: ColumnType | None = None) -> SelectItem:
    """Make a literal. A fraction is a float, unless it stands beside decimals."""
    literal = rows.generator.literal(value)
    if isinstance(value, Decimal) and beside and beside.kind is Kind.DECIMAL:
        places = len(text_of(value).partition(".")[2])
        return SelectItem(
            literal, ColumnType(Kind.DECIMAL, scale=None if beside.scale is None else places)
        )
    if isinstance(value, float | Decimal):
        return SelectItem(rows.dialect.double(literal), FLOAT)
    if isinstance(value, int) and not isinstance(value, bool):
        return SelectItem(literal, INTEGER)
    if hasattr(value, "isoformat"):
        return SelectItem(
            literal, rows.generator.type_of(Kind.DATE if is_day(value) else Kind.TIMESTAMP)
        )
    return SelectItem(literal, TEXT if isinstance(value, str) else ColumnType(Kind.BOOLEAN))


def from_engine(rows: Cte, value: Any, item: SelectItem) -> Any:
    """Convert a value from the driver to the Python value that any engine would give."""
    if isinstance(value, str) and item.kind.is_time:
        with suppress(ValueError):
            return parse_time(value)
    return value if isinstance(value, str) else rows.dialect.from_driver(value, _type(item))


def _as_float(rows: Cte, item: SelectItem) -> Expr:
    return item.value if item.type == FLOAT else rows.dialect.double(item.value)


def _type(item: SelectItem) -> ColumnType:
    return item.type or ColumnType(Kind.OTHER)


def _read(rows: Cte, column: str, reading: ReadAs) -> Values:
    return rows.read(Field(rows.column(column).name, reading))


def _as_time(rows: Cte, values: Values) -> SelectItem:
    type = rows.generator.type_of(values.type.kind)
    is_text = type.kind is Kind.TEXT
    return SelectItem(
        rows.dialect.time_text(values.value, values.type) if is_text else values.value, type
    )


def _parsed(rows: Cte, column: str, reading: ReadAs, noun: str) -> Values:
    """Parse a column of text, and raise if any of its cells cannot be parsed."""
    values, cell = _read(rows, column, reading), rows.cell(column)
    if found := rows.fetch(
        rows.select(cell).where(cell.is_not(None), values.value.is_(None)).limit(1)
    ):
        problem = f"Column '{column}' must hold {noun}s here, and has other values"
        remedy = "Mend them with 'recode' or 'where', or list them in a file's 'nulls'."
        raise MeasureError(
            f"{problem}, such as {show(text_of(found[0][0]))}. {remedy}",
            redacted=f"{problem}. {remedy}",
        )
    return values
