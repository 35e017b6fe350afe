"""Many columns of floats, each to be present and within two bounds."""

from tests.benchmarks.checks import Check
from tests.benchmarks.data import generate
from tests.benchmarks.race import Race, workload
from tests.benchmarks.targets import faster
from tests.benchmarks.tools.lineup import ON_FILES, line_up


def _feature(number):
    """Every eighth column has a few NULLs; the tails of all pass the bounds now and then."""
    value = f"normal(i, 'feature {number}')"
    return value if number % 8 else f"if(sometimes(i, 'gap {number}', 0.0001), null, {value})"


COLUMNS = {f"feature_{number}": _feature(number) for number in range(512)}
CHECKS = [
    Check("complete", list(COLUMNS)),
    # No peer counts distinct values for a range, so dq is not asked to.
    Check("range", list(COLUMNS), {"range": [-5, 5], "metrics": ["toolow", "toohigh"]}),
]


@workload("wide-parquet")
def on_parquet(bench):
    rows = bench.rows(100_000)
    contenders = line_up(ON_FILES, bench, generate("wide.parquet", COLUMNS, rows), CHECKS)
    yield Race(f"wide, {len(COLUMNS)} floats by {rows:,} rows of Parquet", contenders, faster(1))
