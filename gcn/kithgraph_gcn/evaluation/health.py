"""Measuring a `Health`: how much of each input a graph has, and how well the model does on its known values."""

from collections.abc import Iterator, Mapping

from kithgraph_core.diagnostics import SMALLEST_BIN
from kithgraph_core.health import Health, Input, InputKind
from kithgraph_gcn.arrays import Floats
from kithgraph_gcn.data.examples import Examples
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.evaluation.scorers import scorer_of

Gains = Mapping[tuple[InputKind, str], float]


def health(tensors: GraphTensors, examples: Examples, target: str, outputs: Floats, gains: Gains) -> Health:
    """Counts the graph's inputs, and measures the fit on its known values. `outputs` has a row for everyone."""
    rows, known = examples.split.calibration_rows, int(examples.split.train.sum())
    values = Input(kind="known", name=target, count=known, strays=examples.strays, gain=gains.get(("known", target), 0))
    task = examples.task
    fit = (
        scorer_of(task).goodness(task.encode(examples.truth[rows]), outputs[rows])
        if len(rows) >= SMALLEST_BIN
        else None
    )
    return Health(people=tensors.people, inputs=(values, *counted_inputs(tensors, gains)), fit=fit)


def counted_inputs(tensors: GraphTensors, gains: Gains) -> Iterator[Input]:
    for each in tensors.preprocessor.features:
        column, gain = tensors.columns[each.name], gains.get(("property", each.name), 0)
        yield Input(kind="property", name=each.name, count=each.usable(column), strays=column.strays, gain=gain)
    for kind, ties in zip(tensors.adjacency.types, tensors.adjacency.undirected, strict=True):
        yield Input(
            kind="relationship", name=kind.name, count=ties.nnz // 2, gain=gains.get(("relationship", kind.name), 0)
        )
