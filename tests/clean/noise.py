"""Spoils a table's cells, and scores their repair."""

import random
import re
from datetime import date
from typing import NamedTuple

KEYBOARD = ["1234567890", "qwertyuiop", "asdfghjkl", "zxcvbnm"]
NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")


def beside(rng, character):
    for line, keys in enumerate(KEYBOARD):
        if (at := keys.find(character.lower())) >= 0:
            near = "".join(
                k[max(at - 1, 0) : at + 2] for k in KEYBOARD[max(line - 1, 0) : line + 2]
            )
            typed = rng.choice(near.replace(character.lower(), ""))
            return typed.upper() if character.isupper() else typed
    return rng.choice(KEYBOARD[3])


def typo(rng, text):
    at = rng.randrange(len(text))
    head, own, tail = text[:at], text[at], text[at + 1 :]
    typed = beside(rng, own)
    return head + rng.choice([typed + tail, own + typed + tail, tail, tail[:1] + own + tail[1:]])


SLIPS = {
    "typo": typo,
    "blank": lambda rng, text: "",
    "word": lambda rng, text: rng.choice(["N/A", "null", "?", "unknown", "-"]),
    "case": lambda rng, text: rng.choice([text.upper(), text.lower()]),
    "spaces": lambda rng, text: rng.choice([f" {text}", f"{text} "]),
    "unit": lambda rng, text: text + rng.choice([" kg", "kg", " KG", " kilograms"]),
    "money": lambda rng, text: rng.choice([f"${text}", f"${int(text):,}", f"{text} USD"]),
    "marks": lambda rng, text: text.replace("-", rng.choice(["", " ", "."])),
    "date": lambda rng, text: date.fromisoformat(text).strftime(
        rng.choice(["%d/%m/%Y", "%b %d, %Y", "%Y/%m/%d"])
    ),
}


def spoil(columns, spoilable, share, seed=0):
    """That share of each spoilable column's cells gets one of its kinds of noise."""
    rng = random.Random(seed)
    dirty = {name: list(cells) for name, cells in columns.items()}
    names = list(columns)
    for name, kinds in spoilable.items():
        cells, right = dirty[name], columns[name]
        for row in rng.sample(range(len(cells)), round(share * len(cells))):
            kind = rng.choice(kinds)
            if kind == "other_row":
                cells[row] = rng.choice(right)
            elif kind == "other_column":
                other = dirty[names[names.index(name) + 1]]
                cells[row], other[row] = other[row], cells[row]
            elif right[row]:
                cells[row] = SLIPS[kind](rng, right[row])
    return dirty


class Score(NamedTuple):
    errors: int
    changed: int
    right: int
    harmed: int

    @property
    def precision(self):
        return self.right / self.changed if self.changed else 1.0

    @property
    def recall(self):
        return self.right / self.errors

    @property
    def f1(self):
        return 2 * self.right / (self.changed + self.errors)


def is_same(text, other):
    """12 and 12.0 are one number; 12 and 012 are not."""
    if text == other or not (NUMBER.fullmatch(text) and NUMBER.fullmatch(other)):
        return text == other
    return f"{float(text):.12g}" == f"{float(other):.12g}"


def score(dirty, cleaned, truth):
    errors = changed = right = harmed = 0
    for name in truth:
        for was, now, true in zip(dirty[name], cleaned[name], truth[name], strict=True):
            errors += was != true
            changed += was != now
            right += true != was != now and is_same(now, true)
            harmed += true == was != now
    return Score(errors, changed, right, harmed)
