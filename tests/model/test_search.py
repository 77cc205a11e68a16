"""The searches of `auto` and `thorough`."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
import torch

import kithgraph
from kithgraph_core.config import ModelConfig
from kithgraph_core.progress import Tally
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.problems.values.estimators.base import fit_all
from kithgraph_gcn.problems.values.estimators.ensemble import Ensemble, as_candidates
from kithgraph_gcn.problems.values.estimators.gcn import GCNEstimator
from kithgraph_gcn.problems.values.estimators.preset import train_preset
from kithgraph_gcn.problems.values.estimators.propagation import Propagation
from kithgraph_gcn.problems.values.estimators.trees import Trees
from kithgraph_gcn.training import steps
from kithgraph_gcn.training.consistency import Consistency
from kithgraph_gcn.training.presets import AUTO
from kithgraph_gcn.training.runners import in_turn
from kithgraph_gcn.training.space import SearchSpace
from tests.model.graphs import QUICK, headline, prepared, teams, tensors_of

THOROUGH = {"preset": "thorough", "trials": 7, "epochs": 10, "hidden": 8, "blend": False}


def searched(people, ties, model, target="salary", **settings):
    """The estimators, their inputs, and the jobs that it took."""
    dataset, jobs = prepared((people, ties), target, model=model, **settings), []
    tensors, tally = tensors_of(dataset), Tally()
    labels = VisibleLabels.of(dataset.examples, tensors)

    def run(wanted):
        jobs.extend(job for job in wanted if isinstance(job.estimator, GCNEstimator))
        return in_turn((tensors, labels), tally)(wanted)

    found = train_preset(dataset.config.model, dataset.budget, tensors, labels, run, tally)
    assert tally.done <= tally.expected
    return [each.estimator for each in found.to_blend], (tensors, labels), jobs


def test_a_recipe_that_is_clearly_behind_is_ended_early_and_one_that_is_not_goes_on():
    dataset = prepared(teams(200)[:2], "salary")
    tensors = tensors_of(dataset)
    gcn, inputs = GCNEstimator(recipe=AUTO[1]), (tensors, VisibleLabels.of(dataset.examples, tensors))
    whole = gcn.fit_member(*inputs, 0, 0)
    assert replace(gcn, bar=whole.error * 1.2).fit_member(*inputs, 0, 0).curve == whole.curve
    assert len(replace(gcn, bar=-10).fit_member(*inputs, 0, 0).curve) == 4 < len(whole.curve)


@pytest.mark.slow
def test_a_folds_values_have_no_part_in_the_search_that_chooses_its_networks():
    people, ties, _ = teams(150)
    estimators, (tensors, labels), jobs = searched(people, ties, THOROUGH)
    assert np.bincount([job.fold for job in jobs]).tolist() == [7] * 5
    assert any(len(set(each.by_fold)) > 1 for each in estimators)

    examples = labels.examples
    held, truth = np.flatnonzero(examples.split.train & (examples.split.fold == 2)), examples.truth.copy()
    truth[held] = truth[held[::-1]]
    changed, dataset = (
        replace(labels, examples=replace(examples, truth=truth)),
        prepared((people, ties), "salary", THOROUGH),
    )
    other = train_preset(dataset.config.model, dataset.budget, tensors, changed, in_turn((tensors, changed)), Tally())
    for ours, (theirs, _) in zip(estimators, other.to_blend, strict=True):
        np.testing.assert_array_equal(ours.predict(tensors, labels, held), theirs.predict(tensors, changed, held))


@pytest.mark.parametrize("blend", [True, False])
def test_scoring_the_peers_while_workers_train_changes_no_candidate(blend):
    dataset = prepared(teams(80)[:2], "salary", QUICK | {"blend": blend})
    tensors = tensors_of(dataset)
    labels = VisibleLabels.of(dataset.examples, tensors)
    budgets = (replace(dataset.budget, workers=count) for count in (0, 1))
    alone, helped = (
        train_preset(dataset.config.model, each, tensors, labels, in_turn((tensors, labels)), Tally())
        for each in budgets
    )
    assert len(alone.baselines) == (not blend)
    for ours, theirs in zip(alone, helped, strict=True):
        assert [each.estimator.name for each in ours] == [each.estimator.name for each in theirs]
        np.testing.assert_array_equal([each.outputs for each in ours], [each.outputs for each in theirs])


def test_an_ensemble_predicts_as_any_estimator_does():
    dataset = prepared(teams(200)[:2], "salary")
    tensors, examples = tensors_of(dataset), dataset.examples
    labels, known = VisibleLabels.of(examples, tensors), np.flatnonzero(examples.split.train)
    estimators = fit_all([Trees(style="boosted"), Propagation()], examples.split.folds, in_turn((tensors, labels)))
    fitted = Ensemble.of(as_candidates(estimators, tensors, labels), tensors, examples)[0]
    assert np.corrcoef(fitted.predict(tensors, labels, known)[:, 0], examples.values[known, 0])[0, 1] > 0.7


def test_with_a_validation_split_there_is_one_search():
    people, ties, _ = teams(150)
    people["part"] = np.resize(["train", "train", "validation", "test"], 150)
    estimators, _, jobs = searched(people, ties, THOROUGH, split="part")
    assert np.bincount([job.fold for job in jobs]).tolist() == [7, 3, 3, 3, 3]
    assert [len(each.members) for each in estimators] == [5] * 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "known", "expected"), [("team", 40, True), ("team", 200, False), ("salary", 40, False)]
)
def test_thorough_tries_learning_from_the_unknown_only_for_a_class_that_few_have(target, known, expected):
    people, ties, _ = teams(240)
    people[target] = people[target].where(people.id < known)
    jobs = searched(people, ties, THOROUGH | {"epochs": 1}, target)[2]
    assert any(job.estimator.recipe.consistency for job in jobs) == expected


def test_consistency_draws_a_prediction_towards_its_own_likeliest_class():
    logits = torch.tensor([[1.0, 0.0], [0.0, 0.0]], requires_grad=True)
    Consistency()(logits, step=100).backward()
    assert logits.grad.sign().tolist() == [[-1, 1], [0, 0]]


@pytest.mark.parametrize(("layers", "batched", "expected"), [(2, False, True), (1, True, True), (2, True, False)])
def test_products_that_cache_each_shape_are_not_used_on_sampled_ties(layers, batched, expected, monkeypatch):
    dataset, used = prepared(teams(60)[:2], "salary"), []
    tensors = tensors_of(dataset)
    monkeypatch.setattr(steps, "bfloat16_matmul", lambda: nullcontext(used.append(True)))
    gcn = GCNEstimator(recipe=replace(AUTO[1], layers=layers, epochs=1), batched=batched)
    gcn.fit_member(tensors, VisibleLabels.of(dataset.examples, tensors), 0, 0)
    assert bool(used) == expected


def test_the_space_varies_all_that_the_config_leaves_open():
    budget = prepared(teams(60)[:2], "salary").budget
    drawn = SearchSpace(ModelConfig(preset="thorough", aggregation="sum"), budget).draw(30, list(AUTO), 0)
    assert len({*drawn, *AUTO}) == 30 + len(AUTO)
    assert {recipe.aggregation for recipe in drawn} == {"sum"}
    for name in ("hidden", "layers", "layer_norm", "dropout", "residual"):
        assert len({getattr(recipe, name) for recipe in drawn}) > 1


@pytest.mark.slow
def test_a_thorough_model_is_stored_with_each_folds_recipe(tmp_path):
    people, ties, _ = teams(150)
    model = kithgraph.fit(people, ties, target="salary", **THOROUGH | {"epochs": 30})
    model.save(tmp_path / "model")
    predicted = kithgraph.load(tmp_path / "model").predict(people, ties).salary_predicted
    known = people.salary.notna()
    error = (predicted - people.salary)[known].abs().mean()
    assert error == pytest.approx(model.evaluation.scores["model"].metrics["mae"], rel=1e-3)
    assert headline(model) > 0.6


@pytest.mark.parametrize(
    ("size", "known", "batched"), [(700, 590, False), (700, 650, True), (2400, 650, False), (2400, 1050, True)]
)
def test_a_small_graph_has_mini_batches_once_many_people_and_a_fair_share_are_known(size, known, batched):
    people, ties = teams(size)[:2]
    people["salary"] = people.salary.fillna(people.salary.median()).where(people.index < known)
    assert prepared((people, ties), "salary", model={}).budget.batched == batched
