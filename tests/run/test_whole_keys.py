"""A load that takes some of the rows must not hide a repeated key or a conflict."""

import random
from collections import Counter, defaultdict

import pytest

LATEST = "execution: {load: {type: latest, watermark: id}}"


def write(folder, rows):
    lines = (",".join("" if cell is None else str(cell) for cell in row) for row in rows)
    folder.write("t.csv", "id,a,b,c\n" + "\n".join(lines) + "\n")


def repeats(rows, new):
    """Of the new rows, how many have the key (a, b) of an earlier row, and of any other."""
    keys = [row[1:3] for row in rows]
    keyed = [(at, key) for at, key in enumerate(keys) if any(key) and rows[at] in new]
    return sum(key in keys[:at] for at, key in keyed), [keys.count(key) > 1 for _, key in keyed]


def conflicts(rows):
    values = defaultdict(Counter)
    for _, key, value, _ in rows:
        if key and value:
            values[key][value] += 1
    return sum(counts.total() - max(counts.values()) for counts in values.values())


@pytest.mark.parametrize("seed", range(5))
def test_new_rows_are_held_to_all_rows_of_their_segment(folder, seed):
    rest = f"by: [c] | {LATEST}, alert: warning"
    folder.tasks(
        U=f"table: t.csv, method: unique, key: [a, b], metrics: [uniqueness], {rest}",
        D=f"table: t.csv, method: dependency, key: [a], column: b, {rest}",
    )
    draw, rows = random.Random(seed), []
    for _ in range(4):
        cells = ([None, *"pqrs"], [None, *"xy"], [None, "e", "w"])
        new = [(len(rows) + n, *map(draw.choice, cells)) for n in range(draw.randint(1, 15))]
        write(folder, rows := rows + new)
        results = folder.json("run")["results"]
        assert len(results) == 2 * len({row[3] for row in new})
        for result in results:
            found, own = result["metrics"], [r for r in rows if r[3] == result["segment"]["c"]]
            assert found["count"] == len(set(own) & set(new))
            if result["id"] == "D":
                assert found["conflicts"] == conflicts(own) - conflicts(set(own) - set(new))
                continue
            surplus, repeating = repeats(own, new)
            single = repeating.count(False) / len(repeating) if repeating else None
            assert (found["duplicates"], found["uniqueness"]) == (surplus, single)


def test_failures_has_all_rows_of_the_keys_that_new_rows_repeat(folder):
    folder.tasks(A=f"table: t.csv, method: unique, column: a | {LATEST}, alert: warning")
    old = [(1, "x", 0, 0), (2, "x", 0, 0), (3, "y", 0, 0)]
    write(folder, old)
    folder.run()
    write(folder, [*old, (4, "y", 0, 0), (5, "z", 0, 0)])
    found = folder.run("--failures", "out")["A"]
    assert (found["count"], found["examples"]) == (2, {"duplicates": ["y"]})
    assert sorted(row["id"] for row in folder.rows("out/A.default.csv")) == ["3", "4"]


@pytest.mark.parametrize("key", ["", ", key: id"])
def test_a_sample_finds_the_other_rows_of_its_keys(folder, key):
    write(folder, [(n, n % 1000, n, 0) for n in range(2000)])
    load = f"execution: {{load: {{type: sample, size: 0.02{key}}}}}"
    folder.tasks(
        U=f"table: t.csv, method: unique, column: a | {load}",
        D=f"table: t.csv, method: dependency, key: [a], column: b | {load}",
    )
    found = folder.run(exit=1)
    assert 20 < found["U"]["count"] < 80
    assert found["U"]["duplicates"] == found["D"]["conflicts"] >= found["U"]["count"] / 2


def test_a_sample_by_the_tested_key_still_draws_rows_without_one(folder):
    write(folder, [(n, n if n % 2 else None, 0, 0) for n in range(2000)])
    folder.tasks(A="table: t.csv, method: unique, column: a | execution: {sample: 0.1}")
    assert 35 < folder.run()["A"]["pctnull"] < 65


def test_a_sample_that_draws_no_rows_is_no_pass(folder):
    write(folder, [(1, None, 0, 0)])
    sample = "execution: {sample: 0.000001}"
    folder.tasks(
        Counted=f"table: t.csv, method: complete, column: a | {sample}",
        MayBeEmpty=f"table: t.csv, method: complete, column: a | {sample}, expect: {{count: []}}",
        Query=f"table: t.csv, method: sql, query: 'select count(*) from T where a is null' | {sample}, expect: {{value: 0}}",
    )
    assert [found["status"] for found in folder.run(exit=1).values()] == ["fail"] * 3
