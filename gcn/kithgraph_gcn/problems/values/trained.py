"""Scoring a model beside its baselines, all on the same held-out people."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kithgraph_core.diagnostics import Curve
from kithgraph_core.disclosure.dominance import dominant
from kithgraph_core.evaluation import Evaluation, format_metric
from kithgraph_core.predictions import Predictions
from kithgraph_gcn.arrays import Doubles, Floats, Rows
from kithgraph_gcn.data.examples import people_of
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.data.staff import unit_properties
from kithgraph_gcn.evaluation.adjusted import Adjustment
from kithgraph_gcn.evaluation.audit import groups_of
from kithgraph_gcn.evaluation.bins import groups_by
from kithgraph_gcn.evaluation.by_input import by_input, with_few_values
from kithgraph_gcn.evaluation.health import health
from kithgraph_gcn.evaluation.held_out import DEGREE_BINS, HeldOut
from kithgraph_gcn.evaluation.scorers import scorer_of
from kithgraph_gcn.evaluation.verdict import Wording
from kithgraph_gcn.features.columns import Column
from kithgraph_gcn.problems.base import Comparison, Fitted, Scoring, Trained
from kithgraph_gcn.problems.values import rules
from kithgraph_gcn.problems.values.estimators.blend import Blend, calibration_sample
from kithgraph_gcn.problems.values.estimators.ensemble import Candidate, Ensemble
from kithgraph_gcn.problems.values.estimators.gcn import GCNEstimator
from kithgraph_gcn.problems.values.estimators.trees import Trees
from kithgraph_gcn.problems.values.fitted import FittedValues
from kithgraph_gcn.problems.values.gaps.scores import for_gaps
from kithgraph_gcn.problems.values.gaps.training import Weighted
from kithgraph_gcn.problems.values.importance import importance
from kithgraph_gcn.problems.values.outputs import Outputs

if TYPE_CHECKING:
    from kithgraph_gcn.problems.values.problem import ValueProblem

_CURVE_POINTS = 60  # as many as a small chart can show
_RULES = 6  # the most important inputs, each of which is tried as a simple baseline rule
_COMPARED = 50_000  # people, past which a paired test's margin is far below its tolerance
_AGAINST = "[ ({metric} {ours} against {theirs})]"
WORDING = Wording(
    no_better="Neither the graph nor people's properties helped: the model is no better than a constant guess"
    f"{_AGAINST}, so do not rely on it.",
    not_clearly_better="Neither the graph nor people's properties clearly helped: the model is not clearly better "
    f"than a constant guess{_AGAINST}, so do not rely on it.",
    rival="trees",
    beats_rival="The graph helped[: {metric} {ours} against {theirs} for trees without it].",
    matches_rival="The graph did not clearly help[: {metric} {ours} against {theirs} for trees without it].",
)
_WITHOUT_TIES = WORDING._replace(
    rival="constant",
    beats_rival=f"The graph could not help, as it has no ties; properties beat a constant guess{_AGAINST}.",
)


@dataclass(frozen=True)
class TrainedValues(Trained):
    problem: "ValueProblem"
    fitted: FittedValues
    labels: VisibleLabels
    scored: Outputs
    candidates: list[Candidate]
    trials: list[Weighted]

    @property
    def outputs(self) -> Floats:
        """Everyone's outputs, on the model's scale."""
        return self.scored.outputs

    @property
    def written(self) -> pd.DataFrame:
        """Everyone's predictions, as the columns that are written."""
        return self.scored.written

    def evaluate(self) -> Evaluation:
        """Scores the model on held-out people, and again without any whose values would dominate a stored figure."""
        problem, tensors, mixture = self.problem, self.tensors, self.fitted.mixture
        scorer, examples, name = scorer_of(mixture.task), problem.examples, problem.selection.target
        everyone, people = self.split.held_out_rows, people_of(problem.graph, problem.selection.features)
        inputs, gains = importance(mixture, tensors, self.labels, self.outputs, name)
        columns = sorted(tensors.columns.values(), key=lambda each: -gains.get(("property", each.name), 0))
        rivals, rule = _rivals(self, everyone, columns[:_RULES])
        found, tabled = health(tensors, examples, name, self.outputs, gains), with_few_values(columns, people)
        own = {name: column for name, column in tensors.columns.items() if name in problem.selection.features}
        degree, units = np.diff(tensors.adjacency.together.indptr), tuple(unit_properties(own, examples, name))
        adjustment = Adjustment.of(problem.inputs, examples, tensors, units) if problem.selection.audit else None

        def measured(without: Rows) -> Evaluation:
            kept = ~np.isin(everyone, without)
            rows = everyone[kept]
            truth, ours, written = examples.truth[rows], self.outputs[rows], self.written.iloc[rows]
            outputs = {"model": ours} | {who: each[kept] for who, each in rivals.items()}
            scores = {who: scorer.score(truth, it, written if who == "model" else None) for who, it in outputs.items()}
            losses = {who: mixture.task.squared_errors(truth, each) for who, each in outputs.items()}
            errors = scorer.errors(truth, ours, written)
            tables = by_input(tabled, people, rows, errors)
            more = {"by_input": tables, "importance": inputs, "curve": _curve(mixture.usual)}
            return self.summary(
                HeldOut(rows, degree[rows], errors, scores, losses, scorer.headline(scores["model"])),
                WORDING if degree.any() else _WITHOUT_TIES,
                found,
                scorer.diagnose(truth, ours, written, errors).model_copy(update=more),
                adjustment and adjustment.without(without),
                tuple(_notes(self)),
                rule=rule,
                for_gaps=for_gaps(mixture, self.trials, tensors, self.scored.routes, without),
                blend=_weights(mixture.usual),
                positive_class=scorer.positive_class(truth),
                units=units,
                dominant=len(without),
            )

        exact = measured(everyone[:0])
        if mixture.task.categorical or not len(outsized := _dominant(self, tabled, degree)):
            return exact
        # One extreme value can take any R² to 0, so the verdict comes from the scores without the dominant people.
        others = measured(outsized)
        error = exact.scores["model"].metrics.get("mae", 0)
        note = f"With those who are left out as far from the rest, the mean error is {format_metric('mae', error)}."
        judged = {"verdict": others.verdict, "finding": others.finding, "notes": (*exact.notes, *[note] * bool(error))}
        return exact.model_copy(update=judged | {"undominated": others, "dominant": None})

    def predictions(self, evaluation: Evaluation, earlier: bytes | None) -> Predictions:
        problem, target = self.problem, self.problem.selection.target
        return self.scored.predictions(problem.graph, target, evaluation.reference(target), evaluation, earlier)

    def comparison(self) -> Comparison:
        return partial(_paired_losses, self.problem, self.outputs)

    def intervals(self) -> pd.DataFrame:
        return self.problem.examples.on_own_scales(self.written, np.arange(len(self.written)))


