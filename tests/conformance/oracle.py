"""What each method must give, worked out row by row with fractions. It imports nothing of `dq`.

A row is a dict of Python values. Each method gives its metrics and the rows that break it.
"""

import hashlib
import math
import re
import struct
from collections import Counter, defaultdict
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction

NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
TIME = re.compile(
    r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d(:?\d\d)?)?)?", re.ASCII
)
DECLARING_VALUES = {"range", "values", "pattern", "references"}
PERCENTILES = (5, 25, 50, 75, 95)


class Single(float):
    """The nearest float of 32 bits, which stands for the shortest decimal that gives it."""

    def __new__(cls, number):
        bits = struct.pack("f", number)
        (exact,) = struct.unpack("f", bits)
        decimals = (float(f"{exact:.{places}e}") for places in range(9))
        return super().__new__(cls, next(d for d in decimals if struct.pack("f", d) == bits))


def without_nan(row):
    return {name: None if value != value else value for name, value in row.items()}


def as_number(value):
    """A finite number, or None. Text with an exponent is a float."""
    if isinstance(value, str):
        found = NUMBER.fullmatch(value.strip(" "))
        value = found and (float if found[2] else Decimal)(value)
    return value if value is not None and math.isfinite(value) else None


def as_time(value):
    """An instant in UTC, a date, or None."""
    if isinstance(value, str):
        value = value.strip(" ")
        try:
            parse = date.fromisoformat if len(value) == 10 else datetime.fromisoformat
            value = parse(value) if TIME.fullmatch(value) else None
        except ValueError:
            return None
    if isinstance(value, datetime):
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
    return value


def as_instant(value):
    moment = as_time(value)
    if moment is None or isinstance(moment, datetime):
        return moment
    return datetime.combine(moment, time(), UTC)


def as_text(value):
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, datetime):
        moment = as_time(value).replace(tzinfo=None).isoformat(" ", "microseconds")
        return moment.rstrip("0").removesuffix(".")
    if isinstance(value, float):
        return repr(value + 0.0).removesuffix(".0")
    if isinstance(value, Decimal):
        return re.sub(r"(\.\d*[1-9])0*$|\.0*$", r"\1", f"{value:f}")
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, time):
        return value.isoformat("microseconds").rstrip("0").removesuffix(".")
    return None if value is None else str(value)


def ranked(values):
    return sorted(map(list, Counter(values).items()), key=lambda pair: (-pair[1], pair[0]))


def percentile(ordered, share):
    position = share * (len(ordered) - 1)
    low, high = ordered[math.floor(position)], ordered[math.ceil(position)]
    return low + (high - low) * (position % 1)


def root(fraction):
    return float((Decimal(fraction.numerator) / fraction.denominator).sqrt())


def filled(rows, column):
    return [row for row in rows if row[column] is not None]


def read(rows, column, reader):
    """The column's values that a reader accepts, and the rows whose value it does not."""
    rows = filled(rows, column)
    values = [reader(row[column]) for row in rows]
    unread = [row for row, value in zip(rows, values, strict=True) if value is None]
    return [value for value in values if value is not None], unread


def nulls(count, rows):
    return {"nulls": count, "pctnull": 100 * count / len(rows) if rows else None}


def amount(rows, column):
    values, invalid = read(rows, column, as_number)
    exact, size = sorted(map(Fraction, values)), len(values)
    total = sum(exact)
    squares = sum((value - total / size) ** 2 for value in exact)
    rounds = any(isinstance(value, float) for value in values)
    metrics = {
        "distinct": len(set(values)),
        "min": min(values, default=None),
        "max": max(values, default=None),
        "sum": (float(total) if rounds else total) if size else None,
        "mean": float(total / size) if size else None,
        "stddev": root(squares / (size - 1)) if size > 1 else None,
        "topten": ranked(values)[:10],
        "invalid": len(invalid),
    }
    for rank in PERCENTILES:
        metrics[f"p{rank}"] = float(percentile(exact, Fraction(rank, 100))) if size else None
    return metrics, invalid


def text(rows, column, pattern=None):
    values, _ = read(rows, column, as_text)
    metrics = {
        "distinct": len(set(values)),
        "min": min(values, default=None),
        "max": max(values, default=None),
        "minlength": min(map(len, values), default=None),
        "maxlength": max(map(len, values), default=None),
        "topten": ranked(values)[:10],
    }
    if pattern is None:
        return metrics, []
    _, invalid = read(rows, column, lambda value: re.fullmatch(pattern, as_text(value), re.ASCII))
    return metrics | {"invalid": len(invalid)}, invalid


def within(rows, column, range):
    low, high = range
    reader = as_instant if any(isinstance(end, date) for end in range) else as_number
    values, invalid = read(rows, column, reader)

    def like(value, end):
        """A bound as typed, beside a float, is the float nearest to it."""
        return float(end) if isinstance(value, float) else reader(end)

    def is_low(value):
        return None not in (value, low) and value < like(value, low)

    def is_high(value):
        if None in (value, high):
            return False
        return value.date() > high if type(high) is date else value > like(value, high)

    metrics = {
        "distinct": len(set(values)),
        "toolow": sum(map(is_low, values)),
        "toohigh": sum(map(is_high, values)),
        "invalid": len(invalid),
    }
    outside = [row for row in rows if is_low(value := reader(row[column])) or is_high(value)]
    return metrics, invalid + outside


