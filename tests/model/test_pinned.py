"""Seeded predictions, so that a change which should move no number is seen to move none.

After a change that is meant to, write them anew with `KITHGRAPH_PIN=1 make test ARGS=tests/model/test_pinned.py`.
"""

import json
import os
from pathlib import Path

import numpy as np
import pytest

import kithgraph
from kithgraph_gcn.data import budget
from tests.model.graphs import teams

PINNED = Path(__file__).parents[1] / "stored" / "pinned.json"
COLUMNS = {"salary": "salary_predicted", "remote": "remote_predicted_probability", "team": "team_predicted_confidence"}
PATHS = {"paper": {"preset": "paper"}, "auto": {"epochs": 15, "hidden": 8}, "large": {"hidden": 8, "layers": 1}}


@pytest.mark.parametrize("target", COLUMNS)
@pytest.mark.parametrize("path", ["paper", *(pytest.param(path, marks=pytest.mark.slow) for path in ("auto", "large"))])
def test_seeded_predictions(path, target, monkeypatch):
    people, ties, truth = teams(150)
    people["remote"] = (
        (truth.skill + (truth.team == "team 0") + people.id % 3 / 2 > 1).astype(object).where(people.id % 5 > 0)
    )
    if path == "large":
        monkeypatch.setattr(budget, "SMALL_PEOPLE", 100)
        monkeypatch.setattr(budget, "LARGE_PEOPLE", 100)
    model = kithgraph.fit(people, ties, target=target, features=["skill"], **PATHS[path])
    curve = model.evaluation.diagnostics.curve
    assert (path == "large") == bool(curve and curve.epochs[0] == 25), "only batches are judged by 25"
    found, pinned = model.predict(people, ties)[COLUMNS[target]][:20].tolist(), json.loads(PINNED.read_text())
    if os.environ.get("KITHGRAPH_PIN"):
        pinned[f"{path} {target}"] = [float(f"{value:.5g}") for value in found]
        PINNED.write_text(
            "{\n" + ",\n".join(f'"{name}": {values}' for name, values in sorted(pinned.items())) + "\n}\n"
        )
    # Another processor rounds its sums in another order.
    expected = np.array(pinned[f"{path} {target}"])
    assert np.abs(found - expected).mean() < 0.005 * expected.std() + 1e-4
