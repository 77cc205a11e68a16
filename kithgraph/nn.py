"""The graph convolution and its operators, on plain tensors.

A graph is a square matrix (a dense or sparse tensor, an array or a SciPy matrix) in which A[i, j] is the weight
of the tie from i to j, or an `edge_index`: integers of shape [2, ties], sources above targets. A tie to oneself
is dropped, since λ alone sets the diagonal, and a repeated tie counts once.

    blocks = nn.operator(edge_index, aggregation="mean", self_weight=1.0)
    h = nn.GraphConv(16, 8)(x, blocks).relu()
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, get_args

import numpy as np
import torch
from scipy.sparse import coo_array, csr_array, issparse
from torch import Tensor

from kithgraph_core.config import Aggregation, Direction, ModelConfig
from kithgraph_core.errors import ConfigError, DataError
from kithgraph_gcn.graph import adjacency as matrices
from kithgraph_gcn.graph.adjacency import Degree
from kithgraph_gcn.graph.autograd import SparseTensor, on_device
from kithgraph_gcn.graph.operator import Block, Operator, SelfWeight
from kithgraph_gcn.nn import gcn
from kithgraph_gcn.nn.conv import Convolution
from kithgraph_gcn.nn.weights import Dropout, no_dropout

__all__ = [
    "GCN",
    "Block",
    "GraphConv",
    "adjacency",
    "degrees",
    "dirichlet_energy",
    "laplacian",
    "operator",
    "propagate",
]


def adjacency(graph: Any, weight: Any = None, size: int | None = None) -> csr_array:
    """A, from any form of graph. `weight` and `size` go with an `edge_index`; every function here takes the result."""
    if isinstance(graph, Tensor) and graph.layout != torch.strided:
        cells = graph.detach().cpu().to_sparse(layout=torch.sparse_coo).coalesce()
        graph = coo_array((cells.values().numpy(), tuple(cells.indices().numpy())), shape=cells.shape)
    if not issparse(graph):
        graph = _array(graph)
        if graph.ndim == 2 and len(graph) == 2 and graph.dtype.kind in "iu":
            return _from_edge_index(graph, weight, size)
    if graph.ndim != 2 or graph.shape[0] != graph.shape[1]:
        raise DataError(f"A graph is a square matrix, or integers of shape [2, ties], not {list(graph.shape)}.")
    if weight is not None or size not in (None, graph.shape[0]):
        raise DataError(f"A matrix brings its own weights and size ({graph.shape[0]}), so it cannot take others.")
    cells = coo_array(graph, dtype=np.float32)
    return matrices.adjacency(cells.row, cells.col, cells.shape[0], cells.data)


def operator(
    graph: Any,
    *,
    aggregation: Aggregation = "symmetric",
    self_weight: SelfWeight = 1.0,
    direction: Direction = "undirected",
    degree: Degree | None = None,
    size: int | None = None,
    device: torch.device | str = "cpu",
) -> list[Block]:
    """Â as blocks for a layer: two for `direction="both"` (out, then in), else one.

    With Ã = A + λI and D̃ = D + λI, `sum` is Ã, `mean` is D̃⁻¹Ã and `symmetric` is D̃^-½ Ã D̃^-½.
    With `out`, i reads those it points to; with `in`, those who point to it, as in PyTorch Geometric.
    `degree` takes D from the stored ties' row sums (`out`), column sums (`in`) or both added. By default each
    end counts its own side: the reader whom it reads, and the other its readers.
    """
    ModelConfig.checked({"aggregation": aggregation, "self_weight": self_weight, "direction": direction}, "operator")
    matrix = adjacency(graph, size=size)
    views, undirected = matrices.oriented(matrix, direction), direction == "undirected"
    fixed = None if degree is None else degrees(views[0] if undirected else matrix, degree).numpy()
    blocks = [Operator.of(it, aggregation, self_weight, undirected=undirected, degree=fixed).whole() for it in views]
    return list(on_device(blocks, device))


def propagate(graph: Any, x: Tensor, **options: Any) -> Tensor:
    """ÂX, with the `options` of `operator`. With `direction="both"`, the two results stand side by side."""
    signal = _signal(x)
    blocks = operator(graph, size=len(signal), device=signal.device, **options)
    result = torch.cat([block(signal) for block in blocks], dim=1)
    return result.squeeze(1) if np.ndim(x) == 1 else result


def degrees(graph: Any, degree: Degree = "out") -> Tensor:
    """The diagonal of D: row sums (`out`), column sums (`in`), or the two added (`both`)."""
    if degree not in get_args(Degree):
        raise ConfigError(f"A degree is 'in', 'out' or 'both', not {degree!r}.")
    return torch.from_numpy(matrices.degrees(adjacency(graph), degree))


def laplacian(graph: Any, *, normalised: bool = False) -> csr_array:
    """L = D − A of the undirected graph, or D^-½ L D^-½."""
    return matrices.laplacian(matrices.oriented(adjacency(graph), "undirected")[0], normalise=normalised)


def dirichlet_energy(graph: Any, x: Tensor, *, normalised: bool = False) -> Tensor:
    """tr(XᵀLX), which is the sum over ties of A[i, j] ‖xᵢ − xⱼ‖². It falls to 0 as layers over-smooth."""
    signal = _signal(x)
    matrix = laplacian(adjacency(graph, size=len(signal)), normalised=normalised)
    return (signal * (SparseTensor(matrix, signal.device, symmetric=True) @ signal)).sum()


class GraphConv(torch.nn.Module):
    """H' = Σᵣ Âᵣ H Wᵣ + b, over one block Âᵣ for each relation. The activation is the caller's.

    `own=True` adds H W₀, a path for a person's own features. With `learn_self_weight`, λ in Ã = A + λI is
    a parameter that starts at 1 and stays positive.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        relations: int = 1,
        *,
        own: bool = False,
        bias: bool = True,
        learn_self_weight: bool = False,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__()
        self.own = own
        self.weight = torch.nn.Parameter(torch.empty(relations + own, inputs, outputs))
        self.bias = torch.nn.Parameter(torch.zeros(outputs)) if bias else None
        self.log_self_weight = torch.nn.Parameter(torch.zeros(())) if learn_self_weight else None
        torch.nn.init.xavier_uniform_(self.weight.view(-1, outputs), generator=generator)

    @property
    def self_weight(self) -> Tensor | None:
        return None if self.log_self_weight is None else self.log_self_weight.exp()

    def forward(self, h: Tensor, blocks: Sequence[Block] | None) -> Tensor:
        return torch.as_tensor(Convolution(self.weight, self.bias, self.log_self_weight, self.own)(h, blocks))


