"""Measuring a `Health`: how much of each input a graph has, and how well the model does on its known values."""

from collections.abc import Mapping

from kithgraph_core.diagnostics import SMALLEST_BIN
from kithgraph_core.health import Health, Input, InputKind
from kithgraph_gcn.arrays import Floats
from kithgraph_gcn.data.examples import Examples
from kithgraph_gcn.data.tensors import GraphTensors

Gains = Mapping[tuple[InputKind, str], float]


def health(tensors: GraphTensors, examples: Examples, target: str, outputs: Floats, gains: Gains) -> Health:
    """`outputs` has a row for everyone."""
    columns, adjacency, rows = tensors.columns, tensors.adjacency, examples.split.calibration_rows

    def counted(kind: InputKind, name: str, count: int, strays: int = 0) -> Input:
        return Input(kind=kind, name=name, count=count, strays=strays, gain=gains.get((kind, name), 0))

    inputs = [counted("known", target, int(examples.split.train.sum()), examples.strays)]
    for each in tensors.preprocessor.features:
        inputs.append(counted("property", each.name, each.usable(columns[each.name]), columns[each.name].strays))
    for kind, ties in zip(adjacency.types, adjacency.undirected, strict=True):
        inputs.append(counted("relationship", kind.name, ties.nnz // 2))
    fit = examples.task.goodness(examples.values[rows], outputs[rows]) if len(rows) >= SMALLEST_BIN else None
    return Health(people=tensors.people, inputs=tuple(inputs), fit=fit)