def _paired_losses(
    problem: "ValueProblem", outputs: Floats, current: Fitted, scoring: Scoring
) -> tuple[Doubles, Doubles] | None:
    """Gives the squared errors of the new `outputs` and of the `current` model, both on the new model's scale."""
    assert isinstance(current, FittedValues)
    examples, split = problem.examples, problem.examples.split
    rows = split.sample(split.calibration_rows, _COMPARED)
    ours, theirs = (
        pd.concat({label: each.nodes[label][[]] for label in each.labels}).index
        for each in (problem.graph, scoring.graph)
    )
    places = np.asarray(theirs.get_indexer(ours[rows]))
    rows, earlier = rows[places >= 0], current.mixture.predict(*current.restore(scoring), places[places >= 0])
    if (translated := examples.task.translated(earlier, current.mixture.task)) is None:
        return None
    new, old = (examples.task.squared_errors(examples.truth[rows], each) for each in (outputs[rows], translated))
    return new.astype(np.float64), old.astype(np.float64)


def _dominant(trained: TrainedValues, tabled: list[Column], degree: Rows) -> Rows:
    """Finds the people who dominate the variance, a table group's error, or the error estimated for the gaps."""
    examples, selection = trained.problem.examples, trained.problem.selection
    rows, (trial, weights, _) = examples.split.held_out_rows, trained.trials[0]
    errors, of_trial = (
        scorer_of(trained.fitted.mixture.task)
        .errors(examples.truth[each], trained.outputs[each], trained.written.iloc[each])
        .error
        for each in (rows, trial.rows)
    )
    audited, by_degree = people_of(trained.problem.graph, selection.audit), np.zeros(len(rows), np.intp)
    for number, places in enumerate(groups_by(degree[rows], DEGREE_BINS)):
        by_degree[places] = number
    groupings = [by_degree, *(each.codes[rows] + 1 for each in tabled)]
    groupings += [pd.factorize(groups_of(audited[name], name))[0][rows] for name in selection.audit]
    amounts = examples.task.outcome(examples.truth[rows])
    found = dominant(errors, groupings) | dominant((amounts - np.median(amounts)) ** 2)
    return np.union1d(rows[found], trial.rows[dominant(of_trial * weights)])


