"""Write the sample pipeline's files: `python sample_data/generate.py [FOLDER]`.

Everything is made up from one seed. README.md lists the faults that are planted.
"""

import csv
import random
import sys
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path

Row = dict[str, str]

SEED = 7
POLICIES = 400
CLAIMS = 994
SENT_TWICE = 6
FIRST_DAY = date(2025, 1, 1)
DAYS = 90

PLACES = [
    ("East", "02108", "Boston"),
    ("East", "02903", "Providence"),
    ("East", "07102", "Newark"),
    ("North", "53202", "Milwaukee"),
    ("North", "55401", "Minneapolis"),
    ("North", "60601", "Chicago"),
    ("South", "30303", "Atlanta"),
    ("South", "37203", "Nashville"),
    ("South", "77002", "Houston"),
    ("West", "80202", "Denver"),
    ("West", "97204", "Portland"),
    ("West", "98101", "Seattle"),
]
# Each type's share of the claims, and its typical cost in dollars.
CLAIM_TYPES = {"COLLISION": (45, 3200), "GLASS": (25, 450), "HAIL": (20, 1900), "THEFT": (10, 5200)}
SOURCE_SYSTEMS = {"WEB": 55, "AGENT": 30, "PHONE": 15}


def make_policy(number: int, rng: random.Random) -> Row:
    region, zip_code, city = rng.choice(PLACES)
    return {
        "policy_id": f"P{number:05}",
        "region": region,
        "zip": zip_code,
        "city": city,
        "started_on": str(FIRST_DAY - timedelta(rng.randint(1, 1500))),
        "premium": f"{rng.uniform(600, 2400):.2f}",
        "deductible": rng.choice(["100", "250", "500"]),
    }


def make_claim(number: int, policy: Row, rng: random.Random) -> Row:
    claim_type = weighted(rng, {name: share for name, (share, _) in CLAIM_TYPES.items()})
    cost = CLAIM_TYPES[claim_type][1] * rng.triangular(0.3, 2.5, 0.7)
    billed = cost * rng.uniform(1, 1.1)
    reported = FIRST_DAY + timedelta(number * DAYS // (CLAIMS + 1))
    return {
        "claim_id": f"C{number:06}",
        "policy_id": policy["policy_id"],
        "source_system": weighted(rng, SOURCE_SYSTEMS),
        "claim_type": claim_type,
        "region": policy["region"],
        "zip": policy["zip"],
        "city": policy["city"],
        "loss_date": str(reported - timedelta(rng.randint(0, 14))),
        "reported_date": str(reported),
        "cost_of_repair": f"{cost:.2f}",
        "billed": f"{billed:.2f}",
        "paid": f"{max(0, billed - int(policy['deductible'])):.2f}",
        # 555-0100 to 555-0199 are set aside for fiction.
        "contact_phone": f"{rng.choice([212, 312, 404, 503])}-555-01{rng.randint(0, 99):02}",
        "loaded_at": f"{reported + timedelta(1)}T02:00:00",
    }


def weighted(rng: random.Random, shares: dict[str, int]) -> str:
    return rng.choices(list(shares), list(shares.values()))[0]


class Faults:
    """Spoils cells, never two in one claim, so that each fault can be counted on its own."""

    def __init__(self, claims: list[Row], rng: random.Random) -> None:
        self.untouched = rng.sample(claims, len(claims))

    def take(self, count: int, region: str | None = None) -> list[Row]:
        taken = [claim for claim in self.untouched if region in (None, claim["region"])][:count]
        self.untouched = [claim for claim in self.untouched if claim not in taken]
        return taken

    def plant(
        self, count: int, column: str, spoil: Callable[[Row], str], region: str | None = None
    ) -> None:
        for claim in self.take(count, region):
            claim[column] = spoil(claim)


def make_raw(claims: list[Row], rng: random.Random) -> list[Row]:
    raw = [dict(claim) for claim in claims]
    faults = Faults(raw, rng)
    faults.plant(5, "policy_id", lambda claim: claim["policy_id"].replace("P0", "P9"))
    faults.plant(4, "claim_type", lambda claim: claim["claim_type"].lower())
    faults.plant(8, "zip", lambda claim: claim["zip"].lstrip("0"), region="East")
    faults.plant(7, "city", lambda claim: claim["city"][:2] + claim["city"][3:])
    faults.plant(12, "cost_of_repair", lambda _: "")
    faults.plant(2, "cost_of_repair", lambda _: "TBD")
    faults.plant(3, "cost_of_repair", lambda claim: f"-{claim['cost_of_repair']}")
    faults.plant(2, "paid", lambda claim: f"{float(claim['billed']) * 10:.2f}")
    faults.plant(3, "contact_phone", lambda claim: claim["contact_phone"][4:])
    return sorted(raw + faults.take(SENT_TWICE), key=lambda claim: claim["claim_id"])


def refine(raw: list[Row], policies: list[Row]) -> list[Row]:
    """The pipeline's second stage. Its join drops the claims that have no policy."""
    by_id = {policy["policy_id"]: policy for policy in policies}
    once_each = {claim["claim_id"]: claim for claim in raw}.values()
    return [tidy(c, by_id[c["policy_id"]]) for c in once_each if c["policy_id"] in by_id]


def tidy(claim: Row, policy: Row) -> Row:
    return claim | {
        "claim_type": claim["claim_type"].upper(),
        "zip": policy["zip"],
        "city": policy["city"],
        "cost_of_repair": claim["cost_of_repair"].removeprefix("-").replace("TBD", ""),
    }


def write(path: Path, rows: list[Row]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def generate(folder: Path) -> None:
    rng = random.Random(SEED)
    policies = [make_policy(number, rng) for number in range(1, POLICIES + 1)]
    claims = [make_claim(number, rng.choice(policies), rng) for number in range(1, CLAIMS + 1)]
    raw = make_raw(claims, rng)
    folder.mkdir(parents=True, exist_ok=True)
    write(folder / "policies.csv", policies)
    write(folder / "raw_claims.csv", raw)
    write(folder / "refined_claims.csv", refine(raw, policies))


if __name__ == "__main__":
    generate(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
