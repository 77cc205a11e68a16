"""The parts of training, each against an independent way to the same result."""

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
from kithgraph_gcn import forest
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.data.splits import key_hashes
from kithgraph_gcn.graph import diffusion, kernel
from kithgraph_gcn.graph.autograd import Masked, SparseTensor, on_device
from kithgraph_gcn.graph.sampling import sampled
from kithgraph_gcn.nn.gcn import GCNStack
from kithgraph_gcn.nn.network import Batch
from kithgraph_gcn.problems.values.estimators.base import MemberJob
from kithgraph_gcn.problems.values.estimators.blend import Blend
from kithgraph_gcn.problems.values.estimators.gcn import GCNEstimator
from kithgraph_gcn.problems.values.estimators.propagation import Propagation
from kithgraph_gcn.problems.values.estimators.trees import Trees
from kithgraph_gcn.training import batches, device
from kithgraph_gcn.training.batches import Loader
from kithgraph_gcn.training.dropout import Masks
from kithgraph_gcn.training.optimizer import Optimizer
from kithgraph_gcn.training.presets import AUTO, PAPER, recipes_for
from tests.model.graphs import fitted, headline, prepared, quick, teams, tensors_of


def inputs_of(people, ties, target="salary", **options):
    dataset = prepared((people, ties), target, **options)
    tensors = tensors_of(dataset)
    return tensors, VisibleLabels.of(dataset.examples, tensors)


def with_truth(labels, rows, truth):
    changed = labels.examples.truth.copy()
    changed[rows] = truth
    return replace(labels, examples=replace(labels.examples, truth=changed))


def test_l2_bears_on_the_first_layer_and_decay_on_every_matrix():
    inputs, plain = inputs_of(*teams(100)[:2]), replace(AUTO[1], epochs=60, patience=None, weight_decay=0)

    def sizes(**settings):
        weights = GCNEstimator(recipe=replace(plain, **settings)).fit_member(*inputs, 0, 0).weights
        names = ("convolutions.0.weight", "convolutions.1.weight", "norms.0.weight")
        return np.array([np.linalg.norm(weights[f"gcn.{name}"]) for name in names])

    assert (sizes(l2=1) / sizes() < 0.5).tolist() == [True, False, False]
    assert (sizes(weight_decay=5) / sizes() < 0.5).tolist() == [True, True, False]


def test_dropout_keeps_the_mean_and_changes_each_time():
    dropout = Masks(0).dropout(0.25)
    one, other = (dropout(torch.ones(300, 64)) for _ in range(2))
    assert (one == 0).float().mean() == pytest.approx(0.25, abs=0.01)
    assert one.mean() == pytest.approx(1, abs=0.02)
    assert ((one == 0) & (other == 0)).float().mean() == pytest.approx(0.0625, abs=0.01)


def test_dropout_on_a_sparse_input_has_the_right_gradient():
    matrix = random_array((7, 5), density=0.5, format="csr", dtype=np.float32, rng=0)
    mask, weight = torch.rand(matrix.nnz), torch.randn(5, 3, requires_grad=True)
    masked = matrix.copy()
    masked.data *= mask.numpy()
    results = Masked(SparseTensor(matrix), mask) @ weight, torch.tensor(masked.toarray()) @ weight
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
    y, classes = (values[:, 0], None) if outputs == 1 else (values.argmax(1), outputs)
    ours = forest.boosted(x, y, 0, 10, 0.2, classes) if style == "boosted" else forest.bagged(x, values, 0, count=10)
    theirs = getattr(grown[0], "predict_proba", grown[0].predict)(x)
    np.testing.assert_allclose(ours(x), theirs.reshape(len(x), -1), atol=1e-5)


