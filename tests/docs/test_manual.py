"""The manual says what the product does."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig

import pytest
import yaml

from tests.docs import methods_page
from tests.docs.pages import ROOT, anchors, blocks

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SCRIPTS = sysconfig.get_path("scripts")


@pytest.fixture
def claims(folder):
    """The example of comparing stages, as the file that the recipes name."""
    shutil.copytree(ROOT / "sample_data", folder.path / "etc")
    folder.write("etc/claims.yaml", "store: .dq/metrics.sqlite\n" + blocks("compare.md", "yaml")[0])
    return folder.path / "etc"


def shell(command, folder, **variables):
    bare = {"PATH": SCRIPTS, "PYTHONPATH": os.environ.get("PYTHONPATH", ""), **variables}
    done = subprocess.run(
        ["/bin/sh", "-c", command], cwd=folder, env=bare, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_methods_page_is_up_to_date():
    assert methods_page.PAGE.read_text(encoding="utf-8") == methods_page.page(), "Run: make docs"


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose):
        target = page.parent / (name or page.name)
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_demo_shows_a_run_a_comparison_and_an_alert(folder):
    shown = subprocess.check_output([sys.executable, ROOT / "tasks/demo.py"], text=True)
    assert "duplicates is 6, expected 0" in shown
    assert "| paid: count went from 1,000 to 989" in shown


def test_the_cron_recipe_and_the_query(folder, claims):
    entries = blocks("scheduling.md", "crontab")[0].replace("/opt/dq/bin", SCRIPTS)
    commands = [
        entry.split(maxsplit=5)[5] for entry in entries.replace("/etc/dq", str(claims)).splitlines()
    ]
    ran, compared, pruned = (shell(command, folder.path) for command in commands)
    assert (ran, compared.splitlines()[-1], pruned[:9]) == ("", "2 warned, 1 passed", "Deleted 0")
    ((_, total),) = folder.query(claims / ".dq/metrics.sqlite", blocks("store.md", "sql")[0])
    assert total == 2722849.52


def test_the_ci_recipe(claims):
    steps = yaml.safe_load(blocks("scheduling.md", "yaml")[0])["jobs"]["dq"]["steps"]
    for command in (step["run"] for step in steps if step.get("run", "").startswith("dq")):
        shell(command, claims, GITHUB_SHA="abc123")
    assert {path.name for path in claims.glob("out/*.xml")} == {"run.xml", "compare.xml"}


def test_the_readmes_example(folder):
    shutil.copytree(ROOT / "sample_data", "sample_data")
    folder.write("tasks.yaml", blocks("../README.md", "yaml")[0])
    _, *shown, _ = blocks("../README.md", "console")[0].splitlines()
    assert folder.dq("run", exit=1).out.splitlines()[:-1] == shown
