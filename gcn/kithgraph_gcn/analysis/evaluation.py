"""Scoring a model beside its baselines, all on the same held-out people."""

import numpy as np

from kithgraph_core.evaluation import METRIC_NAMES, Evaluation, Score, headline_of
from kithgraph_gcn.analysis.audit import audit
from kithgraph_gcn.analysis.diagnostics import diagnose
from kithgraph_gcn.analysis.held_out import HeldOut
from kithgraph_gcn.analysis.metrics import clear_gain, losses, public_names, score_amount, score_classes
from kithgraph_gcn.analysis.shift import shift_note
from kithgraph_gcn.arrays import Floats, Rows
from kithgraph_gcn.features.target import Amount, Classes
from kithgraph_gcn.graph.kernel import times
from kithgraph_gcn.model.ensemble import Ensemble
from kithgraph_gcn.model.problem import Problem, people_of
from kithgraph_gcn.model.uncertainty import ClassSets
from kithgraph_gcn.training.race import Part
from kithgraph_gcn.training.scene import Scene


def held_out_rows(problem: Problem) -> Rows:
    """A split's labelled `test` people; failing those, all whom the blend was judged on."""
    return np.flatnonzero(problem.test) if problem.test.any() else problem.folds.judged


def baselines(scene: Scene, rows: Rows) -> dict[str, Floats]:
    """The constant guess and the neighbours' average or vote, each without the values of a person's fold."""
    folds, neighbours = scene.folds, np.zeros((len(rows), len(scene.prior)), np.float32)
    sight = np.where(folds.fitted[rows], folds.fold[rows], -1)
    for member in np.unique(sight):
        seen = folds.fitted if member < 0 else folds.seen_by(int(member))
        sums = times(scene.ties.together[rows[sight == member]], scene.messages(seen))
        neighbours[sight == member] = (sums[:, :-1] + 1e-3 * scene.prior) / (sums[:, -1:] + 1e-3)
    return {"neighbours": neighbours, "constant": np.tile(scene.prior, (len(rows), 1))}


def evaluate_outputs(
    problem: Problem, scene: Scene, ensemble: Ensemble, held: HeldOut, outputs: dict[str, Floats], gcn: Part
) -> Evaluation:
    """`outputs` holds each predictor's output for the held-out people."""
    target, truth = problem.target, held.truth
    people = people_of(problem.graph, problem.selection.audit)
    scores = {name: _score(ensemble, truth, output, name in ("model", "gcn")) for name, output in outputs.items()}
    headline = headline_of(scores["model"].metrics)
    errors = {name: losses(target, truth, output) for name, output in outputs.items()}
    positive = target.positive if isinstance(target, Classes) else None
    weights = ensemble.blend.weights.mean(axis=0)
    return Evaluation(
        task=problem.task,
        task_reason=problem.task_reason,
        headline=headline,
        held_out=len(truth),
        scores=scores,
        verdict=_verdict(scores, errors, headline, scene.ties.together.nnz > 0),
        coverage=float(held.covered.mean()),
        blend={part.name: float(weight) for part, weight in zip(ensemble.parts, weights, strict=True)},
        positive_class=public_names(target, truth.astype(np.intp))[positive]
        if isinstance(target, Classes) and positive is not None
        else None,
        notes=(*problem.notes, *_notes(problem, scene, ensemble)),
        diagnostics=diagnose(ensemble, scene, held, gcn),
        audits=tuple(audit(people[name], name, scene, held) for name in problem.selection.audit),
    )


def _score(ensemble: Ensemble, truth: np.ndarray, outputs: Floats, ours: bool) -> Score:
    if isinstance(ensemble.target, Amount):
        return score_amount(ensemble.target, truth, outputs)
    assert isinstance(ensemble.uncertainty, ClassSets)
    chosen = (outputs * (ensemble.uncertainty.favour if ours else 1)).argmax(axis=1)
    return score_classes(ensemble.target, truth.astype(np.intp), chosen, outputs)


def _verdict(scores: dict[str, Score], errors: dict[str, Floats], headline: str, tied: bool) -> str:
    def against(name: str) -> str:
        ours, theirs = (scores[each].metrics[headline] for each in ("model", name))
        return f"{METRIC_NAMES[headline]} {ours:.2f} against {theirs:.2f}"

    if not clear_gain(errors["constant"], errors["model"]):
        return (
            f"Neither the graph nor people's properties helped: the model is no better than a constant guess "
            f"({against('constant')}), so do not rely on it."
        )
    if not tied:
        return f"The graph could not help, as it has no ties; properties beat a constant guess ({against('constant')})."
    gain = scores["model"].metrics[headline] - scores["trees"].metrics[headline]
    if gain >= 0.005 and clear_gain(errors["trees"], errors["model"]):
        return f"The graph helped: {against('trees')} for trees without it."
    return f"The graph did not clearly help: {against('trees')} for trees without it."


def _notes(problem: Problem, scene: Scene, ensemble: Ensemble) -> list[str]:
    notes = [note] if (note := shift_note(scene, np.isnan(problem.truth))) else []
    if problem.folds.validation.any() and not problem.test.any():
        notes.append("No test person has a known value, so the scores are the validation people's, and a little high.")
    if isinstance(ensemble.uncertainty, ClassSets) and np.ptp(ensemble.uncertainty.favour):
        notes.append("Rare classes are favoured, so a chosen class is not always the most probable one.")
    if both := [kind.name for kind in scene.ties.kinds if kind.direction == "both"]:
        notes.append(f"Each direction has its own weights for: {', '.join(both)}.")
    if problem.budget.space.mapped:
        notes.append("The graph exceeds the memory budget, so it was trained in mini-batches from files.")
    return notes
