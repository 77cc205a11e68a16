"""Permutation importance for values: how far the blend's held-out error grows when an input is shuffled or removed."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import starmap

import numpy as np
from scipy.sparse import csr_array

from kithgraph_core.diagnostics import SMALLEST_BIN, Importance
from kithgraph_gcn.arrays import Floats, Rows
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.evaluation.health import Gains
from kithgraph_gcn.evaluation.importance import InputName, gains_of, ranked
from kithgraph_gcn.problems.values.estimators.base import Predictor

_PEOPLE, _MOST_PROPERTIES = 300, 30  # each fold and each property costs a pass over the graph


def importance(
    model: Predictor, tensors: GraphTensors, labels: VisibleLabels, outputs: Floats, target: str
) -> tuple[tuple[Importance, ...], Gains]:
    """Gives the inputs ranked by permutation importance, and each input's gain for the health check.

    The gains also count the cost of having no ties or known values, which no shuffle shows. `outputs` is everyone's.
    """
    labels.release()
    labels = replace(labels, for_few=True)  # Or everyone's neighbour sums would be kept with each shuffled X.
    task, split, truth = labels.examples.task, labels.examples.split, labels.examples.truth
    fold = split.fold[split.held_out_rows]
    rows = split.sample(split.held_out_rows[fold <= np.sort(fold)[:_PEOPLE][-1]], 5 * _PEOPLE)

    def error(found: Floats) -> float:
        return float(task.squared_errors(truth[rows], found).mean()) + 1e-6

    def loss(changed: GraphTensors, seen: VisibleLabels = labels) -> float:
        return error(model.predict(changed, seen.over(changed), rows))

    whole = error(outputs[rows])
    shuffles = _shuffles(tensors, rows, outputs[rows]) if len(rows) >= SMALLEST_BIN else ()
    # Not a comprehension, whose variable would hold one copy of X while the next is made.
    found = ranked(whole, starmap(lambda name, shuffled: (name, loss(shuffled)), shuffles))
    gains = gains_of(found)
    if types := tensors.adjacency.types:
        none = csr_array((len(tensors.x),) * 2, dtype=np.float32)
        share = (loss(tensors.with_ties(dict.fromkeys(range(len(types)), none))) / whole - 1) / len(types)
        for each in types:
            gains["relationship", each.name] = max(share, gains.get(("relationship", each.name), 0))
        gains["known", target] = loss(tensors, replace(labels, hidden=True)) / whole - 1
    return found, gains


def _shuffles(tensors: GraphTensors, rows: Rows, outputs: Floats) -> Iterator[tuple[InputName, GraphTensors]]:
    order, names = np.random.default_rng(0).permutation(tensors.people), list(tensors.spans)
    if len(names) > _MOST_PROPERTIES:
        centred = outputs - outputs.mean(axis=0)
        related = [np.abs(tensors.x[rows, span].T @ centred).max(initial=0) for span in tensors.spans.values()]
        names = [names[place] for place in np.argsort(related)[-_MOST_PROPERTIES:]]
    for name in names:
        yield ("property", name), tensors.with_permuted(name, order)
    tensors.release()
    moved = np.concatenate([order, np.arange(tensors.people, len(tensors.x))]).astype(np.int32)
    for position, each in enumerate(tensors.adjacency.types):
        ties = tensors.adjacency.stored[position].tocoo()
        # Ties between context nodes have no person to shuffle, so their far ends are permuted instead.
        far = np.random.default_rng(0).permutation(ties.col) if each.onward else moved[ties.col]
        matrix = csr_array((ties.data, (moved[ties.row], far)), shape=ties.shape)
        yield ("relationship", each.name), tensors.with_ties({position: matrix})
