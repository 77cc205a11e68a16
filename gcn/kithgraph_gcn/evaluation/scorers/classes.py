"""The scores of a class: accuracy, macro-F1, the AUC of two classes, and the confusion matrix."""

import numpy as np
import pandas as pd

from kithgraph_core.diagnostics import SMALLEST_BIN, Confusion, Diagnostics
from kithgraph_core.evaluation import Score
from kithgraph_core.groups import POOLED
from kithgraph_core.health import Fit
from kithgraph_gcn.arrays import Doubles, Floats, Mask, Rows
from kithgraph_gcn.evaluation.bins import binned
from kithgraph_gcn.evaluation.held_out import Errors, margin
from kithgraph_gcn.evaluation.scorers.base import Level, Scorer
from kithgraph_gcn.tasks.classification import Classification, macro_f1

_CLASSES_SHOWN = 60  # the most classes whose confusion matrix fits a page


class ClassScorer(Scorer[Classification]):
    headlines = ("auc", "accuracy")

    def score(self, truth: Rows, outputs: Floats, written: pd.DataFrame | None = None) -> Score:
        chosen = outputs.argmax(axis=1) if written is None else self.task.truth(written[""])
        metrics = {"accuracy": float((chosen == truth).mean()), "macro_f1": macro_f1(truth, chosen)}
        if self.task.positive is not None and 0 < (truth == self.task.positive).mean() < 1:
            metrics["auc"] = auc_of(truth == self.task.positive, outputs[:, self.task.positive])
        names = pd.Series(truth).map(self._public_names(truth)).astype(object).fillna(POOLED)
        return Score(metrics=metrics, recall=pd.Series(chosen == truth).groupby(names).mean().to_dict())

    def errors(self, truth: Rows, outputs: Floats, written: pd.DataFrame) -> Errors:
        chosen, everyone = self.task.truth(written[""]), np.arange(len(truth))
        watched = chosen if self.task.positive is None else np.full(len(truth), self.task.positive)
        wrong, bias = (
            (chosen != truth).astype(np.float64),
            outputs[everyone, watched].astype(np.float64) - (truth == watched),
        )
        sets = zip(truth.tolist(), written["_set"], strict=True)
        return Errors(
            wrong, bias, wrong, bias, np.array([code >= 0 and self.task.classes[code] in it for code, it in sets])
        )

    def level(self, truth: Rows) -> Level | None:
        """Gives 1 for the positive of two classes and 0 for the other, so that a gap is a difference in its share."""
        return None if self.task.positive is None else Level((truth == self.task.positive).astype(np.float64))

    def goodness(self, values: Floats, outputs: Floats) -> Fit:
        if self.task.positive is not None and (fewer := values.sum(axis=0).min()) and values.any(axis=1).all():
            auc = auc_of(values[:, self.task.positive] > 0, outputs[:, self.task.positive])
            return Fit(metric="AUC", score=auc, skill=2 * auc - 1, margin=4 * np.sqrt(auc * (1 - auc) / fewer))
        right, guess = values[np.arange(len(values)), outputs.argmax(axis=1)], values.mean(axis=0).max()
        lead = (right - guess) / max(1 - guess, 1 / len(right))
        return Fit(metric="accuracy", score=right.mean(), skill=lead.mean(), margin=margin(lead))

    def diagnose(self, truth: Rows, outputs: Floats, written: pd.DataFrame, errors: Errors) -> Diagnostics:
        chosen = self.task.truth(written[""])
        confidence = outputs[np.arange(len(truth)), chosen].astype(np.float64)
        return Diagnostics(
            by_prediction=binned(confidence, 1 - errors.error, errors.covered, 10),
            confusion=self._confusion(truth, chosen),
        )

    def positive_class(self, truth: Rows) -> str | None:
        return None if self.task.positive is None else self._public_names(truth)[self.task.positive]

    def _name(self, code: int) -> str:
        value = self.task.classes[code]
        return str(value).lower() if isinstance(value, bool) else str(value)

    def _public_names(self, truth: Rows) -> dict[int, str]:
        """Maps codes to the class names that may be stored. Rare classes are left out, unless there are only two."""
        sizes = np.bincount(truth[truth >= 0], minlength=len(self.task.classes))
        names = {code: self._name(code) for code, size in enumerate(sizes) if size >= SMALLEST_BIN}
        if self.task.positive is None:
            return names
        if "true" in self.task.keys:
            return {code: self._name(code) for code in range(2)}
        return {self.task.positive: "the rarer class", 1 - self.task.positive: "the commoner class"} | names

    def _confusion(self, truth: Rows, chosen: Rows) -> Confusion:
        sizes = pd.Series(truth).value_counts()
        shown = [code for code, size in sizes.items() if size >= SMALLEST_BIN and code >= 0][:_CLASSES_SHOWN]
        while shown and 0 < len(truth) - sizes[shown].sum() < SMALLEST_BIN:
            shown.pop()
        pooled = len(sizes) - len(shown)
        place = np.full(len(self.task.classes) + 1, len(shown))
        place[shown] = range(len(shown))
        counts = np.zeros((len(shown) + 1,) * 2, int)
        np.add.at(counts, (place[truth], place[chosen]), 1)
        count = len(shown) + bool(pooled)
        return Confusion(
            classes=(*map(self._name, shown), *([POOLED] if pooled else [])),
            pooled=pooled,
            people=counts.sum(axis=1)[:count].tolist(),
            counts=tuple(
                tuple(None if 0 < n < SMALLEST_BIN else n for n in row) for row in counts[:count, :count].tolist()
            ),
        )


def auc_of(positive: Mask, scores: Floats | Doubles) -> float:
    """Computes the AUC from ranks, since scoring would otherwise wait a second for scikit-learn's import."""
    ranks = pd.Series(scores).rank()[positive]
    return float((ranks.mean() - (positive.sum() + 1) / 2) / (~positive).sum())
