"""Where an engine cannot give the exact answer. Each gap is an `error` that says why."""

from typing import NamedTuple


class Gap(NamedTuple):
    """`cases` are of one trap; none stands for all. `says` is part of the error's message."""

    what: str
    engines: tuple[str, ...]
    trap: str
    cases: tuple[str, ...]
    says: str


ON_DUCKDB = ("duckdb", "parquet", "arrays", "csv", "pandas", "polars", "arrow", "arrow_in_sql")
STAND_INS = ("bigquery", "snowflake")
_SERVERS = ("postgresql", "mariadb", "mysql", "clickhouse", "spark", "trino")
EVERYWHERE = (*ON_DUCKDB, "sqlite", *_SERVERS, *STAND_INS)

GAPS = [
    Gap(
        "Patterns with lookahead, lookbehind or backreferences",
        (*ON_DUCKDB, "clickhouse", *STAND_INS),
        "patterns",
        ("text-lookahead", "text-backreference"),
        "cannot match",
    ),
    Gap(
        "Patterns with `\\b` or `\\B`",
        ("snowflake",),
        "patterns",
        ("text-boundary", "text-not_boundary"),
        "cannot match",
    ),
    Gap(
        "A sum of more than 38 digits",
        (*ON_DUCKDB, "spark", "trino"),
        "sum_past_38_digits",
        (),
        "[Oo]verflow|OUT_OF_RANGE",
    ),
    Gap(
        "Text that is a number of more than 15 digits, and no 64-bit integer",
        ("sqlite",),
        "longer_numbers_as_text",
        (),
        "more digits than SQLite",
    ),
    Gap(
        "The `stddev` of values that lie over 1e154 apart",
        EVERYWHERE,
        "squares_past_floats",
        (),
        "too large|overflow|out of range",
    ),
    Gap(
        "The `stddev` of values that all lie within 1e-150 of each other",
        EVERYWHERE,
        "squares_below_floats",
        (),
        "too small|underflow",
    ),
]


def cases_in(gap, trap):
    return gap.cases or tuple(trap.cases)


def gaps_of(engine, trap):
    return [gap for gap in GAPS if engine in gap.engines and gap.trap == trap.name]
