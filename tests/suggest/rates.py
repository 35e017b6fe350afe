"""How often suggested tests cry wolf or catch damage: python -m tests.suggest.rates [SEEDS]"""

import sys
import tempfile
from collections import Counter
from contextlib import chdir
from pathlib import Path

import dqcli
from dqcli.commands.suggest.command import suggest
from dqcli.commands.suggest.table_selection import SuggestOptions
from tests.suggest.tables import DAMAGE, customers, orders, write

SIZES = (100, 1_000, 10_000)


def alarms(rows, *select):
    write(Path("orders.csv"), rows)
    results = dqcli.run("tasks.yaml", select=select).results
    return {result.id.removeprefix("orders."): result.status for result in results}


def trial(seed, rows):
    """In the working directory: the alarms on the first batch and the next, and what is missed."""
    write(Path("orders.csv"), orders(seed, rows, 0))
    write(Path("customers.csv"), customers(rows, 0))
    text, _ = suggest(SuggestOptions(data=("orders.csv", "customers.csv")))
    Path("tasks.yaml").write_text(text, encoding="utf-8")
    own = alarms(orders(seed, rows, 0))
    write(Path("customers.csv"), customers(rows, 1))
    batch = list(orders(seed, rows, 1))
    later = alarms(batch)
    missed = [
        name
        for name, (test, damage) in DAMAGE.items()
        if test not in own or alarms(damage(batch), f"orders.{test}")[test] not in ("fail", "warn")
    ]
    bad = [[test for test, status in found.items() if status.is_bad] for found in (own, later)]
    return *bad, missed


def main(seeds=30):
    for rows in SIZES:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            trials = [trial(seed, rows) for seed in range(int(seeds))]
        print(f"{rows:,} rows, {seeds} seeds, {len(DAMAGE)} kinds of damage")
        for at, what in enumerate(("fail their own data", "cry wolf", "miss some damage")):
            causes = Counter(cause for found in trials for cause in found[at])
            print(f"  {sum(bool(found[at]) for found in trials)} {what}", dict(causes) or "")


if __name__ == "__main__":
    main(*sys.argv[1:])
