"""The parts of training, each against an independent way to the same result."""

import copy
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.sparse import random_array
from sklearn import ensemble
from torch.testing import assert_close

from kithgraph import KithError
from kithgraph_core.config import ModelConfig
from kithgraph_gcn.arrays import Space
from kithgraph_gcn.graph.kernel import Sparse
from kithgraph_gcn.model.scenes import scene_for_training
from kithgraph_gcn.nn import fused
from kithgraph_gcn.nn.dropout import Masks
from kithgraph_gcn.nn.network import Network
from kithgraph_gcn.stages import build_tensors, encode
from kithgraph_gcn.training import batches, device, forest
from kithgraph_gcn.training.adam import Adam
from kithgraph_gcn.training.budget import Budget
from kithgraph_gcn.training.folds import key_hashes
from kithgraph_gcn.training.race import Job
from kithgraph_gcn.training.recipes import AUTO, PAPER, recipes_for
from tests.model.graphs import fitted, headline, posed, quick, teams

SMALL = Budget(large=False, folds=5, race_folds=1, winners=1, batched=False, space=Space())


def scene_of(people, ties, target="salary", **options):
    problem = posed((people, ties), target, **options)
    return scene_for_training(problem, encode(problem), build_tensors(problem))


def test_adam_steps_as_torchs_does():
    ours, x = torch.nn.Linear(4, 3), torch.randn(8, 4)
    theirs = copy.deepcopy(ours)
    adam = Adam(ours, 0.01, l2=[0.1, 0], decay=[0, 0.3])
    oracles = (
        torch.optim.Adam([theirs.weight], 0.01, weight_decay=0.1),
        torch.optim.AdamW([theirs.bias], 0.01, weight_decay=0.3),
    )
    for _ in range(20):
        adam.step(ours(x).square().mean())
        theirs.zero_grad()
        theirs(x).square().mean().backward()
        for oracle in oracles:
            oracle.step()
    assert_close(ours.state_dict(), theirs.state_dict())


def test_dropout_keeps_the_mean_and_changes_each_time():
    masks = Masks(0)
    one, other = (masks.drop(torch.ones(300, 64), 0.25) for _ in range(2))
    assert (one == 0).float().mean() == pytest.approx(0.25, abs=0.01)
    assert one.mean() == pytest.approx(1, abs=0.02)
    assert ((one == 0) & (other == 0)).float().mean() == pytest.approx(0.0625, abs=0.01)


def test_dropout_on_a_sparse_input_has_the_right_gradient():
    matrix = random_array((7, 5), density=0.5, format="csr", dtype=np.float32, rng=0)
    mask, weight = torch.rand(matrix.nnz), torch.randn(5, 3, requires_grad=True)
    masked = matrix.copy()
    masked.data *= mask.numpy()
    results = Sparse(matrix).masked_product(weight, mask), torch.tensor(masked.toarray()) @ weight
    assert_close(*results)
    assert_close(*(torch.autograd.grad(result.square().sum(), weight) for result in results))


@pytest.mark.parametrize("outputs", [1, 2, 4])
@pytest.mark.parametrize("style", ["boosted", "bagged"])
def test_trees_as_arrays_predict_as_scikit_learns(style, outputs, monkeypatch):
    grown = []
    for cls in (
        ensemble.HistGradientBoostingClassifier,
        ensemble.HistGradientBoostingRegressor,
        ensemble.ExtraTreesRegressor,
    ):
        monkeypatch.setattr(cls, "fit", lambda self, *data, fit=cls.fit: grown.append(self) or fit(self, *data))
    x = np.random.default_rng(0).normal(size=(600, 5)).astype(np.float32).round(1)
    values = x[:, :1] * x[:, 1:2] if outputs == 1 else np.eye(outputs, dtype=np.float32)[x[:, :outputs].argmax(1)]
    ours = forest.boosted(x, values, 0, 10, 0.2) if style == "boosted" else forest.bagged(x, values, 0, count=10)
    theirs = getattr(grown[0], "predict_proba", grown[0].predict)(x)
    np.testing.assert_allclose(ours(x), theirs.reshape(len(x), -1), atol=1e-5)


