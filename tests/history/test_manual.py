"""The examples in the manual run."""

import shlex
import shutil

from tests.docs.test_manual import ROOT, blocks


def test_the_examples_of_drift_and_history(folder):
    shutil.copy(ROOT / "sample_data/raw_claims.csv", folder.path)
    folder.write("tasks.yaml", "".join(blocks("drift.md", "yaml")))
    assert {result["status"] for result in folder.run("--tag", "raw").values()} == {"warn"}
    second = folder.run("--tag", "raw")
    assert [finding["metric"] for finding in second["paid"]["findings"]] == ["count"]
    assert (second["paid"]["drift"], second["columns"]["changed"]) == (0, 0)
    folder.run("--tag", "refined")
    assert folder.json("compare", "raw", "refined")["status"] == "pass"
    for line in blocks("history.md", "sh")[0].splitlines():
        assert folder.dq(*shlex.split(line, comments=True)[1:]).out
