"""A full profile of three amounts, two codes and a text, with few values and with many."""

from tests.benchmarks.checks import Check
from tests.benchmarks.data import generate
from tests.benchmarks.race import Race, workload
from tests.benchmarks.targets import faster
from tests.benchmarks.tools.lineup import ON_PROFILES, line_up

COLUMNS = {
    "quantity": "1 + skewed(i, 'quantity', 100)",
    "price": "if(sometimes(i, 'no price', 0.03), null, round(exp(6 + normal(i, 'price')), 2))",
    "reading": "20 + 5 * normal(i, 'reading')",
    "status": "['paid', 'open', 'shipped', 'returned', 'void'][1 + skewed(i, 'status', 5)]",
    "product": "if(sometimes(i, 'no product', 0.01), null, 'P' || skewed(i, 'product', 800))",
    "customer": "printf('customer-%x', bits(skewed(i, 'customer', 2000000), 'name') >> 24)",
}
CHECKS = [
    Check("amount", ["quantity", "price", "reading"]),
    Check("code", ["status", "product"]),
    Check("text", ["customer"]),
]


@workload("profile-parquet")
def on_parquet(bench):
    rows = bench.rows(10_000_000)
    contenders = line_up(ON_PROFILES, bench, generate("profile.parquet", COLUMNS, rows), CHECKS)
    yield Race(f"profile, {rows:,} rows of Parquet", contenders, faster(3))
    # Grouping two million names is most of the time above, for dq and its rival alike.
    fewer = COLUMNS | {"customer": COLUMNS["customer"].replace("2000000", "50000")}
    contenders = line_up(ON_PROFILES, bench, generate("profile.parquet", fewer, rows), CHECKS)
    yield Race("the same with 50,000 names, not 2,000,000", contenders, faster(3))