def test_the_paper_preset_is_kipf_and_wellings_model():
    people, ties, _ = teams(60)
    people["words"] = [[f"w{i % 7}", f"w{i % 3}", f"v{i % 2}"] for i in range(60)]
    scene = scene_of(people, ties, "team", model={"preset": "paper"}, features=["words"])
    network = Network(PAPER, scene.shape(PAPER)).eval()
    first, second = (parameter[0] for parameter in network.parameters())
    a = torch.eye(60)
    a[ties.source.tolist(), ties.target.tolist()] = 1
    a = torch.maximum(a, a.T)
    a = a / (a.sum(0) * a.sum(1, keepdim=True)).sqrt()
    vocabulary = scene.layout.features[0].encoder.vocabulary
    x = torch.tensor([[float(word in words) for word in vocabulary] for words in people.words])
    x /= x.sum(1, keepdim=True)
    assert first.shape == (9, 16)
    assert_close(network(batches.make_batch(scene, PAPER, None, np.arange(60))), a @ (a @ x @ first).relu() @ second)


@pytest.mark.parametrize("recipe", [*AUTO, replace(AUTO[0], self_weight="learned")], ids=lambda recipe: recipe.name)
def test_cut_blocks_and_layer_by_layer_equal_the_whole_graph(recipe, monkeypatch):
    scene = scene_of(*teams(500, ties_each=1)[:2])
    network, rows = Network(recipe, scene.shape(recipe)).eval(), np.array([3, 41, 499])
    whole = network.states(batches.make_batch(scene, recipe, 0, np.arange(500)))[rows]
    assert_close(network.states(batches.make_batch(scene, recipe, 0, rows)), whole)
    monkeypatch.setattr(batches, "CHUNK", 64)
    assert_close(torch.from_numpy(batches.last_states(scene, network, rows)[rows]), whole)


def test_the_fused_layers_equal_the_plain_ones(monkeypatch):
    scene = scene_of(*teams(200)[:2], "team")
    recipe = replace(PAPER, input_dropout=0, dropout=0, bias=True)
    network, batch = Network(recipe, scene.shape(recipe)), batches.make_batch(scene, recipe, 0, np.arange(200))
    results = [network(batch)]
    monkeypatch.setattr("kithgraph_gcn.nn.network.PIECE", 7)
    monkeypatch.setattr(fused, "PIECE", 7)
    assert network._fuses(batch.inputs, batch.hops)
    results.append(network(batch))
    assert_close(*results)
    assert_close(*(torch.autograd.grad(each.square().mean(), list(network.parameters())) for each in results))


def test_the_fused_gradient_follows_its_dropout():
    x, mask = torch.randn(50, 4), 2.0 * (torch.rand(50, 6) < 0.5)
    first, bias, second = parameters = [torch.randn(shape, requires_grad=True) for shape in ((4, 6), 6, (6, 3))]
    ours = fused.Fused.apply(x, *parameters, torch.empty(50, 6), lambda h: h.mul_(mask), 2.0)
    twin = ((x @ first + bias).relu() * mask) @ second
    assert_close(ours, twin)
    assert_close(*(torch.autograd.grad(each.square().mean(), parameters) for each in (ours, twin)))


def test_sampled_ties_are_right_on_average():
    matrix = random_array((4, 60), density=0.6, format="csr", dtype=np.float32, rng=0)
    random = np.random.default_rng(0)
    samples = [batches._sampled(matrix, random) for _ in range(3000)]
    assert samples[0].nnz < matrix.nnz / 3
    np.testing.assert_allclose(sum(samples).toarray() / len(samples), matrix.toarray(), rtol=0.2)


def test_a_fold_depends_on_seed_and_key_alone():
    few, many = key_hashes(pd.Index([41, 7]), 0), key_hashes(pd.Index(range(100)), 0)
    assert few.tolist() == many[[41, 7]].tolist() == key_hashes(pd.Index(["41", 7.0]), 0).tolist()
    assert not np.isin(few, key_hashes(pd.Index(range(100)), 1)).any()