def test_the_paper_preset_is_kipf_and_wellings_model():
    people, ties, _ = teams(60)
    people["words"] = [[f"w{i % 7}", f"w{i % 3}", f"v{i % 2}"] for i in range(60)]
    loader = Loader(*inputs_of(people, ties, "team", model={"preset": "paper"}, features=["words"]), PAPER)
    weights = loader.initial_weights()
    network = PAPER.network(weights)
    assert (type(network.gcn), len(network.heads)) == (GCNStack, 0)
    first, second = (torch.from_numpy(each[0]) for each in weights.values())
    a = torch.eye(60)
    a[ties.source.tolist(), ties.target.tolist()] = 1
    a = torch.maximum(a, a.T)
    a = a / (a.sum(0) * a.sum(1, keepdim=True)).sqrt()
    vocabulary = loader.tensors.preprocessor.features[0].encoder.vocabulary
    x = torch.tensor([[float(word in words) for word in vocabulary] for words in people.words])
    x /= x.sum(1, keepdim=True)
    assert first.shape == (9, 16)
    assert_close(torch.from_numpy(network(loader.batch(None, np.arange(60)))), a @ (a @ x @ first).relu() @ second)


@pytest.mark.parametrize("recipe", [*AUTO, replace(AUTO[1], self_weight="learned")], ids=lambda recipe: recipe.name)
def test_cut_blocks_and_layer_by_layer_equal_the_whole_graph(recipe, monkeypatch):
    loader = Loader(*inputs_of(*teams(500, ties_each=1)[:2]), recipe)
    gcn, rows = recipe.network(loader.initial_weights()).gcn, np.array([41, 499, 3])
    whole = gcn(*loader.batch(0, np.arange(500))[:2])[rows]
    assert_close(gcn(*loader.batch(0, rows)[:2]), whole)
    monkeypatch.setattr(batches, "CHUNK", 64)
    assert_close(loader.states(gcn, rows), whole)


@pytest.mark.parametrize("target", ["salary", "team"])
@pytest.mark.parametrize(
    "recipe",
    [PAPER, *AUTO, replace(AUTO[1], self_weight="learned"), replace(AUTO[4], layers=4, residual=True, layer_norm=True)],
    ids=lambda recipe: recipe.name,
)
def test_arrays_score_as_the_tensors_that_were_trained(recipe, target):
    loader, random = Loader(*inputs_of(*teams(80)[:2], target), recipe), np.random.default_rng(0)
    weights = {
        name: np.asarray(each + random.normal(0, 0.1, each.shape), np.float32)
        for name, each in loader.initial_weights().items()
    }
    batch, tensors = loader.batch(0, np.arange(30)), {name: torch.from_numpy(each) for name, each in weights.items()}
    theirs = recipe.network(tensors)(Batch(*on_device(batch, "cpu")))
    np.testing.assert_allclose(recipe.network(weights)(batch), theirs, atol=1e-4)


def test_the_optimizer_steps_as_pytorchs_class_does():
    random = np.random.default_rng(0)
    initial = {"a.bias": random.random(3, np.float32), "a.weight": random.random((3, 2), np.float32)}
    ours = Optimizer(initial, 0.1, 0.5, "cpu")
    weights = {name: torch.tensor(each, requires_grad=True) for name, each in initial.items()}
    groups = [{"params": [weights["a.bias"]], "weight_decay": 0}, {"params": [weights["a.weight"]]}]
    theirs = torch.optim.AdamW(groups, 0.1, weight_decay=0.5)
    for _ in range(5):
        ours.step((ours.weights["a.bias"] @ ours.weights["a.weight"]).sin().sum())
        theirs.zero_grad()
        (weights["a.bias"] @ weights["a.weight"]).sin().sum().backward()
        theirs.step()
    assert_close({name: ours.weights[name] for name in weights}, weights)


@pytest.mark.parametrize("direction", ["undirected", "both", "in"])
@pytest.mark.parametrize("senders", [3, 60])
def test_values_that_are_sent_to_some_rows_are_those_sent_to_all(direction, senders, monkeypatch):
    _, labels = inputs_of(*teams(100)[:2], model={"direction": direction})
    channels, messages = replace(labels.channels, steps=4), labels.messages(np.arange(100) < senders)
    rows = np.array([2, 50, 99])
    some = list(channels.send(messages, rows))
    monkeypatch.setattr(diffusion, "_FEW", 0)
    np.testing.assert_allclose(some, [each[rows] for each in channels.send(messages)], atol=1e-6)


