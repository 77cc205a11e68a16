"""`kithgraph.nn` against a worked example, a dense twin and PyTorch Geometric."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from torch.testing import assert_close

from benchmarks import pyg
from kithgraph import KithError, nn

A = torch.tensor([[0.0, 1, 0, 0], [0, 0, 1, 1], [0, 1, 0, 0], [1, 0, 1, 0]])
X = torch.tensor([[float(i), -i] for i in range(4)])
FORMS = {"dense": A, "array": A.numpy(), "sparse": A.to_sparse(), "scipy": csr_array(A), "edge_index": A.nonzero().T}
CLOSE = {"atol": 1e-4, "rtol": 1e-4}
aggregations = st.sampled_from(["sum", "mean", "symmetric"])
directions = st.sampled_from(["undirected", "in", "out", "both"])


@st.composite
def graphs(draw):
    """A weighted adjacency matrix, often with isolated nodes, and features."""
    size, density = draw(st.integers(1, 9)), draw(st.sampled_from([0, 0.15, 0.4, 1]))
    torch.manual_seed(draw(st.integers(0, 999)))
    matrix = (torch.rand(size, size) < density) * (torch.rand(size, size) + 0.5)
    return matrix.fill_diagonal_(0), torch.randn(size, draw(st.integers(1, 6)), requires_grad=True)


def dense_operators(a, aggregation, self_weight, direction, degree=None):
    views = {"undirected": [torch.maximum(a, a.T)], "out": [a], "in": [a.T], "both": [a, a.T]}[direction]
    counted = views[0] if direction == "undirected" else a
    fixed = {"out": counted.sum(1), "in": counted.sum(0), "both": counted.sum(0) + counted.sum(1)}.get(degree)
    for view in views:
        rows, columns = ((view.sum(axis) if fixed is None else fixed) + self_weight for axis in (1, 0))
        tilde = view + self_weight * torch.eye(len(a))
        scale = {"sum": torch.ones(()), "mean": rows[:, None], "symmetric": (rows[:, None] * columns).sqrt()}
        yield torch.where(scale[aggregation] > 0, tilde / scale[aggregation], 0)


def assert_same_with_gradients(ours, theirs, our_inputs, their_inputs):
    assert_close(ours, theirs, **CLOSE)
    direction = torch.randn_like(ours)
    pairs = zip(*map(torch.autograd.grad, (ours, theirs), (our_inputs, their_inputs), [direction] * 2), strict=True)
    for one, other in pairs:
        assert_close(one.flatten(), other.flatten(), **CLOSE)


@pytest.mark.parametrize("form", FORMS)
def test_the_worked_example(form):
    def first(**options):
        return nn.propagate(FORMS[form], X, direction="out", **options)[:, 0].tolist()

    assert first(aggregation="sum", self_weight=0) == [1, 5, 1, 2]
    assert first(aggregation="sum", self_weight=1) == [1, 6, 3, 5]
    assert first(aggregation="mean", self_weight=0) == [1, 2.5, 1, 1]
    assert first(aggregation="mean", self_weight=0, degree="in") == [1, 2.5, 0.5, 2]
    blocks = nn.operator(FORMS[form], aggregation="mean", direction="out", degree="in")
    for weight, expected in (
        ([[1, -1], [-1, 1]], [[1, 0], [4, 0], [2, 0], [5, 0]]),
        ([[1], [-1]], [[1], [4], [2], [5]]),
    ):
        layer = nn.GraphConv(2, len(weight[0]), bias=False)
        layer.weight.data = torch.tensor([weight]).float()
        assert_close(layer(X, blocks).relu(), torch.tensor(expected).float())


@given(graphs(), aggregations, st.sampled_from([0, 0.5, 2, "learned"]), directions, st.integers(1, 6), st.data())
def test_a_layer_equals_its_dense_twin(graph, aggregation, self_weight, direction, outputs, data):
    a, x = graph
    degree, own = data.draw(st.sampled_from([None, "in", "out", "both"])), data.draw(st.booleans())
    blocks = nn.operator(a, aggregation=aggregation, self_weight=self_weight, direction=direction, degree=degree)
    layer = nn.GraphConv(x.shape[1], outputs, len(blocks), own=own, learn_self_weight=self_weight == "learned")
    for parameter in layer.parameters():
        torch.nn.init.normal_(parameter)
    lam = layer.self_weight if self_weight == "learned" else self_weight
    operators = [*dense_operators(a, aggregation, lam, direction, degree), *[torch.eye(len(a))] * own]
    twin = sum(operator @ x @ weight for operator, weight in zip(operators, layer.weight, strict=True)) + layer.bias
    inputs = [x, *layer.parameters()]
    assert_same_with_gradients(layer(x, blocks), twin, inputs, inputs)


@given(graphs(), st.sampled_from([1, 2]), st.booleans())
def test_a_layer_equals_pygs(graph, self_weight, undirected):
    a, x = graph
    a = torch.maximum(a, a.T) if undirected else a
    edge_index, weight = a.nonzero().T, a[a > 0]
    theirs, ours = pyg.GCNConv(x.shape[1], 3, improved=self_weight == 2), nn.GraphConv(x.shape[1], 3)
    ours.weight.data = theirs.lin.weight.data.T[None].clone()
    options = {"direction": "undirected"} if undirected else {"direction": "in", "degree": "in"}
    blocks = nn.operator(nn.adjacency(edge_index, weight, len(a)), self_weight=self_weight, **options)
    assert_same_with_gradients(ours(x, blocks), theirs(x, edge_index, weight), [x, ours.bias], [x, theirs.bias])
    gradients = (
        torch.autograd.grad(ours(x, blocks).square().sum(), ours.weight)[0][0],
        torch.autograd.grad(theirs(x, edge_index, weight).square().sum(), theirs.lin.weight)[0].T,
    )
    assert_close(*gradients, **CLOSE)


@given(graphs(), st.sampled_from(["sum", "mean"]))
def test_sum_and_mean_equal_pygs(graph, aggregation):
    a, x = graph
    ours = nn.propagate(a > 0, x, aggregation=aggregation, self_weight=0, direction="in")
    assert_same_with_gradients(ours, pyg.SimpleConv(aggregation)(x, a.nonzero().T), [x], [x])


@given(graphs(), aggregations, directions, st.integers(1, 4), st.booleans())
def test_relabelling_people_permutes_the_output(graph, aggregation, direction, layers, residual):
    a, x = graph
    order, options = torch.randperm(len(a)), {"aggregation": aggregation, "direction": direction}
    model = nn.GCN(x.shape[1], 5, 2, layers=layers, residual=residual, relations=1 + (direction == "both"))
    moved = model(x[order], nn.operator(a[order][:, order], **options))
    assert_close(moved, model(x, nn.operator(a, **options))[order], atol=1e-3, rtol=1e-3)


@given(graphs(), aggregations, st.integers(1, 4), st.booleans())
def test_k_layers_see_exactly_k_hops(graph, aggregation, layers, residual):
    a, _ = graph
    model = nn.GCN(1, 3, 1, layers=layers, residual=residual)
    for parameter in model.parameters():
        torch.nn.init.uniform_(parameter, 0.5, 1)  # so that no ReLU is shut
    blocks = nn.operator(a, aggregation=aggregation, direction="out")
    seen = torch.autograd.functional.jacobian(lambda x: model(x[:, None], blocks)[:, 0], torch.ones(len(a))) != 0
    assert seen.equal(torch.linalg.matrix_power((a > 0) + torch.eye(len(a)), layers) > 0)


def test_a_residual_layer_adds_its_input():
    model, blocks = nn.GCN(2, 3, 1, layers=3, residual=True), nn.operator(A)
    first, middle, last = model.layers
    h = first(X, blocks).relu()
    assert_close(model(X, blocks), last(h + middle(h, blocks).relu(), blocks))


@given(graphs())
def test_the_laplacian_and_the_energy(graph):
    a, x = graph
    a = torch.maximum(a, a.T)
    assert_close(torch.tensor(nn.laplacian(a).toarray()), a.sum(1).diag() - a)
    assert_close(nn.dirichlet_energy(a, x), (a * (x[:, None] - x).square().sum(2)).sum() / 2, **CLOSE)
    index, values = pyg.get_laplacian(a.nonzero().T, a[a > 0], "sym", num_nodes=len(a))
    theirs = torch.zeros_like(a).index_put(tuple(index), values) * (a.sum(1) > 0)
    assert_close(torch.tensor(nn.laplacian(a, normalised=True).toarray()), theirs)
    assert_close(nn.dirichlet_energy(a, x, normalised=True), (x.T @ theirs @ x).trace(), **CLOSE)


def test_averaging_drains_the_energy():
    x, energies = X, []
    for _ in range(6):
        energies.append(float(nn.dirichlet_energy(A, x)))
        x = nn.propagate(A, x, aggregation="mean")
    assert energies == sorted(energies, reverse=True)
    assert energies[-1] < energies[0] / 100


def test_degrees():
    assert [nn.degrees(A, side).tolist() for side in ("out", "in", "both")] == [
        [1, 2, 1, 2],
        [1, 2, 2, 1],
        [2, 4, 3, 3],
    ]


def test_a_million_people_need_no_dense_matrix():
    size = 1_000_000
    ring = np.stack([np.arange(size), (np.arange(size) + 1) % size])
    assert_close(nn.propagate(ring, torch.ones(size)), torch.ones(size))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: nn.operator(torch.ones(3, 4)), "square"),
        (lambda: nn.operator(-A), "not negative"),
        (lambda: nn.operator(A, aggregation="max"), "'max'"),
        (lambda: nn.operator(A, self_weight=-1), "self_weight"),
        (lambda: nn.propagate(A.nonzero().T, X[:3]), "from 0 to 2"),
    ],
)
def test_mistakes_are_named(call, cause):
    with pytest.raises(KithError, match=cause):
        call()
