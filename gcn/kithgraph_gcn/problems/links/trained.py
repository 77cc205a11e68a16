"""Evaluating a model of missing ties against two baselines: going by neighbours, and going by degree."""

from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kithgraph_core.diagnostics import Curve, Diagnostics, Importance
from kithgraph_core.evaluation import Evaluation, ForGaps, Score, predictor_names
from kithgraph_core.predictions import Predictions
from kithgraph_gcn.arrays import Doubles
from kithgraph_gcn.evaluation.bins import binned, coverage
from kithgraph_gcn.evaluation.held_out import HeldOut
from kithgraph_gcn.evaluation.importance import InputName, gains_of, ranked, shuffled_by_input
from kithgraph_gcn.evaluation.verdict import Wording
from kithgraph_gcn.problems.base import Comparison, Fitted, Scoring, Trained
from kithgraph_gcn.problems.links.fitted import FittedLinks, Test, joined, pooled
from kithgraph_gcn.problems.links.holdout import Holdout
from kithgraph_gcn.problems.links.ranker import NAME
from kithgraph_gcn.problems.links.task import SUGGESTIONS

if TYPE_CHECKING:
    from kithgraph_gcn.problems.links.problem import LinkProblem

_PEOPLE = 1000  # people on whom permutation importance is measured: more would not change the order of the inputs


@dataclass(frozen=True)
class TrainedLinks(Trained):
    problem: "LinkProblem"
    fitted: FittedLinks
    holdout: Holdout
    curve: Curve
    tests: list[Test]

    def evaluate(self) -> Evaluation:
        """Scores the model on ties that it never learnt from, and that were hidden from the graph that it read."""
        task, tests, (suggested, outcome) = self.fitted.task, self.tests, pooled(self.tests)
        outcomes = {
            "model": outcome,
            "neighbours": joined(it.outcome(it.finder.by_rule(it.hidden.rows, SUGGESTIONS)) for it in tests),
            "constant": joined(it.outcome(it.finder.by_degree(it.hidden.rows, SUGGESTIONS)) for it in tests),
        }
        rows = np.concatenate([each.hidden.rows for each in tests])[outcome.hidden > 0]
        held = HeldOut(
            people=rows,
            degree=np.diff(self.tensors.adjacency.together.indptr)[rows],
            errors=task.errors(suggested, outcome),
            scores={who: Score(metrics=task.metrics(each)) for who, each in outcomes.items()},
            losses={who: 1 - task.found(each) for who, each in outcomes.items()},
            headline=task.headline,
        )
        importance = _importance(self.fitted, tests[0])
        calibration = binned(suggested.probabilities[:, 0], 1.0 * outcome.right[:, 0], held.errors.covered, 10)
        return self.summary(
            held,
            _wording(task.name),
            self.fitted.health(self.holdout, tests, gains_of(importance)),
            Diagnostics(by_prediction=calibration, importance=importance, curve=self.curve),
            for_gaps=self._for_gaps(held) if self.holdout.single else None,
            blend={NAME: 1.0},
        )

    def predictions(self, evaluation: Evaluation, earlier: bytes | None) -> Predictions:
        return self.fitted.predictions(self.holdout, evaluation.reference(self.problem.selection.target))

    def comparison(self) -> Comparison:
        return partial(_paired_losses, _misses(self.fitted, self.tests))

    def _for_gaps(self, held: HeldOut) -> ForGaps:
        """Gives the held-out scores as the gaps' own, since the held-out people were made to resemble the gaps."""
        return ForGaps(
            people=len(self.holdout.gaps),
            metrics=held.scores["model"].metrics,
            log_error=None,
            coverage=coverage(held.errors.covered),
            kinds={},
            unfamiliar=int(self.fitted.unfamiliar(self.holdout, self.holdout.gaps).sum()),
            rare_classes=0,
        )


def _wording(task: str) -> Wording:
    names, figures = predictor_names(task), "{metric} {ours} against {theirs}"
    useless = (
        f"Do not rely on the model. It is not clearly better than always suggesting {names['constant']}: {figures}."
    )
    better = f"clearly better than going by {names['neighbours']}: {figures}."
    return Wording(useless, useless, "neighbours", f"The model is {better}", f"The model is not {better}")


def _paired_losses(new: pd.Series, current: Fitted, scoring: Scoring) -> tuple[Doubles, Doubles]:
    assert isinstance(current, FittedLinks)
    earlier = _misses(current, current.tests(current.restore(scoring)))
    ours, theirs = pd.concat([new, earlier], axis=1).dropna().to_numpy().T
    return ours, theirs


def _misses(model: FittedLinks, tests: list[Test]) -> pd.Series:
    """Gives the share of hidden ties that the model missed, indexed by fold and person."""
    parts = ((each.hidden.rows, each.outcome()) for each in tests)
    series = {at: pd.Series(1 - model.task.found(it), rows[it.hidden > 0]) for at, (rows, it) in enumerate(parts)}
    return pd.concat(series) if series else pd.Series([], dtype=float)


def _importance(model: FittedLinks, test: Test) -> tuple[Importance, ...]:
    """Measures permutation importance, by shuffling each input's features among all person-candidate pairs."""
    finder, right, types = test.finder, test.outcome().right[:_PEOPLE], test.finder.tensors.adjacency.types
    pairs = finder(test.hidden.rows[:_PEOPLE], test.ranked.ends[:_PEOPLE])
    owners: list[InputName | None] = [
        ("relationship", types[it].name) if isinstance(it, int) else None if it is None else ("property", it)
        for it in finder.inputs_of_features
    ]
    shuffled = (pairs._replace(features=x) for _, x in shuffled_by_input(pairs.features, owners))
    parts = model.ranker.probabilities(model.task, finder.gathered, chain([pairs], shuffled))
    whole, *losses = (float(((each.probabilities - right) ** 2).mean()) + 1e-9 for each in parts)
    return ranked(whole, zip(dict.fromkeys(filter(None, owners)), losses, strict=True))
