"""How well a person's properties suit another end: one who is like them, or whose other ties are to people like them.

It finds candidates where no path leads, as for someone with no tie at all.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from kithgraph_gcn.arrays import Floats, Rows, chunks
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.graph.adjacency import inverse_power
from kithgraph_gcn.graph.kernel import times
from kithgraph_gcn.problems.links.sparse import ones

_PAIRS = 20_000  # more would not move a column's three coefficients
_RIDGE = 5  # pairs' worth of pull towards no likeness
_LEAST_LEFT, _LEAST_VARIANCE = 0.1, 0.02  # of a column's variance; and in all, so that a rare flag does not rule
_SEARCHED = 20_000  # ends, the best connected, with whom a person is compared
_AT_ONCE = 5_000_000  # people times ends
_NO_TIES = 0.05  # ties' worth, for an end that has none yet


@dataclass(frozen=True)
class Likeness:
    """For each column of X, a regression of a person's value on the end's own and on the mean of its people's."""

    centre: Floats
    variance: Floats
    slopes: Floats
    left: Floats
    """The variance that the regression leaves."""

    @classmethod
    def fit(cls, tensors: GraphTensors, wanted: csr_array, hidden: csr_array) -> Self:
        """On the `hidden` ties, which `wanted` lacks."""
        people = tensors.x[: tensors.people, : tensors.property_width]
        centre, variance = people.mean(axis=0), people.var(axis=0) + np.float32(_LEAST_VARIANCE)
        rows, ends = (each[:: 1 + hidden.nnz // _PAIRS] for each in hidden.nonzero())
        x, y = np.stack([each[ends] for each in _of_ends(tensors, wanted, centre)], -1), people[rows] - centre
        gram = np.einsum("nci,ncj->cij", x, x) + _RIDGE * variance[:, None, None] * np.eye(2)
        slopes = np.linalg.solve(gram, np.einsum("nci,nc->ci", x, y)[..., None])[..., 0].astype(np.float32)
        left = ((y - (x * slopes).sum(axis=-1)) ** 2).sum(axis=0) / max(1, len(y)) + _LEAST_VARIANCE
        return cls(centre, variance, slopes, np.clip(left, _LEAST_LEFT * variance, variance).astype(np.float32))

    def expected(self, tensors: GraphTensors, wanted: csr_array) -> Floats:
        """[nodes, columns]: what someone who is tied to each would have."""
        own, theirs = _of_ends(tensors, wanted, self.centre)
        return np.asarray(self.centre + own * self.slopes[:, 0] + theirs * self.slopes[:, 1])

    def features(self, tensors: GraphTensors, expected: Floats, rows: Rows, ends: Rows) -> Floats:
        """[rows, ends, three for each property]: the log-likelihood ratio, the distance, and the first difference."""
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
        """For each of `rows`, the `count` likeliest of `ends`, by likeness and by how many `ties` each has."""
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
    """Each node's own properties and the mean of its people's, centred. What it lacks is 0."""
    own = (tensors.x[:, : len(centre)] - centre) * tensors.x[:, -1:]
    arriving = ones(wanted).T.tocsr()
    return own, times(arriving, own) * inverse_power(np.diff(arriving.indptr).astype(np.float32), 1)[:, None]
