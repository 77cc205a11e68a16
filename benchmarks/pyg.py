"""PyTorch Geometric, the peer in benchmarks and the oracle in tests."""

import warnings

import torch

# PyG 2.8.1 decorates a few functions with `torch.jit.script`, which torch 2.16 dropped.
if "script" not in vars(torch.jit):
    torch.jit.script = lambda function, *_, **__: function

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    from torch_geometric.nn import GCNConv, SimpleConv
    from torch_geometric.nn.conv.gcn_conv import gcn_norm
    from torch_geometric.utils import get_laplacian, to_torch_csr_tensor, to_undirected

__all__ = [
    "GCN",
    "GCNConv",
    "SimpleConv",
    "TunableGCN",
    "gcn_norm",
    "get_laplacian",
    "sparse_adjacency",
    "to_undirected",
]


class GCN(torch.nn.Module):
    """The two-layer model of PyG's introduction, on an adjacency that is normalised once."""

    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.first = GCNConv(inputs, hidden, normalize=False)
        self.second = GCNConv(hidden, outputs, normalize=False)

    def forward(self, x: torch.Tensor, adjacency: torch.Tensor) -> torch.Tensor:
        hidden = torch.nn.functional.dropout(self.first(x, adjacency).relu(), 0.5, self.training)
        return self.second(hidden, adjacency)


class TunableGCN(torch.nn.Module):
    """Luo, Shi and Wu's: each layer may add a linear map of its input, and be normalised. A linear head follows."""

    def __init__(self, inputs: int, outputs: int, hidden: int, layers: int, dropout: float, norm: bool, residual: bool):
        super().__init__()
        widths, self.dropout = [inputs, *[hidden] * (layers - 1)], dropout
        self.convolutions = torch.nn.ModuleList(GCNConv(width, hidden, normalize=False) for width in widths)
        self.skips = torch.nn.ModuleList(torch.nn.Linear(width, hidden) for width in widths) if residual else None
        self.norms = torch.nn.ModuleList(torch.nn.LayerNorm(hidden) if norm else torch.nn.Identity() for _ in widths)
        self.head = torch.nn.Linear(hidden, outputs)

    def forward(self, h: torch.Tensor, adjacency: torch.Tensor) -> torch.Tensor:
        for depth, (convolution, norm) in enumerate(zip(self.convolutions, self.norms, strict=True)):
            z = convolution(h, adjacency) + (self.skips[depth](h) if self.skips else 0)
            h = torch.nn.functional.dropout(norm(z).relu(), self.dropout, self.training)
        return self.head(h)


def sparse_adjacency(edge_index: torch.Tensor, size: int) -> torch.Tensor:
    """Â for PyG's fastest path on a CPU, a sparse CSR tensor."""
    edge_index, weight = gcn_norm(to_undirected(edge_index, num_nodes=size), num_nodes=size)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return to_torch_csr_tensor(edge_index, weight, size=(size, size))
