"""The scores of a list: the F1, precision and recall of its items."""

import numpy as np
import pandas as pd

from kithgraph_core.diagnostics import Diagnostics
from kithgraph_core.evaluation import Score
from kithgraph_core.health import Fit
from kithgraph_gcn.arrays import Doubles, Floats
from kithgraph_gcn.evaluation.bins import binned
from kithgraph_gcn.evaluation.held_out import Errors
from kithgraph_gcn.evaluation.scorers.base import Scorer
from kithgraph_gcn.tasks.multilabel import Held, Multilabel, best_cut_off, chosen_items


class ListScorer(Scorer[Multilabel]):
    headlines = ("micro_f1",)
    tracked = "mean_f1"

    def score(self, truth: Held, outputs: Floats, written: pd.DataFrame | None = None) -> Score:
        """Computes the metrics. A baseline's cut-off is tuned on these same people, which errs in its favour."""
        if written is None:
            chosen = chosen_items(outputs, best_cut_off(truth, outputs, np.ones(len(truth))))
        else:
            chosen = self.task.truth(written[""])[:, :-1] > 0
        right, held = (chosen * truth[:, :-1]).sum(axis=0), truth[:, :-1].sum(axis=0)
        by_item = 2 * right[held > 0] / (chosen.sum(axis=0) + held)[held > 0]
        metrics = {
            "micro_f1": 2 * right.sum() / (chosen.sum() + truth.sum()),
            "macro_f1": by_item.sum() / max(1, len(by_item)),
            "mean_f1": (2 * (chosen * truth[:, :-1]).sum(axis=1) / (chosen.sum(axis=1) + truth.sum(axis=1))).mean(),
            "precision": right.sum() / chosen.sum(),
            "recall": right.sum() / truth.sum(),
        }
        return Score(metrics={name: float(value) for name, value in metrics.items()})

    def errors(self, truth: Held, outputs: Floats, written: pd.DataFrame) -> Errors:
        """Gives 1 − F1 as each person's error, and as bias the chosen items' mean probability less their precision."""
        chosen = self.task.truth(written[""])[:, :-1]
        right, count = (chosen * truth[:, :-1]).sum(axis=1), chosen.sum(axis=1)
        error, bias = 1 - 2 * right / (count + truth.sum(axis=1)), ((chosen * outputs).sum(axis=1) - right) / count
        return Errors(error, bias, error, bias, None)

    def outcome(self, truth: Held, written: pd.DataFrame) -> tuple[Doubles, None]:
        chosen = self.task.truth(written[""])
        return 1 - 2 * (chosen * truth)[:, :-1].sum(axis=1) / (chosen.sum(axis=1) + truth.sum(axis=1)), None

    def goodness(self, values: Floats, outputs: Floats) -> Fit:
        truth = np.pad(values, ((0, 0), (0, 1))).astype(np.int16)
        guesses = outputs, np.tile(self.task.prior, (len(values), 1))
        score, guess = (self.score(truth, each).metrics["micro_f1"] if truth.any() else 0 for each in guesses)
        margin = 2 * np.sqrt(score * (1 - score) / len(values)) / max(1 - guess, 0.01)
        return Fit(metric="micro-F1", score=score, skill=(score - guess) / max(1 - guess, 0.01), margin=margin)

    def diagnose(self, truth: Held, outputs: Floats, written: pd.DataFrame, errors: Errors) -> Diagnostics:
        """Bins only each person's likeliest item, so that a bin's size is still a number of people."""
        first = outputs.argmax(axis=1)
        return Diagnostics(by_prediction=binned(outputs.max(axis=1), truth[np.arange(len(truth)), first], None, 10))
