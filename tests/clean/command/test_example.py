"""The example mends the faults that sample_data/README.md lists, as the refined claims have them."""

import shutil
from pathlib import Path

ROOT = Path(__file__).parents[3]


def test_the_example(folder):
    for name in ("tasks", "sample_data"):
        shutil.copytree(ROOT / name, name)
    summary = folder.json("clean", "tasks/clean.yaml")
    assert (summary["duplicates"], summary["quarantined"]) == (6, 5)
    assert summary["columns"] == {"claim_type": 4, "zip": 8, "city": 7, "cost_of_repair": 2}
    refined = {row["claim_id"]: row for row in folder.rows("sample_data/refined_claims.csv")}
    for change in folder.rows(".dq/example/changes.csv"):
        assert change["new"] == refined[change["row"]][change["column"]]