def test_both_kernels_give_one_product(monkeypatch):
    matrix = random_array((7, 5), density=0.5, format="csr", dtype=np.float32, rng=0)
    dense = np.random.default_rng(0).random((5, 3), np.float32)
    monkeypatch.setattr(kernel, "_MANY_NODES", 0)
    np.testing.assert_allclose(kernel.times(matrix, dense), matrix @ dense, atol=1e-6)


def test_trees_are_given_the_columns_that_add_most():
    random = np.random.default_rng(0)
    x = random.normal(size=(500, 40)).astype(np.float32)
    x[:, 10:20] = x[:, [3]] + 0.1 * x[:, 10:20]
    picked = forest.forward_selection(x, 2 * x[:, [3]] + x[:, [30]], 2)
    assert picked[1] == 30, "and not another copy of the first"
    assert picked[0] in (3, *range(10, 20))


def test_sampled_ties_are_right_on_average():
    matrix = random_array((4, 60), density=0.6, format="csr", dtype=np.float32, rng=0)
    random = np.random.default_rng(0)
    samples = [sampled(matrix, random, 5) for _ in range(3000)]
    assert samples[0].nnz < matrix.nnz / 3
    np.testing.assert_allclose(sum(samples).toarray() / len(samples), matrix.toarray(), rtol=0.2)


def test_a_fold_depends_on_seed_and_key_alone():
    few, many = key_hashes(pd.Index([41, 7]), 0), key_hashes(pd.Index(range(100)), 0)
    assert few.tolist() == many[[41, 7]].tolist() == key_hashes(pd.Index(["41", 7.0]), 0).tolist()
    assert not np.isin(few, key_hashes(pd.Index(range(100)), 1)).any()


@pytest.mark.parametrize(
    "estimator",
    [
        *(GCNEstimator(recipe=replace(recipe, epochs=20)) for recipe in AUTO),
        *(Trees(style=style) for style in ("own", "boosted", "bagged")),
        Propagation(),
    ],
    ids=lambda estimator: estimator.name,
)
def test_a_member_never_sees_its_fold(estimator):
    tensors, labels = inputs_of(*teams(200)[:2], exclude=["team"])
    split = labels.examples.split
    held = np.flatnonzero(split.train & (split.fold == 2))
    one, other = (
        replace(estimator, members=(MemberJob(estimator, 2)(tensors, each),) * 3).predict_member(
            2, tensors, each, [(2, held)]
        )[0]
        for each in (labels, with_truth(labels, held, 1e6))
    )
    np.testing.assert_array_equal(one, other)


@pytest.mark.parametrize("room", [0, 10])
def test_kept_sums_are_those_that_are_sent_afresh_and_are_sent_once_if_there_is_room(room, monkeypatch):
    monkeypatch.setattr("kithgraph_gcn.data.labels._KEPT_BYTES", 0)
    monkeypatch.setattr("kithgraph_gcn.data.labels._KEPT_A_PERSON", room)
    people, ties = teams(200)[:2]
    _, labels = inputs_of(people.assign(salary=people.salary.where(people.id % 3 > 0)), ties)
    rows, folds = np.random.default_rng(0).integers(200, size=150), (0, None, 1, 2)
    afresh = [replace(labels, for_few=True).known_value_means(fold, rows) for fold in folds]
    sent, send = [], diffusion.Channels.send
    monkeypatch.setattr(diffusion.Channels, "send", lambda *given: sent.append(1) or send(*given))
    for _ in range(2):
        sent.clear()
        np.testing.assert_allclose([labels.known_value_means(fold, rows) for fold in folds], afresh, atol=1e-5)
    assert bool(sent) == (not room)


def test_trees_score_alike_on_one_thread_and_on_several(monkeypatch):
    x = np.random.default_rng(0).normal(size=(500, 4)).astype(np.float32)
    trees = forest.bagged(x, x[:, :2], 0, 10)
    whole = trees(x)
    monkeypatch.setattr(forest, "_NODES_AT_ONCE", 700)
    monkeypatch.setattr("kithgraph_gcn.threads.cores", lambda: 3)
    np.testing.assert_array_equal(trees(x), whole)
    assert trees(x[:0]).shape == (0, 2)


