"""Scoring candidates by their properties and those of the people tied to them, which works where no path leads."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from kithgraph_gcn.arrays import Floats, Rows, chunks
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.graph.adjacency import inverse_power
from kithgraph_gcn.graph.kernel import times
from kithgraph_gcn.problems.links.sparse import ones

_PAIRS = 20_000  # ties to fit on: more would not move a column's three coefficients
_RIDGE = 5  # the ridge penalty, worth this many pairs, which shrinks the slopes towards 0
# Floors, so that a rare flag does not dominate: on the residual's share of a column's variance, and on any variance.
_LEAST_LEFT, _LEAST_VARIANCE = 0.1, 0.02
_SEARCHED = 20_000  # a person is compared with only this many nodes, the best connected
_AT_ONCE = 5_000_000  # person-node scores that are held in memory at once
_NO_TIES = 0.05  # a pseudo-count of ties, so that a node with none can still be suggested


@dataclass(frozen=True)
class Likeness:
    """For each property column, a ridge regression of a person's value on the other end's and its neighbours' mean."""

    centre: Floats
    variance: Floats
    slopes: Floats
    left: Floats
    """The residual variance of each regression."""

    @classmethod
    def fit(cls, tensors: GraphTensors, wanted: csr_array, hidden: csr_array) -> Self:
        """Fits the regressions on the `hidden` ties. `wanted` holds the target's other ties, which stay visible."""
        people = tensors.x[: tensors.people, : tensors.property_width]
        centre, variance = people.mean(axis=0), people.var(axis=0) + np.float32(_LEAST_VARIANCE)
        rows, ends = (each[:: 1 + hidden.nnz // _PAIRS] for each in hidden.nonzero())
        x, y = np.stack([each[ends] for each in _of_ends(tensors, wanted, centre)], -1), people[rows] - centre
        gram = np.einsum("nci,ncj->cij", x, x) + _RIDGE * variance[:, None, None] * np.eye(2)
        slopes = np.linalg.solve(gram, np.einsum("nci,nc->ci", x, y)[..., None])[..., 0].astype(np.float32)
        left = ((y - (x * slopes).sum(axis=-1)) ** 2).sum(axis=0) / max(1, len(y)) + _LEAST_VARIANCE
        return cls(centre, variance, slopes, np.clip(left, _LEAST_LEFT * variance, variance).astype(np.float32))

    def expected(self, tensors: GraphTensors, wanted: csr_array) -> Floats:
        """Predicts, as [nodes, columns], the properties of a person who is tied to each node."""
        own, theirs = _of_ends(tensors, wanted, self.centre)
        return np.asarray(self.centre + own * self.slopes[:, 0] + theirs * self.slopes[:, 1])

    def features(self, tensors: GraphTensors, expected: Floats, rows: Rows, ends: Rows) -> Floats:
        """Gives [rows, ends, 3 × properties]: the log-likelihood ratio, distance and difference in the first column."""
        import torch

        width, spans = tensors.property_width, list(tensors.spans.values())
        x, of_span = torch.from_numpy(tensors.x), torch.zeros(width, len(spans))
        for place, span in enumerate(spans):
            of_span[span, place] = 1
        centre, variance, left = map(torch.from_numpy, (self.centre, self.variance, self.left))
        own, theirs = x[rows, None, :width], x[ends, :width]
        by_chance = (own - centre).square() @ (of_span / variance[:, None])
        ratio = by_chance - (torch.from_numpy(expected)[ends] - own).square_() @ (of_span / left[:, None])
        first = theirs.sub_(own)[..., [span.start for span in spans]]
        return torch.stack([ratio.asinh(), (theirs.square_() @ of_span).log1p(), first], -1).flatten(2).numpy()

    def nearest(
        self,
        tensors: GraphTensors,
        expected: Floats,
        ties: Floats,
        ends: Rows,
        rows: Rows,
        barred: csr_array,
        count: int,
    ) -> Rows:
        """Finds for each of `rows` the `count` likeliest `ends`, by likeness and by each end's number of `ties`."""
        import torch

        ends = np.sort(ends[np.argsort(-ties[ends], kind="stable")[:_SEARCHED]])
        weighted, barred = torch.from_numpy(expected[ends] / self.left), barred[:, ends]
        base = torch.from_numpy(np.log(ties[ends] + _NO_TIES) - (expected[ends] ** 2 / self.left).sum(axis=1) / 2)
        found = np.full((len(rows), count), -1)
        for part in chunks(len(rows), max(1, _AT_ONCE // len(ends))):
            scores = torch.addmm(base, torch.from_numpy(tensors.x[rows[part], : tensors.property_width]), weighted.T)
            scores[barred[part].nonzero()] = -torch.inf
            best = scores.topk(min(count, len(ends)))
            found[part, : len(ends)] = np.where(best.values.isfinite(), ends[best.indices], -1)
        return found


def _of_ends(tensors: GraphTensors, wanted: csr_array, centre: Floats) -> tuple[Floats, Floats]:
    """Gives each node's centred properties, and their mean over the people tied to it. Either is 0 if it has none."""
    own = (tensors.x[:, : len(centre)] - centre) * tensors.x[:, -1:]
    arriving = ones(wanted).T.tocsr()
    return own, times(arriving, own) * inverse_power(np.diff(arriving.indptr).astype(np.float32), 1)[:, None]
