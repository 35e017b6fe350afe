"""Seeded tables of orders that arrive in batches, and ways to damage a batch."""

import csv
import random
import uuid
from datetime import date, datetime, timedelta

START = datetime(2026, 3, 1)
WORDS = [
    "late",
    "box",
    "gift",
    "fragile",
    "door",
    "call",
    "twice",
    "left",
    "side",
    "neighbour",
    "ring",
    "bell",
]
STATUSES = {"paid": 50, "open": 25, "shipped": 15, "returned": 10}


def customer_count(rows, batch):
    return rows // 3 * (batch + 1)


def orders(seed, rows, batch):
    """Ids, dates, counters and the customers grow from one batch to the next."""
    draw = random.Random(f"{seed} {batch}")
    for number in range(batch * rows, (batch + 1) * rows):
        placed = START + timedelta(days=30 * number / rows, seconds=draw.randrange(600))
        yield {
            "order_id": 1000 + number,
            "invoice": f"INV-{9000 + number}",
            "token": uuid.UUID(int=draw.getrandbits(128)),
            "customer_id": draw.randint(1, customer_count(rows, batch)),
            "placed": placed.isoformat(timespec="seconds"),
            "due": placed.date() + timedelta(days=draw.randint(5, 40)),
            "period": f"{placed:%Y-%m}",
            "odometer": 40 * number + draw.randrange(200),
            "status": draw.choices(list(STATUSES), STATUSES.values())[0],
            "product": f"P{int(draw.paretovariate(0.9)) % 400:03}",
            "postcode": f"{draw.randrange(10**5):05}",
            "rating": draw.randint(1, 5),
            "quantity": 1 + int(draw.expovariate(0.5)),
            "price": round(draw.lognormvariate(3, 1), 2),
            "weight": round(draw.gauss(70, 8), 1),
            "balance": round(draw.gauss(0, 500), 2),
            "discount": None if draw.random() < 0.3 else round(draw.random() / 2, 2),
            "is_gift": str(draw.random() < 0.2).lower(),
            "email": f"{draw.choice(WORDS)}{number}@example.com",
            "note": " ".join(draw.sample(WORDS, draw.randint(1, 4))),
        }


def customers(rows, batch):
    for number in range(1, customer_count(rows, batch) + 1):
        yield {"id": number, "joined": date(2020, 1, 1) + timedelta(days=number % 900)}


def setting(column, value):
    return lambda rows: [*rows[:-1], rows[-1] | {column: value}]


def without(column):
    return lambda rows: [{name: row[name] for name in row if name != column} for row in rows]


# Each with the test that should notice. All but the last two touch a single cell.
DAMAGE = {
    "a repeated key": (
        "order_id_unique",
        lambda rows: setting("order_id", rows[0]["order_id"])(rows),
    ),
    "a new code": ("status_codes", setting("status", "lost")),
    "a wild number, 100 times the mean": ("weight_range", setting("weight", 7000)),
    "a wild number, 999999 in a skewed column": ("price_range", setting("price", 999999)),
    "a negative price": ("price_range", setting("price", -5)),
    "a date in 1970": ("due_range", setting("due", "1970-01-01")),
    "a NULL": ("complete.status", setting("status", None)),
    "a broken pattern": ("invoice_pattern", setting("invoice", "INV 12")),
    "a broken e-mail address": ("email_pattern", setting("email", "nobody.example.com")),
    "a broken reference": ("customer_id_known", setting("customer_id", 10**7)),
    "a dropped column": ("columns", without("note")),
    "a column gone empty": ("discount_nulls", lambda rows: [r | {"discount": None} for r in rows]),
}


def write(path, rows):
    rows = list(rows)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
