"""Explanations are faithful, and audits find planted gaps and no others."""

import numpy as np
import pandas as pd
import pytest

from kithgraph_gcn import pipeline
from kithgraph_gcn.evaluation.audit import compare
from kithgraph_gcn.evaluation.explain import explain
from kithgraph_gcn.evaluation.held_out import Errors
from kithgraph_gcn.pipeline import case
from tests.model.graphs import fitted, prepared, quick, teams

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def planted():
    """`y` follows one's own `cause`, and the mean `star` of one's neighbours. `noise` does nothing."""
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"id": range(500), "cause": rng.normal(size=500), "noise": rng.normal(size=500)})
    people["star"] = rng.random(500) < 0.08
    ties = pd.DataFrame({"source": np.repeat(people.id, 3), "target": rng.integers(500, size=1500)})
    ties = pd.concat([ties, pd.DataFrame({"source": 0, "target": range(1, 500, 4)})]).query("source != target")
    both = pd.concat([ties, ties.set_axis(["target", "source"], axis=1)]).drop_duplicates()
    stars = people.star[both.target].groupby(both.source.to_numpy()).agg(["mean", "sum"])
    people["y"] = people.cause + 10 * stars["mean"] + rng.normal(0, 0.1, 500)
    return people, ties, stars["sum"], fitted(prepared((people, ties), "y", model={"epochs": 100}))


def test_it_names_the_planted_causes_of_the_written_prediction(planted):
    people, _, stars, result = planted
    for key in people.id[(stars == 1) & (people.cause.abs() > 1.2)][:5]:
        found = explain(case(result.model, result.dataset.graph, "Person", key))
        written = result.predictions.frames["Person"].loc[key].rename(lambda name: name.removeprefix("y_predicted"))
        assert found.prediction == pytest.approx(written.to_dict(), abs=1e-4)
        assert next(iter(found.properties)) == "cause"
        assert found.properties["cause"] == pytest.approx(people.cause[key], rel=0.5)
        assert people.star[found.neighbours[0].key]
        assert found.neighbours[0].effect > 0


def test_removing_the_top_neighbours_moves_it_more_than_random_ones(planted):
    people, ties, _, result = planted
    rng, moved = np.random.default_rng(0), []
    for key in range(1, 9):
        found = explain(case(result.model, result.dataset.graph, "Person", key))
        keys = [neighbour.key for neighbour in found.neighbours]
        for gone in (keys[:1], rng.permutation(keys)[:1]):
            cut = ties[~((ties.source == key) & ties.target.isin(gone) | (ties.target == key) & ties.source.isin(gone))]
            after = pipeline.predict(result.model, prepared((people, cut), "y").graph).frames["Person"].y_predicted[key]
            moved.append(found.prediction[""] - after)
        assert moved[-2] == pytest.approx(found.neighbours[0].effect, abs=1e-3)
    assert np.abs(moved[::2]).mean() > np.abs(moved[1::2]).mean()


def test_a_hub_is_searched_in_parts(planted):
    people, _, _, result = planted
    found = explain(case(result.model, result.dataset.graph, "Person", 0))
    assert found.degree > 120 > 32 >= len(found.neighbours)
    assert people.star[found.neighbours[0].key]


def test_what_mattered_most(planted):
    gains = {item.name: item.gain for item in planted[3].model.evaluation.diagnostics.importance}
    assert min(gains["cause"], gains["star"], gains["KNOWS"]) > 1 > 0.2 > gains["noise"]


def test_a_planted_gap_is_found_and_the_trait_is_no_input():
    _, ties, people = teams(600)
    people["gender"] = np.where(people.id % 2, "f", "m")
    people.loc[:11, "gender"] = ["x", "y", "z"] * 4
    people["salary"] *= np.where(people.gender == "f", 0.85, 1)
    model = quick(people, ties, audit=["gender", "team"])
    gender, team = model.evaluation.audits
    groups = {group.name: group for group in gender.groups}
    assert model.selection.features == ("skill",)
    assert {name: group.people for name, group in groups.items()} == {"all others": 12, "f": 294, "m": 294}
    assert "f" in gender.flags()["bias"]
    assert groups["f"].bias.low > 0 > groups["m"].bias.high
    assert gender.recovery < 0.6 < 0.85 < team.recovery


@pytest.mark.parametrize("outputs", [1, 2])
def test_of_100_samples_with_ten_groups_and_no_gap_at_most_10_are_flagged(outputs):
    rng, flagged = np.random.default_rng(0), 0
    for _ in range(100):
        residual = rng.standard_t(5, 600)
        error = np.abs(residual) if outputs == 1 else (residual > 1).astype(float)
        held = Errors(error, residual, error, residual, np.abs(residual) < 2)
        groups = compare(rng.choice(list("ABCDEFGHIJ"), 600, p=np.arange(3, 13) / 75), held)
        flagged += any(group.error.flagged or group.bias.flagged or group.coverage.flagged for group in groups)
    assert flagged <= 10
