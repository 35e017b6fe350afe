"""`dq clean` around its search: twelve columns in and out, with every report and guard."""

import json

from tests.benchmarks.data import generate
from tests.benchmarks.race import BenchmarkFailed, Contender, Race, workload
from tests.benchmarks.targets import memory_under
from tests.benchmarks.tools.dq import DQ

SHOP = "bits(i, 'shop') % 2000"
COLUMNS = {
    "id": "i",
    "shop": f"printf('S%04d', {SHOP})",
    "town": f"if(sometimes(i, 'no town', 0.02), null, printf('Town %d', {SHOP} % 300))",
    "weight": "(1 + skewed(i, 'weight', 50)) || if(sometimes(i, 'unit', 0.02), ' kg', '')",
    "billed": "round(500 + 100 * normal(i, 'billed'), 2)",
    "paid": "if(sometimes(i, 'overpaid', 0.005), 9999, skewed(i, 'paid', 100))",
    "day": "date '2026-01-01' + skewed(i, 'day', 365)::integer",
    "status": "['paid', 'open', 'lost'][1 + skewed(i, 'status', 3)]",
    "sku": "printf('SKU-%05d', skewed(i, 'sku', 50000))",
    "email": "printf('user%d@example.org', i)",
    "note": "if(sometimes(i, 'note', 0.1), 'left at the door, \"as asked\"', null)",
    "score": "uniform(i, 'score')",
}
SPEC = """
input: {{table: '{input}'}}
output: {{table: out{suffix}}}
key: [id]
quality:
  - {{method: dependency, key: [shop], column: town}}
  - {{method: amount, column: weight, expect: {{invalid: 0}}}}
  - {{method: range, column: paid, range: [0, 1000]}}
max_changes: 5%
changes: changes.csv
quarantine: rejects.csv
plan: plan{suffix}.yaml
"""


@workload("clean-files")
def clean_files(bench):
    rows = bench.rows(1_000_000)

    def verify(output):
        summary = json.loads(output)
        if not (0.035 < summary["changed"] / rows < 0.045 and summary["quarantined"]):
            raise BenchmarkFailed(f"{summary['changed']} cells changed, of about {0.04 * rows}")

    for suffix in (".csv", ".parquet"):
        spec = bench.folder / f"clean{suffix}.yaml"
        input = generate(f"orders{suffix}", COLUMNS, rows).file
        spec.write_text(SPEC.format(input=input, suffix=suffix))
        search = [DQ, "clean", spec, "--format", "json"]
        contenders = [
            Contender("dq clean", search, verify=verify),
            Contender(
                "dq clean --apply", [*search, "--apply", f"plan{suffix}.yaml"], verify=verify
            ),
        ]
        yield Race(f"clean, {rows:,} rows by 12 columns, {suffix}", contenders, memory_under(2000))
