"""Simple baseline rules. Like the model, each predicts out-of-fold: without the values of a person's own fold."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from kithgraph_gcn.arrays import Floats, Rows
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.features.columns import Column
from kithgraph_gcn.graph.kernel import times

_TIE_BREAK = 1e-3  # pseudo-count of the constant guess, which decides for people with no known value to average
_TINY_GROUP = 5  # a group with this many known people counts half as much as a large group
_BANDS = 10  # quantile bins into which an amount or a date is cut


def of_neighbours(tensors: GraphTensors, labels: VisibleLabels, rows: Rows) -> Floats:
    """Predicts the mean of the neighbours' known values, which for a class is their vote."""
    return _averaged(labels, rows, lambda people, messages: times(tensors.adjacency.together[people], messages))


def of_best_input(columns: Iterable[Column], labels: VisibleLabels, rows: Rows) -> tuple[str, Floats] | None:
    """Predicts the group mean by one input, such as a level. Gives the best input's name and its predictions."""
    examples = labels.examples
    usable = [each for each in columns if each.is_grouping or each.kind in ("number", "date", "tags")]
    found = {each.name: _of_groups(_memberships(each), labels, rows) for each in usable}
    errors = {name: examples.task.squared_errors(examples.truth[rows], each).mean() for name, each in found.items()}
    return (best := min(errors, key=errors.__getitem__), found[best]) if found else None


def _memberships(column: Column) -> csr_array:
    """Gives a [people, groups] indicator matrix. Each item of a list is a group, and group 0 is for no value."""
    people, groups = np.arange(column.size), column.codes + 1
    if column.kind == "tags":
        people = np.append(people[~column.present], column.strings.index)
        groups = np.append(groups[~column.present], pd.factorize(column.strings)[0] + 1)
    elif not column.is_grouping:
        groups = np.asarray(np.ceil(pd.Series(column.numbers).rank(pct=True) * _BANDS).fillna(0), np.intp)
    return csr_array((np.ones(len(people), np.float32), (people, groups)))


def _of_groups(members: csr_array, labels: VisibleLabels, rows: Rows) -> Floats:
    """Predicts the mean of each person's groups' means, in which a tiny group counts for little."""

    def summed(people: Rows, messages: Floats) -> Floats:
        sums = members.T @ messages[: members.shape[0]]
        return np.asarray(members[people] @ (sums / (sums[:, -1:] + _TINY_GROUP)))

    return _averaged(labels, rows, summed)


def _averaged(labels: VisibleLabels, rows: Rows, summed: Callable[[Rows, Floats], Floats]) -> Floats:
    """Gives out-of-fold means. `summed` totals the visible values for some people, with their count as last column."""
    split, prior = labels.examples.split, labels.examples.task.prior
    averages = np.zeros((len(rows), len(prior)), np.float32)
    hidden = np.where(split.held[rows], split.fold[rows], -1)
    for fold in np.unique(hidden).tolist():
        sums = summed(rows[hidden == fold], labels.messages(split.visible_to(None if fold < 0 else fold)))
        averages[hidden == fold] = (sums[:, :-1] + _TIE_BREAK * prior) / (sums[:, -1:] + _TIE_BREAK)
    return averages
