"""The checks of a workload, said once for all tools, and their right answers by plain SQL."""

import json
import math
from typing import NamedTuple

from tests.benchmarks.cache import cached
from tests.benchmarks.data import create_view, workbench
from tests.benchmarks.race import BenchmarkFailed

TOLERANCE = 1e-9
PERCENTS = (5, 25, 50, 75, 95)


class Check(NamedTuple):
    """A method of `dq` on some columns. `options` are its keys in a task file."""

    method: str
    columns: list[str]
    options: dict | None = None


def one_by_one(checks):
    return [(c.method, column, c.options or {}) for c in checks for column in c.columns]


def metrics(method, column, options):
    """What a check has to find out, each metric as DuckDB SQL over the table `data`."""
    match method, options:
        case "complete", _:
            return {"nulls": f"count(*) - count({column})"}
        case "unique", _:
            # Some tools count surplus values; others all rows in a group of equals, NULLs too.
            groups = f"select count(*) as n from data group by {column} having n > 1"
            return {
                "duplicates": f"count({column}) - count(distinct {column})",
                "repeated": f"(select coalesce(sum(n), 0) from ({groups}))",
            }
        case "range", {"range": [low, high]}:
            return {"outside": f"count_if({column} not between {low} and {high})"}
        case "code", {"values": values}:
            return {"invalid": f"count_if({column} not in {values})"}
        case "text", {"pattern": pattern}:
            return {"invalid": f"count_if(not regexp_full_match({column}, '{pattern}'))"}
    return _profile(method, column)


def _profile(method, column):
    extremes = {"min": f"min({column})", "max": f"max({column})"}
    topten = {"topten": _commonest(column, "limit 10")}
    # Asked for as one list, the percentiles share one sort.
    percentiles = f"quantile_cont({column}, {[percent / 100 for percent in PERCENTS]})"
    particular = {
        "amount": {
            **extremes,
            **topten,
            "sum": f"sum({column})",
            "mean": f"avg({column})",
            "stddev": f"stddev_samp({column})",
            **{f"p{percent}": f"{percentiles}[{n}]" for n, percent in enumerate(PERCENTS, 1)},
        },
        "code": {"frequencies": _commonest(column), "entropy": f"entropy({column})"},
        "text": {
            **extremes,
            **topten,
            "minlength": f"min(length({column}))",
            "maxlength": f"max(length({column}))",
        },
    }
    nulls = metrics("complete", column, {})
    return {**nulls, "distinct": f"count(distinct {column})", **particular[method]}


def _commonest(column, limit=""):
    counts = f"select {column} as v, count(*) as n from data where v is not null group by v"
    ranked = f"{counts} order by n desc, v {limit}"
    return f"(select list((v, n) order by n desc, v) from ({ranked}))"


def expected_answers(file, checks):
    """The right answers by (column, metric), found with none of `dq`'s code."""
    wanted = [
        (column, metric, sql if sql.startswith("(select") else f"(select {sql} from data)")
        for method, column, options in one_by_one(checks)
        for metric, sql in metrics(method, column, options).items()
    ]

    def write(path):
        with workbench() as db:
            create_view(db, file)
            values = [db.execute(f"select {query}").fetchone()[0] for *_, query in wanted]
        path.write_text(json.dumps(values))

    values = json.loads(cached(f"{file.stem}.json", repr((file.name, wanted)), write).read_text())
    return {(column, metric): v for (column, metric, _), v in zip(wanted, values, strict=True)}


def agree(name, answers, expected, omits):
    """Fail unless every expected answer is given, but for the metrics that the tool lacks."""
    wrong = [
        f"  {metric} of {column}: {answers.get((column, metric), 'absent')}, expected {value}"
        for (column, metric), value in expected.items()
        if metric not in omits and not _same(answers.get((column, metric)), value)
    ]
    if wrong:
        raise BenchmarkFailed("\n".join([f"{name} disagrees:", *wrong[:20]]))


def _same(found, expected):
    if isinstance(expected, float) and isinstance(found, int | float):
        return math.isclose(found, expected, rel_tol=TOLERANCE)
    return found == expected
