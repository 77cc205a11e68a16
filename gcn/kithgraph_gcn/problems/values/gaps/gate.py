"""The gate: a classifier that tells from a person's support which kind of gap they are."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kithgraph_gcn.arrays import Doubles, Floats, Rows
from kithgraph_gcn.forest import Forest, bagged

_LEAST_PRIOR = 0.02  # share of each kind, so that the first newcomer after training is still recognised as one
_ROUNDS = 50  # of expectation-maximisation (EM), which converges long before
_PEOPLE = 2000  # sampled from each kind, which is enough since support has few columns


@dataclass(frozen=True)
class Gate:
    forest: Forest
    odds: Doubles
    """For each kind, its share of the real gaps over its share of the forest's examples."""

    @classmethod
    def fit(cls, examples: list[Floats], gaps: Floats) -> Self:
        """Fits a forest on `examples`: the support of known people as each kind of gap, the first left unchanged.

        EM then estimates each kind's share of the real `gaps` (the prior shift of Saerens, Latinne and Decaestecker).
        """
        examples = [each[:: 1 + len(each) // _PEOPLE] for each in examples]
        kinds = np.repeat(np.eye(len(examples), dtype=np.float32), list(map(len, examples)), axis=0)
        forest, sampled = bagged(np.vstack(examples), kinds, 0, count=30, leaf=5, share=1), kinds.mean(axis=0)
        likelihoods, shares = forest(gaps) / sampled, np.full(len(examples), 1 / len(examples))
        for _ in range(_ROUNDS):
            posterior = likelihoods * shares
            counts = (posterior / posterior.sum(axis=1, keepdims=True)).sum(axis=0)
            counts[0] += 1  # A pseudo-count: with no gaps yet, the next is assumed to be like the known people.
            shares = np.maximum(counts / counts.sum(), _LEAST_PRIOR)
        return cls(forest, shares / sampled)

    def __call__(self, support: Floats) -> Rows:
        return np.asarray((self.forest(support) * self.odds).argmax(axis=1))
