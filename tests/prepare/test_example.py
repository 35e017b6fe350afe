"""The manual's example, on a copy of the sample data."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from dqcli.commands.prepare.steps.registry import STEPS

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs" / "prepare.md").read_text(encoding="utf-8")


def test_the_example_runs_as_the_manual_shows(folder):
    shutil.copytree(ROOT / "sample_data", folder.path / "sample_data")
    example = folder.write("tasks/prepare.yaml", (ROOT / "tasks" / "prepare.yaml").read_bytes())
    written, printed = re.findall(r"```\w*\n(?:\$.*?\n)?(.*?)```", MANUAL, re.DOTALL)[:2]
    assert example.read_text().endswith(written)
    assert folder.dq("prepare", example).out.startswith(printed)

    claims = pd.read_csv("sample_data/refined_claims.csv")
    costs = claims.cost_of_repair.fillna(claims.cost_of_repair.median())
    features = pd.read_csv(".dq/policy_features.csv", index_col="policy_id")
    expected = costs.groupby(claims.policy_id).sum().reindex(features.index, fill_value=0)
    assert list(features.cost) == pytest.approx(list(expected))
    model = pd.read_csv(".dq/cost_model.csv", index_col="term").coefficient.drop("(intercept)")
    oracle = LinearRegression().fit(features[model.index], features.cost)
    assert list(model) == pytest.approx(list(oracle.coef_))


def test_the_manual_names_every_step():
    assert [name for name in STEPS if not re.search(f"`{name}[`:]", MANUAL)] == []
