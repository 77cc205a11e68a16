"""What a released version stored still opens, and predicts as it did. Each format has a folder in tests/stored."""

import json
from pathlib import Path

import pandas as pd
import pytest

import kithgraph
from kithgraph_core.model import MODEL_FORMAT
from kithgraph_core.run import RUN_FORMAT, RunRecord

STORED = Path(__file__).parents[1] / "stored"
MODELS = [(version, target) for version in range(1, MODEL_FORMAT + 1) for target in ("salary", "team")]
MODELS += [(version, target) for version in range(2, MODEL_FORMAT + 1) for target in ("KNOWS", "leaves")]


@pytest.mark.parametrize(("version", "target"), MODELS)
def test_a_stored_model_predicts_as_it_did(version, target):
    folder, graph = STORED / f"format-{version}", "roster-" if target == "leaves" else ""
    names = f"{graph}people", f"{graph}ties", target
    people, ties, expected = (pd.read_parquet(folder / f"{name}.parquet") for name in names)
    ties = ties.assign(type=target) if target == "KNOWS" else ties
    kithgraph.load(folder / f"{target}.safetensors").predict(people, ties).to_parquet("predicted")
    pd.testing.assert_frame_equal(pd.read_parquet("predicted")[expected.columns], expected, rtol=1e-3)


@pytest.mark.parametrize("version", range(1, RUN_FORMAT + 1))
def test_a_stored_run_opens_whole(version):
    text = (STORED / f"format-{version}" / "run.json").read_text(encoding="utf-8")
    assert RunRecord.model_validate_json(text).model_dump(mode="json", exclude_unset=True) == json.loads(text)


def test_a_model_of_format_1_refuses_input_without_its_ties():
    folder = STORED / "format-1"
    with pytest.raises(kithgraph.KithError, match="none left"):
        kithgraph.load(folder / "team.safetensors").predict(pd.read_parquet(folder / "people.parquet"))