def _rivals(trained: TrainedValues, rows: Rows, columns: list[Column]) -> tuple[dict[str, Floats], str | None]:
    """Gives the out-of-fold outputs of the GCNs alone and of each baseline, and the name of the best rule's input."""
    examples, offsets = trained.problem.examples, trained.problem.examples.offsets(trained.tensors.columns, rows)
    labels = replace(trained.labels, examples=examples.pro_rated(None, {}))  # A simple rule knows nothing of hours.
    gcns = [outputs for each, outputs in trained.candidates if isinstance(each, GCNEstimator)]
    (trees,) = (outputs for each, outputs in trained.candidates if isinstance(each, Trees) and each.style == "own")
    sample, rule = calibration_sample(examples), rules.of_best_input(columns, labels, rows)
    blend = Blend.fit([each[sample] for each in gcns], examples, sample)
    outputs = {
        "gcn": blend([each[rows] for each in gcns], examples, rows) + offsets,
        "trees": trees[rows] + offsets,
        "neighbours": rules.of_neighbours(trained.tensors, labels, rows),
        "constant": np.tile(examples.task.prior, (len(rows), 1)),
    }
    return (outputs | {"rule": rule[1]}, rule[0]) if rule else (outputs, None)


def _notes(trained: TrainedValues) -> Iterator[str]:
    examples = trained.problem.examples
    if examples.split.validation.any() and not examples.split.test.any():
        yield "No test person has a known value, so the scores are the validation people's, and a little high."
    yield from trained.fitted.mixture.task.notes()
    if both := [each.name for each in trained.tensors.adjacency.types if each.direction == "both"]:
        yield f"Each direction has its own weights for: {', '.join(both)}."
    if trained.tensors.space.mapped:
        yield "The graph exceeds the memory budget, so it was trained in mini-batches from files."


def _curve(ensemble: Ensemble) -> Curve | None:
    """Gives the learning curve of the network with the most weight in the blend, or None if the blend has none."""
    networks = [each for each in ensemble.estimators if isinstance(each, GCNEstimator)]
    if not networks:
        return None
    best = max(networks, key=lambda each: _weights(ensemble)[each.name])
    points = best.members[0].curve
    epochs, training, stopping = zip(*points[:: 1 + len(points) // _CURVE_POINTS], strict=True)
    return Curve(
        name=best.name, epochs=epochs, training=training, stopping=tuple(it for it in stopping if it is not None)
    )


def _weights(ensemble: Ensemble) -> dict[str, float]:
    assert ensemble.blend
    weights = zip(ensemble.estimators, ensemble.blend.weights.mean(axis=0), strict=True)
    return {each.name: float(weight) for each, weight in weights}
