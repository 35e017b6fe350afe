"""Made-up tables that are right, each with the spec that an analyst would write for it.

They are full of what tempts a cleaner: near-duplicates, rare values, dense codes and small groups.
"""

import math
import random
from datetime import date, datetime, timedelta
from itertools import accumulate
from typing import NamedTuple

STARTS = [
    "Al",
    "Ash",
    "Bar",
    "Bel",
    "Bran",
    "Car",
    "Clay",
    "Dan",
    "El",
    "Fair",
    "Glen",
    "Ham",
    "Hart",
    "King",
    "Lan",
    "Mar",
    "Mil",
    "New",
    "Oak",
    "Red",
]
MIDDLES = ["", "", "", "a", "en", "er", "ing", "i", "low", "s"]
ENDS = "ton ville field ford wood burg ley mont port dale by ham more side".split()  # noqa: SIM905
STATES = "AL AK AR AZ CA CO CT GA IA ID IL IN MA MD ME MI MN MO MS MT NC ND NE NH NY OH".split()  # noqa: SIM905
JOBS = ["Clerical", "Craft-repair", "Executive", "Farming", "Sales", "Tech-support", "Transport"]


class Sample(NamedTuple):
    """`spoilable` lists the kinds of noise that each column may get."""

    columns: dict
    quality: list
    spoilable: dict


DEPENDENT = ("typo", "typo", "typo", "blank", "word", "other_row", "case", "spaces")
KEY = ("typo", "typo", "other_row")
CODED = ("typo", "typo", "case", "spaces")


def word(rng):
    return rng.choice(STARTS) + rng.choice(MIDDLES) + rng.choice(ENDS)


def draw(rng, things, rows, skew=0.7):
    """Some things are far commoner than others."""
    weights = [*accumulate((rank + 5) ** -skew for rank in range(len(things)))]
    return rng.choices(things, cum_weights=weights, k=rows)


def as_columns(names, rows):
    columns = dict(zip(names.split(), map(list, zip(*rows, strict=True)), strict=True))
    return {"id": [str(number) for number in range(len(rows))], **columns}


def day(rng):
    return str(date(2020, 1, 1) + timedelta(rng.randrange(2000)))


def dependency(key, columns):
    return {"method": "dependency", "key": key.split(), "column": columns.split()}


def pattern(column, regex):
    return {"method": "text", "column": column, "pattern": regex}


def code(column, values):
    return {"method": "code", "column": column, "values": values}


