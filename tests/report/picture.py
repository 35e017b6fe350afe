"""Makes docs/report.png from a month of made-up claims: python -m tests.report.picture"""

import csv
import random
import tempfile
from datetime import date, timedelta
from pathlib import Path

import dqcli
from dqcli.cli.main import execute
from tests.report.browser import chromium

PICTURE = Path(__file__).parents[2] / "docs" / "report.png"
DAYS = [date(2026, 3, 2) + timedelta(days=number) for number in range(30)]
CAUSES = {"water": 41, "storm": 27, "theft": 17, "fire": 9, "subsidence": 6}

TASKS = """
name: claims
defaults:
  execution: [{tag: raw, table: raw.csv}, {tag: refined, table: refined.csv}]
tasks:
  - id: paid
    definition: {method: amount, column: paid, metrics: [mean, max]}
    expect:
      count: {at_least: 500}
      mean: [{at_most: 1500, alert: warning}, {at_most: 1800}]
  - {id: claim_id, definition: {method: unique, column: claim_id}, alert: warning}
  - id: cause
    definition: {method: code, column: cause, values: [water, storm, theft, fire, subsidence]}
  - id: postcode
    definition: {method: text, column: postcode, pattern: '\\d{5}'}
    expect: {pctnull: {at_most: 4, alert: warning}}
  - {id: excess, definition: {method: amount, column: excess}}
comparisons:
  - testId: paid
    tags: [raw, refined]
    expect: {count: equal, mean: equal}
    alerts: [{threshold: 0.2, alert: warning}, {threshold: 50, alert: error}]
"""


def claims(day, draw):
    for number in range(draw.randint(900, 1000) - 300 * (day.weekday() > 4)):
        yield {
            "claim_id": f"{day:%m%d}-{number}",
            "cause": draw.choices(list(CAUSES), CAUSES.values())[0],
            "postcode": None if draw.random() < 0.028 else f"{draw.randrange(10**5):05}",
            "paid": round(draw.lognormvariate(6.8, 0.75), 2),
            "excess": round(draw.triangular(50, 500, 150)),
        }


def write_stages(folder, day, draw):
    """On some days the feed repeats claims, and on the last refining inflates the payments."""
    refined = list(claims(day, draw))
    raw = refined + refined[: 6 * (day in (DAYS[11], DAYS[12], DAYS[-1]))]
    if day == DAYS[-1]:
        refined = [claim | {"paid": round(claim["paid"] * 1.62, 2)} for claim in refined]
    for name, rows in (("raw.csv", raw), ("refined.csv", refined)):
        with (folder / name).open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)


def write_page(folder):
    tasks, store, page = (folder / name for name in ("tasks.yaml", "store.sqlite", "report.html"))
    tasks.write_text(TASKS)
    draw = random.Random(1)
    for day in DAYS:
        write_stages(folder, day, draw)
        dqcli.run(tasks, store=store, batch=str(day), now=f"{day}T06:00:00Z")
    execute(["report", "--store", str(store), "--html", str(page)])
    return page


def main():
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        tab = browser.new_page(viewport={"width": 1180, "height": 860})
        tab.goto(write_page(Path(folder)).as_uri())
        tab.screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
