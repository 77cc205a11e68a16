"""Earlier days as examples: each earlier value of the target, with the person as they were then."""

import numpy as np
import pandas as pd

from kithgraph_core.config import TargetConfig
from kithgraph_core.graph import GraphData
from kithgraph_core.history import UNDATED
from kithgraph_core.selection import Selection
from kithgraph_gcn.data.earlier import Earlier, Moments, rows_of
from kithgraph_gcn.data.examples import Examples, Past
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.data.tracks import Track

_MOST_ROWS = 20_000  # the latest, past which trees gain less than the seconds that they cost


def past_of(
    earlier: Earlier,
    graph: GraphData,
    selection: Selection,
    config: TargetConfig,
    examples: Examples,
    tensors: GraphTensors,
) -> Past | None:
    """Takes the rows before each person's present value. Those of validation and test people are never learnt from."""
    history, name, task, split = rows_of(graph, selection), selection.target, examples.task, examples.split
    now = earlier.now(graph, history, selection)
    is_example = (examples.concerned & ~split.validation & ~split.test)[history.person] & (history.day > UNDATED)
    rows = np.flatnonzero(is_example & (history.cells[name].codes >= 0) & (history.day < now.days[history.person]))
    hashes = pd.util.hash_array(now.hashes[history.person[rows]] + history.day[rows].astype(np.uint64))
    # Of monthly rows, a random share is taken, so that the examples still span some years.
    order = np.lexsort((hashes, -history.day[rows] // (3 * 365)))[:_MOST_ROWS]
    if not (known := task.read(history.values_at(name, rows[order]), name, config, task)) or known.values.empty:
        return None
    order = order[known.values.index]
    people, days, everyone = history.person[rows[order]], history.day[rows[order]], np.arange(len(order))

    features = [each for each in tensors.preprocessor.features if tensors.spans[each.name].stop <= tensors.own_width]
    columns = {
        it.name: Track.of(history, selection, it.name, it.kind, it.spelling).on(people, days)
        if it.name in history.cells and history.changes(it.name).any()
        else tensors.columns[it.name].taken(people)
        for it in features
        if it.name not in earlier.names
    }
    columns |= earlier.columns(history, selection, Moments(people, days, hashes[order], everyone >= 0), columns)
    x, truth = np.hstack([each.dense(columns[each.name]) for each in features]), task.truth(known.values)
    if task.categorical:
        values = task.encode(truth)
        kept = values.any(axis=1) | (not task.exclusive)  # A class that no one has any more teaches nothing.
        return Past(people[kept], x[kept], values[kept])
    offsets, last = examples.offsets(columns, everyone), np.asarray(columns[earlier.last_known].numbers)
    return Past(people, x, examples.encoded(truth, people, offsets) - examples.encoded(last, people, offsets))