def places(rng, count):
    """Postcodes run on within a town, and towns of one name lie in several states."""
    found, postcode = [], 10000
    while len(found) < count:
        town, state = word(rng), rng.choice(STATES)
        postcode += rng.randrange(1, max(2, 150_000 // count))
        for _ in range(rng.choice([1, 1, 1, 2, 3, 6])):
            postcode += 1
            found.append((f"{postcode:05}", town, state))
    rng.shuffle(found)
    return found


def addresses(rng, rows):
    data = [
        (f"{rng.randrange(1, 300)} {word(rng)} St", *place)
        for place in draw(rng, places(rng, rows // 15), rows)
    ]
    quality = [
        dependency("zip", "city state"),
        pattern("zip", r"\d{5}"),
        code("state", STATES),
        {"method": "singletons", "column": ["city", "street"], "weight": 0.2},
    ]
    spoilable = {"city": DEPENDENT, "state": DEPENDENT, "zip": ("typo",)}
    return Sample(as_columns("street zip city state", data), quality, spoilable)


def catalogue(rng, rows):
    brands, products = [word(rng) for _ in range(25)], []
    while len(products) < rows // 12:
        brand, line, shelf = rng.choice(brands), word(rng), rng.choice(JOBS)
        for size in rng.sample(["S", "M", "L", "XL", "2", "3"], rng.randint(1, 4)):
            sku = f"{brand[:2].upper()}-{1000 + len(products)}"
            products.append((sku, f"{line} {size}", brand, shelf, f"{rng.randint(2, 90)}.99"))
    rng.shuffle(products)
    data = [(*p, f"{rng.uniform(0.2, 30):.1f}", day(rng)) for p in draw(rng, products, rows)]
    quality = [
        dependency("sku", "name brand shelf price"),
        {"method": "amount", "column": ["price", "weight"]},
        pattern("sold", r"\d{4}-\d\d-\d\d"),
    ]
    spoilable = dict.fromkeys(["name", "brand", "shelf", "price"], DEPENDENT)
    spoilable |= {"sku": KEY, "weight": ("unit",), "sold": ("date",)}
    return Sample(as_columns("sku name brand shelf price weight sold", data), quality, spoilable)


def inspections(rng, rows):
    results = ["Pass", "Fail", "Pass w/ Conditions", "No Entry", "Out of Business"]
    chains, towns = [f"{word(rng)} Grill" for _ in range(8)], places(rng, 40 + rows // 500)
    shops = [
        (
            str(200_000 + 3 * number),
            rng.choice(chains) if rng.random() < 0.3 else f"{word(rng)} Cafe",
            f"{rng.randrange(1, 999)} {rng.choice('NSEW')} {word(rng)} Ave",
            rng.choice(["Restaurant"] * 6 + ["Grocery Store", "Bakery", "School"]),
            *rng.choice(towns)[:2],
            f"312-555-{rng.randrange(10_000):04}",
        )
        for number in range(rows // 7)
    ]
    data = [(*shop, *draw(rng, results, 1, skew=4)) for shop in draw(rng, shops, rows, skew=0.3)]
    quality = [
        dependency("licence", "name address kind zip phone"),
        dependency("zip", "city"),
        pattern("licence", r"\d{6}"),
        pattern("phone", r"\d{3}-\d{3}-\d{4}"),
        code("result", results),
    ]
    spoilable = dict.fromkeys(["name", "address", "kind", "zip", "city"], DEPENDENT)
    spoilable |= {"licence": KEY, "phone": (*DEPENDENT, "marks"), "result": CODED}
    names = "licence name address kind zip city phone result"
    return Sample(as_columns(names, data), quality, spoilable)


def census(rng, rows):
    schools = ["HS-grad", "Some-college", "Bachelors", "Masters", "11th", "10th", "12th", "9th"]
    countries = ["United-States", "Mexico", "Iran", "Iraq", "Austria", "Australia", "Niger"]
    countries += ["Nigeria", "Slovakia", "Slovenia", "Gambia", "Zambia", "Ireland", "Iceland"]
    data = [
        (
            school,
            str(schools.index(school) + 5),
            rng.choice(JOBS),
            rng.choice(["Male", "Female"]),
            land,
        )
        for school, land in zip(
            draw(rng, schools, rows, 2), draw(rng, countries, rows, 6), strict=True
        )
    ]
    quality = [
        dependency("education", "years"),
        code("job", JOBS),
        code("sex", ["Male", "Female"]),
        {"method": "singletons", "column": "country"},
    ]
    spoilable = {"years": DEPENDENT, "education": ("typo",), "job": CODED, "sex": CODED}
    spoilable["country"] = ("typo",)
    return Sample(as_columns("education years job sex country", data), quality, spoilable)


def articles(rng, rows):
    languages, journals = ["eng", "eng", "eng", "eng", "ger", "fre", "spa"], []
    while len(journals) < rows // 8:
        field, language = word(rng), rng.choice(languages)
        for part in rng.choice([[""], [""], [""], [" A", " B"], ["", " Letters"]]):
            issn = f"{rng.randrange(10_000):04}-{rng.randrange(1000):03}{rng.choice('0123456789X')}"
            title = f"{rng.choice(['Journal', 'Annals'])} of {field} Research{part}"
            journals.append((issn, title, f"J {field[:5]} Res{part[:5]}", language))
    data = [(*journal, day(rng)) for journal in draw(rng, journals, rows)]
    quality = [
        dependency("issn", "title short language"),
        pattern("issn", r"\d{4}-\d{3}[\dX]"),
        {"method": "range", "column": "published", "range": ["2000-01-01", None]},
        {"method": "complete", "column": ["issn", "title"]},
    ]
    spoilable = dict.fromkeys(["title", "short", "language"], DEPENDENT)
    spoilable |= {"issn": (*KEY, "blank", "marks"), "published": ("date",)}
    return Sample(as_columns("issn title short language published", data), quality, spoilable)


def payroll(rng, rows):
    offices = [
        (f"{word(rng)[:3].upper()}{number}", f"{word(rng)} {word(rng)}", word(rng))
        for number in range(rows // 40)
    ]
    areas = {state: [str(201 + 3 * at + n) for n in range(3)] for at, state in enumerate(STATES)}
    homes = draw(rng, places(rng, rows // 25), rows, skew=0.4)
    data = [
        (*office, *home, rng.choice(areas[home[2]]), str(rng.randrange(200, 990) * 100), day(rng))
        for office, home in zip(draw(rng, offices, rows), homes, strict=True)
    ]
    quality = [
        dependency("office", "manager site"),
        dependency("zip", "city state"),
        dependency("area", "state"),
        {"method": "amount", "column": "salary"},
    ]
    spoilable = dict.fromkeys(["manager", "site", "state"], DEPENDENT)
    spoilable |= {"office": KEY, "city": (*DEPENDENT, "other_column"), "salary": ("money",)}
    names = "office manager site zip city state area salary hired"
    return Sample(as_columns(names, data), quality, spoilable)


DEVELOPED_ON = [addresses, catalogue, inspections, census]
HELD_BACK = [articles, payroll]


def make(table, rows, seed=0):
    return table(random.Random(seed), rows)


def readings(rows, seed=0, sites=("north", "south")):
    """Hourly series with a daily cycle and drifting weather; then 2% spikes and clipped values."""
    rng = random.Random(seed)
    data, dirty = [], []
    for site in sites:
        level, weather = rng.uniform(30, 60), 0.0
        for hour in range(rows // len(sites)):
            weather = 0.95 * weather + rng.gauss(0, 1)
            value = level + 10 * math.sin(hour * math.tau / 24) + weather + rng.gauss(0, 0.5)
            data.append((site, str(datetime(2024, 1, 1) + timedelta(hours=hour)), f"{value:.1f}"))
            spike = value + rng.choice([-1, 1, 1]) * rng.uniform(15, 120)
            dirty.append(
                f"{rng.choice([spike, spike, 0, 100]) if rng.random() < 0.02 else value:.1f}"
            )
    truth = as_columns("site at level", data)
    return truth, truth | {"level": dirty}


SMOOTH = [{"method": "smooth", "column": "level", "order": "at", "by": ["site"]}]
