"""The cost of starting: five checks on a small CSV file, and the help text."""

import sys

from tests.benchmarks.checks import Check
from tests.benchmarks.data import generate
from tests.benchmarks.race import Contender, Race, workload
from tests.benchmarks.targets import faster, time_within
from tests.benchmarks.tools.dq import DQ
from tests.benchmarks.tools.lineup import ON_FILES, line_up

ROWS = 1000
COLUMNS = {
    "order_id": "if(i % 250 = 249, i, i + 1)",
    "customer_id": "if(sometimes(i, 'no customer', 0.01), null, skewed(i, 'customer', 300))",
    "total": "round(100 + 40 * normal(i, 'total'), 2)",
    "status": "if(sometimes(i, 'odd', 0.01), 'lost', ['paid', 'open'][1 + skewed(i, 'status', 2)])",
    "sku": "printf('SKU-%04d', skewed(i, 'sku', 10200))",
}
CHECKS = [
    Check("unique", ["order_id"]),
    Check("complete", ["customer_id"]),
    Check("range", ["total"], {"range": [0, 200]}),
    Check("code", ["status"], {"values": ["paid", "open"]}),
    Check("text", ["sku"], {"pattern": r"SKU-\d{4}"}),
]


@workload("start")
def start(bench):
    contenders = line_up(ON_FILES, bench, generate("orders.csv", COLUMNS, ROWS), CHECKS)
    yield Race(f"start, five checks on {ROWS:,} rows of CSV", contenders, faster(1.3, than="Soda"))

    contenders = [
        Contender("dq --help", [DQ, "--help"]),
        Contender("import click", [sys.executable, "-c", "import click"]),
    ]
    yield Race("start, help", contenders, time_within(2))
