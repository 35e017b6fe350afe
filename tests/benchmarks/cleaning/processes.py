"""Runs `dq clean` as a whole process, with its default settings, and scores what it writes."""

import csv
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
import yaml

from dqcli.model.tables import match_columns
from tests.benchmarks.race import Contender
from tests.benchmarks.timing import time_once
from tests.clean import tables
from tests.clean.noise import Score, score, spoil

ROWS, NOISE = 5000, 0.03


def read(path):
    with path.open(newline="", encoding="utf-8") as file:
        names, *rows = csv.reader(file)
    return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))


def clean(columns, spec):
    """The cleaned columns, and the timing."""
    with tempfile.TemporaryDirectory(prefix="dq-bench-") as name:
        folder = Path(name)
        with (folder / "in.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(columns)
            writer.writerows(zip(*columns.values(), strict=True))
        files = {"input": {"table": "in.csv"}, "output": {"table": "out.csv"}}
        (folder / "clean.yaml").write_text(yaml.safe_dump(spec | files))
        timing = time_once(
            Contender("dq", [sys.executable, "-m", "dqcli", "clean", "--quiet"]), folder
        )
        return read(folder / "out.csv"), timing


def described(found):
    ratios = {"precision": found.precision, "recall": found.recall, "F1": found.f1}
    shown = {name: f"{ratio:.4f}" for name, ratio in ratios.items()}
    return {"errors": found.errors, **shown, "right cells changed": found.harmed}


def pooled(trials):
    """One score for several trials, each a right table, its spec and its kinds of noise."""
    scores, changed = [], {}
    for seed, (truth, spec, spoilable) in enumerate(trials):
        dirty = spoil(truth, spoilable, NOISE, seed)
        scores.append(score(dirty, clean(dirty, spec)[0], truth))
        if id(truth) not in changed:
            changed[id(truth)] = score(truth, clean(truth, spec)[0], truth).changed
    total = Score(*map(sum, zip(*scores, strict=True)))
    return described(total) | {"changed when clean": sum(changed.values())}


def public(folder):
    for path in sorted(folder.glob("*/spec.yaml")):
        spec, dirty = yaml.safe_load(path.read_text()), read(path.with_name("dirty.csv"))
        truth = dict(zip(dirty, read(path.with_name("clean.csv")).values(), strict=True))
        runs = [clean(dirty, spec) for _ in range(3)]
        yield {
            "table": path.parent.name,
            **described(score(dirty, runs[0][0], truth)),
            "changed when clean": score(truth, clean(truth, spec)[0], truth).changed,
            "seconds": f"{statistics.median(timing.seconds for _, timing in runs):.2f}",
        }
        trials = [(truth, spec, _spoilable(spec, [*truth]))] * 3
        yield {"table": f"{path.parent.name}, fresh noise", **pooled(trials), "seconds": ""}


def _spoilable(spec, names):
    """The columns of the spec's dependencies, unless they are protected."""
    kinds = {}
    for term in (term for term in spec["quality"] if term["method"] == "dependency"):
        patterns = [term["column"]] if isinstance(term["column"], str) else term["column"]
        kinds = dict.fromkeys(term["key"], tables.KEY) | kinds
        kinds |= {
            name: tables.DEPENDENT for each in patterns for name in match_columns(each, names)
        }
    return {name: own for name, own in kinds.items() if name not in spec.get("protect", ())}


def generated(seeds):
    for table in tables.DEVELOPED_ON + tables.HELD_BACK:
        samples = [tables.make(table, ROWS, seed=100 + seed) for seed in range(seeds)]
        trials = [(s.columns, {"key": ["id"], "quality": s.quality}, s.spoilable) for s in samples]
        held_back = ", held back" if table in tables.HELD_BACK else ""
        yield {"table": table.__name__ + held_back, **pooled(trials)}


def series(seeds):
    for seed in range(100, 100 + seeds):
        truth, dirty = tables.readings(17_520, seed)
        both = (truth, dirty, clean(dirty, {"quality": tables.SMOOTH})[0])
        true, was, now = (np.array(table["level"], dtype=float) for table in both)
        yield {
            "seed": seed,
            "spoiled": (was != true).sum(),
            "back within 4": f"{(abs(now - true) < 4)[was != true].mean():.1%}",
            "sound values moved": (now != true)[was == true].sum(),
        }


def scale(sizes):
    for rows in sizes:
        truth, quality, spoilable = tables.make(tables.inspections, rows)
        dirty = spoil(truth, spoilable, 0.02)
        extra = {f"note{n}": [f"n{row % (7 * 100**n)}" for row in range(rows)] for n in range(3)}
        cleaned, timing = clean(dirty | extra, {"key": ["id"], "quality": quality})
        yield {
            "rows": f"{rows:,}",
            **described(score(dirty, cleaned, truth)),
            "seconds": f"{timing.seconds:.1f}",
            "peak MB": f"{timing.peak_bytes / 1e6:,.0f}",
        }
