"""Values that engines print in different ways, and that must have one spelling on all of them."""

from datetime import time
from decimal import Decimal as D
from random import Random

from tests.conformance.cases import Case, Parent, Table, Trap
from tests.conformance.oracle import Single
from tests.conformance.traps.numbers import CODE, SAMPLED, UNIQUE, between, numbers

ROWS_SAMPLED = Case("amount", "rows", {"type": "sample", "size": 0.5, "key": ["x"]}, column="n")
BYTES = [b"A\xff", b"a\xff", b"\x00", b"\x00\x00", b"\\x41", b"A\xff", "é".encode(), None]


def _singles():
    """Of every size, and with few enough bits that two decimals are often equally short."""
    random = Random(0)
    for _ in range(150):
        yield random.uniform(-1, 1) * 10 ** random.randint(-12, 15)
        yield random.randrange(2**24) * 2.0 ** random.randint(-9, 5)


TRAPS = [
    numbers(
        "decimals_below_one",
        "decimal(2,2)",
        [*map(D, ["0", "0.25", "-0.25", "0.5", "-0.05", "0.99", "0.25"]), None],
        Case("code", values=[0, D("0.25"), D("-0.05")]),
        SAMPLED,
    ),
    numbers(
        "float32_prices",
        "single",
        [
            *map(Single, [19.99, 19.99, 0.1, -0.7, 0.0, 1000001, 1234567.9, 1e10, 1.5e-7, 1e16]),
            None,
        ],
        between(D("-0.7"), D("19.99")),
        between(D("0.100000001"), D("19.9899999"), "finer"),
        Case("code", values=[D("19.99"), 1000001, 0]),
        Case("complete", "segments", by=["x"], column="n"),
        Case("unique", "key", key=["x", "n"]),
        Case("reference", references=Parent(Table("doubles", x=("double", 19.99, 0.1, 1e10)))),
        SAMPLED,
    ),
    numbers("tiny_floats", "double", [1e-140, 3e-140, -2e-140]),
    numbers("squares_below_floats", "double", [1e-170, 3e-170, -2e-170]),
    numbers("float32_digits", "single", map(Single, _singles()), CODE),
    Trap(
        Table("bytes", x=("blob", *BYTES)),
        Case("code", values=["41ff", "00"]),
        Case("text"),
        Case("reference", references=Parent(Table("known_bytes", x=("blob", *BYTES[:3:2])))),
        UNIQUE,
        ROWS_SAMPLED,
    ),
    Trap(
        Table(
            "times_of_day",
            x=("time(6)", time(0), time(10), time(1, 2, 3, 500_000), time(23, 59, 59, 1), None),
        ),
        CODE,
        ROWS_SAMPLED,
    ),
]