def test_no_one_in_training_reads_their_own_value():
    _, labels = inputs_of(*teams(200)[:2])
    person, everyone = np.flatnonzero(labels.examples.split.visible_to(0))[:1], np.arange(200)
    changed = with_truth(labels, person, 1e6)
    np.testing.assert_allclose(changed.known_value_means(0, person), labels.known_value_means(0, person), atol=1e-5)
    assert np.abs(changed.known_value_means(0, everyone) - labels.known_value_means(0, everyone)).max() > 0.1


def test_the_blend_weighs_by_error_drops_the_useless_and_never_sees_the_fold_that_it_scores():
    _, labels = inputs_of(*teams(1500, ties_each=1)[:2])
    examples, noise = labels.examples, np.random.default_rng(0).normal(size=(3, 1500, 1)).astype(np.float32)
    outputs = [examples.values + size * each for size, each in zip((0.3, 0.6, 5), noise, strict=True)]
    rows = np.flatnonzero(examples.split.train)
    parts = [each[rows] for each in outputs]
    blend = Blend.fit(parts, examples, rows)
    assert blend.weights.mean(axis=0) == pytest.approx([0.8, 0.2, 0], abs=0.03), "as the inverses of their variances"
    assert not blend.weights[:, 2].any()
    ours, best = ((each - examples.values[rows]).std() for each in (blend(parts, examples, rows), parts[0]))
    assert ours < 0.93 * best
    parts[0][examples.split.fold[rows] == 2] += 1
    moved = Blend.fit(parts, examples, rows).weights
    assert moved[2] == pytest.approx(blend.weights[2])
    assert moved[0, 0] < 0.7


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
@pytest.mark.slow
def test_every_form_of_the_operator_learns(settings):
    """The value is the sum of what the neighbours hold, so only a network that reads the ties can learn it."""
    people, ties, _ = teams(300, ties_each=2)
    reader, read = ("target", "source") if settings["direction"] == "in" else ("source", "target")
    people["y"] = people.skill[ties[read]].groupby(ties[reader].to_numpy()).sum()
    model = quick(people, ties, "y", features=["skill"], **{"epochs": 60} | settings)
    assert headline(model) > 0.3 > 0.05 > headline(model, "trees")


@pytest.mark.slow
def test_past_the_memory_budget_it_trains_in_batches_from_files(home):
    frames, settings = teams(600)[:2], {"epochs": 60, "hidden": 16, "blend": False}
    whole, capped = (prepared(frames, "team", model=settings | more, features=[]) for more in ({}, {"memory_gb": 1e-4}))
    assert (whole.budget.batched, capped.budget.batched, capped.budget.space.mapped) == (False, True, True)
    assert headline(fitted(capped).model) == pytest.approx(headline(fitted(whole).model), abs=0.01)
    assert list((home / "scratch").iterdir()) == []


def test_a_batch_from_the_kept_product_is_the_batch_that_is_gathered_anew():
    loader, rows = Loader(*inputs_of(*teams(60)[:2]), replace(AUTO[0], gathers_first=True)), np.array([3, 17, 40])
    kept = replace(loader, for_many_batches=True)
    np.testing.assert_array_equal(kept.batch(0, rows).x, loader.batch(0, rows).x)
    assert (kept._kept is None, loader._kept is None) == (False, True)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_agrees_with_the_cpu():
    people, ties, _ = teams()
    cpu, gpu = (quick(people, ties, device=device).predict(people, ties) for device in ("cpu", "cuda"))
    np.testing.assert_allclose(gpu.salary_predicted, cpu.salary_predicted, rtol=0.02)


def test_every_recipe_has_weights_for_each_direction_when_both_are_asked_for():
    config = {"direction": "both"}
    inputs = inputs_of(*teams(60)[:2], model=config)
    assert [len(Loader(*inputs, recipe).operators) for recipe in recipes_for(ModelConfig(**config))] == [2] * len(AUTO)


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
        sent = pickle.dumps((GCNEstimator(recipe=PAPER), *inputs_of(*teams(60)[:2])))
    monkeypatch.setattr(device, "_cuda_works", lambda: False)
    estimator, *inputs = pickle.loads(sent)
    assert estimator.fit_member(*inputs, 0, 0).curve
