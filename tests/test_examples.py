"""The example task files find exactly the faults that sample_data/README.md lists."""

import json
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SAMPLE_DATA = ROOT / "sample_data"
DEMO = ROOT / "tasks" / "claims.yaml"
TOUR = ROOT / "tasks" / "methods.yaml"
DQ = Path(sysconfig.get_path("scripts")) / "dq"
SCREEN_LINES = 40


@pytest.fixture
def dq(tmp_path, monkeypatch):
    """Run the command in an empty folder, and give what it printed."""
    monkeypatch.delenv("DQ_STORE", raising=False)

    def run(*arguments, exit=0):
        done = subprocess.run([DQ, *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == exit, done.stdout + done.stderr
        return done.stdout

    return run


def findings(output):
    return {
        (result["id"], result["tag"], finding["metric"]): finding["value"]
        for result in json.loads(output)["results"]
        for finding in result["findings"]
    }


def test_the_generator_reproduces_the_files(tmp_path):
    subprocess.run([sys.executable, SAMPLE_DATA / "generate.py", tmp_path], check=True)
    generated = {file.name: file.read_bytes() for file in tmp_path.iterdir()}
    assert generated == {file.name: file.read_bytes() for file in SAMPLE_DATA.glob("*.csv")}


def test_the_demo_warns_of_the_known_faults(dq):
    assert findings(dq("run", DEMO, "--format", "json")) == {
        ("claim_id", "raw", "duplicates"): 6,
        ("policy", "raw", "orphans"): 5,
        ("paid", "raw", "max"): 26290.4,
        ("paid", "refined", "max"): 26290.4,
    }


def test_the_demo_fits_one_screen(dq):
    assert len(dq("run", DEMO).splitlines()) <= SCREEN_LINES


def test_the_demo_comparison_warns_of_the_lost_rows(dq):
    dq("run", DEMO)
    report = json.loads(dq("compare", "raw", "refined", "--format", "json"))
    compared = {(each["id"], each["metric"]): each for each in report["comparisons"]}
    assert {key: each["status"] for key, each in compared.items() if each["expect"]} == {
        ("paid", "count"): "warn",
        ("paid", "sum"): "warn",
        ("claim_id", "duplicates"): "pass",
    }
    assert (compared["paid", "count"]["before"], compared["paid", "count"]["after"]) == (1000, 989)


def test_the_tour_finds_the_known_faults(dq):
    output = dq("run", TOUR, "--format", "json", "--now", "2025-04-01T12:00:00", exit=1)
    assert {(test, metric): value for (test, _, metric), value in findings(output).items()} == {
        ("claim_id", "duplicates"): 6,
        ("policy", "orphans"): 5,
        ("claim_type", "invalid"): 4,
        ("zip", "invalid"): 8,
        ("city", "conflicts"): 7,
        ("cost", "pctnull"): pytest.approx(1.2),
        ("cost", "invalid"): 2,
        ("cost_range", "invalid"): 2,
        ("cost_range", "toolow"): 3,
        ("overpaid", "violations"): 2,
        ("phone", "invalid"): 3,
    }


def test_the_tour_shows_no_phone_number(dq, tmp_path):
    printed = dq("run", TOUR, "--failures", "failures", exit=1)
    printed += dq("run", TOUR, "--format", "json", exit=1)
    written = [file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()]
    assert (tmp_path / "failures" / "phone.default.csv").exists()
    assert not any(b"555-01" in output for output in [printed.encode(), *written])