def code(rows, column, values=None):
    found, _ = read(rows, column, as_text)
    shares = [count / len(found) for count in Counter(found).values()]
    metrics = {
        "distinct": len(shares),
        "frequencies": ranked(found),
        "entropy": -math.fsum(share * math.log2(share) for share in shares) if found else None,
    }
    if values is None:
        return metrics, []
    allowed = set(map(as_text, values))
    invalid = [row for row in filled(rows, column) if as_text(row[column]) not in allowed]
    return metrics | {"invalid": len(invalid)}, invalid


def complete(rows, column):
    return {}, [row for row in rows if row[column] is None]


def grouped(rows, names):
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[name] for name in names)].append(row)
    return groups


def unique(rows, column=None, key=None):
    key = key or [column]
    groups = grouped(rows, key)
    groups.pop((None,) * len(key), None)
    repeated = [group for group in groups.values() if len(group) > 1]
    surplus = sum(len(group) - 1 for group in repeated)
    return {"duplicates": surplus}, [row for group in repeated for row in group]


def reference(rows, references, column=None, key=None):
    """A key with a NULL part is a NULL, as it is to a foreign key."""
    groups = grouped(rows, key or [column])
    whole = {values: group for values, group in groups.items() if None not in values}
    orphans = [row for values in whole.keys() - set(references) for row in whole[values]]
    return {"orphans": len(orphans)} | nulls(
        len(rows) - sum(map(len, whole.values())), rows
    ), orphans


def dependency(rows, key, column):
    conflicts = []
    for values, group in grouped(filled(rows, column), key).items():
        if None not in values:
            [commonest, _], *_ = ranked(row[column] for row in group)
            conflicts += [row for row in group if row[column] != commonest]
    skipped = sum(any(row[name] is None for name in (*key, column)) for row in rows)
    metrics = {"conflicts": len(conflicts), "pctskipped": nulls(skipped, rows)["pctnull"]}
    return metrics, rows if skipped == len(rows) else conflicts


def freshness(rows, column, now):
    """Clocks may differ by 15 minutes. Failing all else, a date may be today further east."""
    values, invalid = read(rows, column, as_time)
    until = now + timedelta(minutes=15)
    past = [value for value in values if as_instant(value) <= until]
    today = [v for v in values if type(v) is date and v <= (until + timedelta(hours=14)).date()]
    newest = max(past or today, key=as_instant, default=None)
    metrics = {"newest": newest, "future": len(values) - len(past), "invalid": len(invalid)}
    if newest is None:
        return metrics | {"age": None}, invalid
    end = newest if isinstance(newest, datetime) else as_instant(newest) + timedelta(days=1)
    return metrics | {"age": max((now - end).total_seconds(), 0)}, invalid


def rule(rows, holds):
    violations = [row for row in rows if holds(row) is False]
    return {"violations": len(violations)}, violations


def sql(rows, query):
    return {"value": query(rows)}, []


METHODS = {
    method.__name__: method
    for method in (
        amount,
        text,
        code,
        complete,
        unique,
        reference,
        dependency,
        freshness,
        rule,
        sql,
    )
} | {"range": within}


def measure(rows, method, **keys):
    """A method's metrics, those that all methods share included, and its offending rows."""
    metrics, offenders = METHODS[method](rows, **keys)
    if method != "sql":
        metrics["count"] = len(rows)
    if tested := [keys["column"]] if "column" in keys else keys.get("key"):
        empty = sum(all(row[name] is None for name in tested) for row in rows)
        metrics = nulls(empty, rows) | metrics
    # Where values are expected and there are none, the NULLs are what is wrong.
    if metrics.get("pctnull") == 100 and (method == "unique" or keys.keys() & DECLARING_VALUES):
        offenders = rows
    return metrics, offenders


def first(rows, size, sort_key, sort_dir="asc"):
    ordered = sorted(
        filled(rows, sort_key), key=lambda row: row[sort_key], reverse=sort_dir == "desc"
    )
    return (ordered + [row for row in rows if row[sort_key] is None])[:size]


def sample(rows, size, key):
    """The rows whose key's MD5 falls in the first share of all digests."""

    def place(row):
        spelled = "|".join(as_text(row[name]) or "" for name in key)
        return Fraction(int(hashlib.md5(spelled.encode()).hexdigest(), 16), 16**32)

    return [row for row in rows if place(row) < size]


def loaded(rows, type="full", condition=None, **keys):
    rows = [row for row in map(without_nan, rows) if condition is None or condition(row)]
    return rows if type == "full" else {"limit": first, "sample": sample}[type](rows, **keys)


def results(rows, method, load, by=(), **keys):
    """Each segment's metrics and offending rows. With no rows there is one result, unsegmented."""
    segments = grouped(loaded(rows, **load), by) or {(): []}
    return {segment: measure(part, method, **keys) for segment, part in segments.items()}
