"""The metrics and keys that a test has to ask for, against pandas and scikit-learn."""

from datetime import date
from decimal import Decimal
from math import log
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mutual_info_score

import dqcli
from tests.conformance.cases import Table
from tests.conformance.engines import EVERY_ENGINE
from tests.conformance.verify import write_tasks


def drawn(random, draw):
    return [None if random.random() < 0.1 else draw() for _ in range(80)]


def table_of(random):
    return Table(
        "requested",
        whole=("int", *drawn(random, lambda: random.randint(0, 40))),
        large=("double", *drawn(random, lambda: 1e9 + random.random())),
        price=("decimal(12,4)", *drawn(random, lambda: Decimal(random.randint(0, 99)) / 4)),
        word=("text", *drawn(random, lambda: random.choice("aé") * random.randint(1, 4))),
        day=("date", *drawn(random, lambda: date(2026, 1, random.randint(1, 5)))),
        flat=("double", *drawn(random, lambda: 0.1)),
    )


def cases(rows):
    """Each method with its keys, and the metrics that it must give."""
    whole, word, day = rows.whole.dropna(), rows.word.dropna(), rows.day.dropna()
    price, pairs = rows.price.astype(float), rows[["word", "whole"]]
    counts, both = pairs.dropna(how="all").value_counts(dropna=False), pairs.dropna()
    bins = np.histogram(price.dropna(), [-99, 5, 12.25, 99])[0].tolist()
    yield "amount", {"column": "whole"}, {f"p{p}": whole.quantile(p / 100) for p in (0, 33.33, 100)}
    yield (
        "amount",
        {"column": "price", "bins": [5, 12.25]},
        {
            "histogram": [
                list(pair) for pair in zip(["< 5", "[5, 12.25)", ">= 12.25"], bins, strict=True)
            ]
        },
    )
    yield "complete", {"column": "word"}, {"completeness": rows.word.notna().mean()}
    yield "size", {}, {"count": len(rows)}
    for inclusive, as_pandas in {"low": "left", "high": "right", "neither": "neither"}.items():
        for column, ends in ((whole, (10, 20)), (day, (date(2026, 1, 2), date(2026, 1, 4)))):
            keys = {"column": column.name, "range": ends, "inclusive": inclusive}
            yield "range", keys, {"compliance": column.between(*ends, as_pandas).mean()}
    length = word.str.len()
    yield (
        "text",
        {"column": "word", "length": [2, 3]},
        {"tooshort": (length < 2).sum(), "compliance": length.between(2, 3).mean()},
    )
    yield (
        "unique",
        {"key": ["word", "whole"]},
        {
            "distinct": len(counts),
            "distinctness": len(counts) / counts.sum(),
            "uniqueness": (counts == 1).sum() / counts.sum(),
            "unique_value_ratio": (counts == 1).mean(),
        },
    )
    yield "unique", {"column": "whole"}, {"uniqueness": 1 - whole.duplicated(keep=False).mean()}
    bits = mutual_info_score(both.word, both.whole.astype(int)) / log(2)
    yield "dependency", {"key": ["word"], "column": "whole"}, {"mutual_information": bits}
    for against, expected in {
        "large": price.corr(rows.large - 1e9),
        "price": 1,
        "flat": None,
    }.items():
        yield "correlation", {"column": "price", "against": against}, {"correlation": expected}


@pytest.mark.parametrize("engine", EVERY_ENGINE, indirect=True)
def test_metrics_on_request(engine, folder):
    table = table_of(Random(0))
    place, listed = engine.put(table), list(cases(pd.DataFrame(table.rows)))
    tasks = [
        {"id": at, "definition": {**place, "method": method, **keys, "metrics": list(expected)}}
        for at, (method, keys, expected) in enumerate(listed)
    ]
    results = dqcli.run(write_tasks(Path(), tasks, engine), tables=engine.tables).results
    for result, (_, _, expected) in zip(results, listed, strict=True):
        found = result.error or {name: result.metrics[name] for name in expected}
        assert found == (expected if "histogram" in expected else pytest.approx(expected)), (
            result.subject
        )