@pytest.mark.parametrize(
    "what", [*(replace(recipe, epochs=20) for recipe in AUTO), "own", "boosted", "bagged"], ids=str
)
def test_a_member_never_sees_its_fold(what):
    scene = scene_of(*teams(200)[:2], exclude=["team"])
    held = np.flatnonzero(scene.folds.fitted & (scene.folds.fold == 2))
    values = scene.values.copy()
    values[held] = -values[held]
    one, other = (
        Job(what, 2, 0, SMALL)(each).predict(each, [(2, held)])[0] for each in (scene, replace(scene, values=values))
    )
    np.testing.assert_array_equal(one, other)


def test_no_one_in_training_reads_their_own_value():
    scene = scene_of(*teams(200)[:2])
    person = np.flatnonzero(scene.folds.seen_by(0))[:1]
    values = scene.values.copy()
    values[person] += 5
    changed, everyone = replace(scene, values=values), np.arange(200)
    np.testing.assert_allclose(changed.known(0, person), scene.known(0, person), atol=1e-5)
    assert np.abs(changed.known(0, everyone) - scene.known(0, everyone)).max() > 0.1


def test_what_the_config_sets_is_not_searched():
    recipes = recipes_for(ModelConfig(layers=4, aggregation="sum", self_weight=0))
    assert {(recipe.layers, recipe.aggregation, recipe.self_weight) for recipe in recipes} == {(4, "sum", 0)}


@pytest.mark.parametrize(
    "settings",
    [
        {"aggregation": "sum", "direction": "in", "layers": 1},
        {"aggregation": "mean", "self_weight": 0, "direction": "out"},
        {"self_weight": "learned", "direction": "both", "layers": 4, "residual": True},
        {"preset": "paper", "direction": "both", "epochs": 100},
    ],
    ids=str,
)
def test_every_form_of_the_operator_learns(settings):
    assert headline(quick(*teams(200)[:2], **settings)) > 0.25


def test_past_the_memory_budget_it_trains_in_batches_from_files(home):
    frames, settings = teams(600)[:2], {"epochs": 60, "hidden": 16, "blend": False}
    whole, capped = (posed(frames, "team", model=settings | more, features=[]) for more in ({}, {"memory_gb": 1e-4}))
    assert (whole.budget.batched, capped.budget.batched, capped.budget.space.mapped) == (False, True, True)
    assert headline(fitted(capped).model) == pytest.approx(headline(fitted(whole).model), abs=0.01)
    assert list((home / "scratch").iterdir()) == []


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_agrees_with_the_cpu():
    people, ties, _ = teams()
    cpu, gpu = (quick(people, ties, device=device).predict(people, ties) for device in ("cpu", "cuda"))
    np.testing.assert_allclose(gpu.salary_predicted, cpu.salary_predicted, rtol=0.02)


def test_every_recipe_has_weights_for_each_direction_when_both_are_asked_for():
    config = {"direction": "both"}
    scene = scene_of(*teams(60)[:2], model=config)
    assert [scene.shape(recipe).relations for recipe in recipes_for(ModelConfig(**config))] == [2] * len(AUTO)


@pytest.fixture
def card_without_kernels(monkeypatch):
    def ones(*shape, device=None, make=torch.ones, **options):
        if device == "cuda":
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device")
        return make(*shape, device=device, **options)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", ones)
    device._cuda_works.cache_clear()
    yield
    device._cuda_works.cache_clear()


def test_a_card_that_pytorch_has_no_kernels_for_is_not_used(card_without_kernels):
    assert headline(quick(*teams(120)[:2])) > 0.25
    with pytest.raises(KithError, match="no GPU that it has kernels for"):
        quick(*teams(120)[:2], device="cuda")


def test_the_device_is_chosen_where_the_member_is_trained(monkeypatch):
    with monkeypatch.context() as on_the_client:
        on_the_client.setattr(device, "_cuda_works", lambda: True)
        sent = pickle.dumps(scene_of(*teams(60)[:2]))
    monkeypatch.setattr(device, "_cuda_works", lambda: False)
    assert pickle.loads(sent).device == "cpu"