class GCN(torch.nn.Module):
    """`layers` graph convolutions with ReLU between them, and dropout before the last. It gives logits or numbers.

    With `residual`, each layer between the first and the last adds its input to its output.
    """

    def __init__(
        self,
        inputs: int,
        hidden: int,
        outputs: int,
        *,
        layers: int = 2,
        relations: int = 1,
        residual: bool = False,
        dropout: float = 0.0,
        learn_self_weight: bool = False,
    ) -> None:
        super().__init__()
        ModelConfig.checked({"layers": layers, "hidden": hidden, "residual": residual, "dropout": dropout}, "GCN")
        widths = pairwise([inputs, *[hidden] * (layers - 1), outputs])
        self.layers = [GraphConv(*pair, relations, learn_self_weight=learn_self_weight) for pair in widths]
        self.network = torch.nn.ModuleDict({"convolutions": torch.nn.ModuleList(self.layers)})
        self.dropout, self.residual = torch.nn.Dropout(dropout), residual

    def forward(self, x: Tensor, blocks: list[Block]) -> Tensor:
        dropouts: list[Dropout] = [*[no_dropout] * (len(self.layers) - 2), self.dropout]
        network = (gcn.ResidualGCN if self.residual else gcn.GCNStack)(self.layers, dropouts)
        return torch.as_tensor(network(x, [blocks] * len(self.layers)))


def _array(values: Any) -> np.ndarray:
    return np.asarray(values.detach().cpu() if isinstance(values, Tensor) else values)


def _signal(x: Any) -> Tensor:
    signal = torch.as_tensor(x)
    return (signal if signal.is_floating_point() else signal.float()).reshape(len(signal), -1)


def _from_edge_index(ends: np.ndarray, weight: Any, size: int | None) -> csr_array:
    size = int(ends.max(initial=-1)) + 1 if size is None else size
    if ends.size and not 0 <= ends.min() <= ends.max() < size:
        raise DataError(f"An edge_index counts nodes from 0 to {size - 1}, but holds {ends.min()} to {ends.max()}.")
    weights = None if weight is None else _array(weight).astype(np.float32)
    if weights is not None and weights.shape != ends.shape[1:]:
        raise DataError(f"There are {ends.shape[1]} ties, but weights of shape {list(weights.shape)}.")
    return matrices.adjacency(ends[0], ends[1].astype(np.int64), size, weights)
