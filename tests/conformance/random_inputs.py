"""Tables, tests, loads and patterns that are drawn at random."""

import re
from datetime import date, datetime, timedelta
from decimal import Decimal

from dqcli.sql.regex.backtracking import is_explosive
from tests.conformance.cases import Case, Parent, Table

LETTERS = "aAbB1 _.-é😀"
DRAWS = {
    "int": lambda random: random.randint(-3, 3) * 10 ** random.choice([0, 1, 9, 18]),
    "decimal(12,4)": lambda random: Decimal(random.randint(-(10**9), 10**9)).scaleb(-4),
    "double": lambda random: random.lognormvariate(0, 9),
    "text": lambda random: "a" + "".join(random.choices(LETTERS, k=random.randint(0, 3))),
    "date": lambda random: date(2026, 1, 1) + timedelta(random.randint(-400, 60)),
    "timestamp": lambda random: datetime(2026, 1, 1) + timedelta(random.uniform(-400, 60)),
}
COLUMNS = dict(zip(["whole", "price", "ratio", "word", "day", "moment"], DRAWS, strict=True))
NUMBERS, TIMES = ["whole", "price", "ratio"], ["day", "moment"]


def random_table(random, name, rows=None):
    rows, columns = rows or random.randint(1, 120), {}
    for column, type in COLUMNS.items():
        pool = [DRAWS[type](random) for _ in range(random.choice([1, 4, 30, 300]))]
        pool += [None] * random.choice([0, 1, len(pool)])
        columns[column] = (type, *random.choices(pool, k=rows))
    return Table(name, **columns)


def random_pattern(random, depth=0):
    def atom():
        if depth < 2 and random.random() < 0.2:
            return f"({random_pattern(random, depth + 1)}|{random_pattern(random, depth + 1)})"
        classes = [r"\d", r"\w", r"\W", r"\S", ".", "[a-b.]", r"[^\W_]", r"[\s_-]", "[^é]"]
        return random.choice([*classes, *map(re.escape, LETTERS)])

    repeats = ["", "", "*", "+", "?", "{,2}", "*?"]
    pattern = "".join(atom() + random.choice(repeats) for _ in range(random.randint(1, 3)))
    # Engines that backtrack refuse those.
    return random_pattern(random, depth) if is_explosive(f"(?is){pattern}") else pattern


def random_load(random):
    column = random.choice(list(COLUMNS))
    order = {"sort_key": "n", "sort_dir": random.choice(["asc", "desc"])}
    return random.choice(
        [
            {},
            {"type": "limit", "size": random.randint(1, 100), **order},
            {"type": "sample", "size": random.randint(1, 9) / 10, "key": [column, "n"]},
        ]
    )


def random_cases(random, parent):
    def ends(column):
        drawn = sorted(DRAWS[COLUMNS[column]](random) for _ in range(2))
        return {"column": column, "range": drawn}

    first, second = random.sample(list(COLUMNS), 2)
    definitions = [
        *(("amount", {"column": column}) for column in NUMBERS),
        ("range", ends(random.choice(NUMBERS))),
        ("range", ends(random.choice(TIMES))),
        ("text", {"column": "word", "pattern": "a" + random_pattern(random)}),
        ("code", {"column": first}),
        ("unique", {"key": random.sample(list(COLUMNS), random.randint(1, 3))}),
        ("dependency", {"key": [first], "column": second}),
        ("reference", {"column": second, "references": Parent(parent, (second,))}),
        ("freshness", {"column": random.choice(TIMES)}),
    ]
    for number, (method, keys) in enumerate(definitions):
        by = random.sample(list(COLUMNS), random.choice([0, 0, 1]))
        yield Case(method, str(number), random_load(random), by=by, **keys)
