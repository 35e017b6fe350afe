"""Dates and times, with and without zones, typed and as text."""

from datetime import UTC, date, datetime, timedelta, timezone

from tests.conformance.cases import Case, Table, Trap

FRESHNESS = Case("freshness")
MARCH = Case("range", range=[date(2026, 3, 1), date(2026, 3, 8)])
INSTANTS = Case(
    "range",
    "instants",
    range=[
        datetime(2026, 3, 1, 5, 30, 0, 1, timezone(timedelta(hours=5, minutes=30))),
        datetime(2026, 3, 8, 2, 30, 0, 500_000, UTC),
    ],
)
TYPED = (
    Case("unique"),
    Case("code"),
    Case("complete", "segments", by=["x"], column="n"),
    Case("freshness", "limit", {"type": "limit", "size": 2, "sort_key": "x"}),
    Case("amount", "sample", {"type": "sample", "size": 0.5, "key": ["x"]}, column="n"),
)
# 2:30 on 8 March does not exist in New York, which is the zone of the suite's servers.
MOMENTS = [
    datetime(1999, 12, 31, 23, 59, 59),
    datetime(2026, 3, 1),
    datetime(2026, 3, 1, 0, 0, 0, 1),
    datetime(2026, 3, 8, 2, 30, 0, 500_000),
    datetime(2026, 3, 8, 2, 30, 0, 500_000),
    datetime(2026, 3, 8, 23, 59, 59, 999_999),
    datetime(2026, 3, 9, 0, 0, 0, 120),
]


def times(name, type, values, *cases, needs=()):
    return Trap(
        Table(name, x=(type, *values, None)), FRESHNESS, MARCH, INSTANTS, *cases, needs=needs
    )


TRAPS = [
    times(
        "dates", "date", [date(2026, 3, day) for day in (1, 8, 8, 9)] + [date(2024, 2, 29)], *TYPED
    ),
    times("today", "date", [date(2026, 3, 10)]),
    times("future_dates", "date", [date(2025, 1, 1), date(2026, 3, 11), date(2205, 1, 2)]),
    times("today_further_east", "date", [date(2026, 3, 11), date(2026, 3, 12)]),
    times("only_future", "timestamp", [datetime(2026, 3, 10, 13), datetime(2205, 1, 2)]),
    times(
        "clock_skew",
        "timestamp",
        [datetime(2026, 3, 1), datetime(2026, 3, 10, 12, 15), datetime(2026, 3, 10, 12, 15, 0, 1)],
    ),
    times(
        "far_dates",
        "date",
        [date(1000, 1, 1), date(1899, 12, 31), date(9999, 12, 30)],
        needs=["years before 1900"],
    ),
    times("timestamps", "timestamp", MOMENTS, *TYPED),
    times("time_zones", "zoned", [moment.replace(tzinfo=UTC) for moment in MOMENTS], *TYPED),
    times(
        "dates_as_text",
        "text",
        [
            *("2026-03-01", "2026-03-09", " 2026-03-08", "2026-02-30", "2024-02-29"),
            *("2026-13-01", "0000-00-00", "soon", "today", "20260301", "1900-02-28"),
        ],
    ),
    times("far_dates_as_text", "text", ["0001-01-02", "1582-10-10", "9999-12-30"]),
    times(
        "times_as_text",
        "text",
        [
            *("2026-03-08T02:30:00.5Z", "2026-03-08 02:30:00.500", "2026-03-08T21:00:00-05:00"),
            *("2026-03-09T05:00:00+05:30", "2026-03-01", "2026-03-01T00:00"),
            *("2026-03-01 25:00:00", "2026-03-01T01:00:00+0200", "2026-03-01T02:00:00.000001+02"),
            *("2026-02-30T00:00:00",),
        ],
    ),
]
