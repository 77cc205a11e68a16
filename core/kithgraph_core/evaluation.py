"""How good a model is. `disclosure` says what of it may be stored."""

from pydantic import BaseModel, Field

from kithgraph_core.diagnostics import Audit, Diagnostics
from kithgraph_core.forecast import Backtest
from kithgraph_core.health import Fit, Health, Input

METRIC_NAMES = {
    "r2_log": "R² (log)",
    "r2": "R²",
    "mae": "MAE",
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "auc": "AUC",
    "micro_f1": "micro-F1",
    "mean_f1": "F1 a person",
    "recall_at_10": "recall at ten",
    "first_right": "first one right",
    "top_tenth": "in the top tenth",
    "brier": "Brier score",
}
_PREDICTORS = {
    "model": "Kithgraph",
    "gcn": "its GCN alone",
    "trees": "trees, no graph",
    "rule": "the best one input",
    "neighbours": "neighbours' values",
    "constant": "constant guess",
}
_PREDICTORS_OF_TASKS = {
    "forecast": {"model": "Kithgraph", "gcn": "its GCN alone", "rule": "a simple rule", "constant": "the base rate"},
    "link": {"model": "Kithgraph", "neighbours": "common neighbours", "constant": "the best connected"},
    "single link": {"model": "Kithgraph", "neighbours": "the neighbours' vote", "constant": "the best connected"},
}
GAP_NAMES = {
    "random": "like the known people",
    "teams": "in teams where hardly anyone is known",
    "newcomers": "with few ties",
    "bare": "with a bare record",
    "bare newcomers": "with few ties and a bare record",
}


def predictor_names(task: str) -> dict[str, str]:
    """By their keys in `Evaluation.scores`."""
    return _PREDICTORS_OF_TASKS.get(task, _PREDICTORS)


def metric_name(name: str) -> str:
    return METRIC_NAMES.get(name, name)


def format_metric(name: str, value: float) -> str:
    if name != "mae":
        return f"{value:.3f}".removesuffix("0")
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


class Score(BaseModel, frozen=True):
    """One predictor on the held-out people."""

    metrics: dict[str, float]
    """`r2`, `mae` and perhaps `r2_log`; or `accuracy`, `macro_f1` and, with two classes, `auc`; or a list's."""
    recall: dict[str, float] = Field(default_factory=dict)


class ForGaps(BaseModel, frozen=True):
    """What to expect for the people whose value is missing. It is measured on known people, made to resemble them."""

    people: int
    metrics: dict[str, float]
    log_error: float | None
    """For a long-tailed amount, the mean absolute error of its logarithm. It is far steadier than `mae`."""
    coverage: float | None
    width: float | None = None
    """The median width of an interval, or the mean size of a set."""
    kinds: dict[str, int]
    """How many of them are of each kind of gap, by the keys of `GAP_NAMES`."""
    unfamiliar: int
    """How many are unlike everyone who is known. Nothing could be measured for them."""
    rare_classes: float
    """The share to expect in a class that hardly any known person holds. `metrics` and `coverage` leave them out."""


class Evaluation(BaseModel, frozen=True):
    """How good a model is, measured on people whose values it did not see."""

    task: str
    task_reason: str
    headline: str
    """The metric by which the verdict compares."""
    held_out: int
    scores: dict[str, Score]
    """By predictor: `model` (what is written), `gcn`, `constant`, `trees` (no graph), `neighbours` and `rule`."""
    rule: str | None = None
    """The one input that the predictor `rule` goes by: it gives the usual value of those who have the same."""
    verdict: str
    finding: str | None = None
    """The verdict without its figures."""
    coverage: float | None
    """The share of held-out people whose value lies in their 90% interval or set. A list has neither."""
    for_gaps: ForGaps | None = None
    """None in format 1, and for suggested ties, which everyone gets."""
    backtest: Backtest | None = None
    """For a forecast, the windows on which it was scored."""
    blend: dict[str, float]
    positive_class: str | None = None
    notes: tuple[str, ...] = ()
    diagnostics: Diagnostics = Diagnostics()
    audits: tuple[Audit, ...] = ()
    slips: tuple[str, ...] = Field((), exclude=True, repr=False)
    """What looks like a slip in the data. It names people and values, so it is never stored or logged."""
    health: Health | None = None
    """None in format 1. `reference` serves for both."""
    dominant: int | None = None
    """How many held-out people are left out, since they would dominate a figure. None if that was not checked."""
    undominated: "Evaluation | None" = Field(None, exclude=True, repr=False)
    """If anyone dominates one of these figures: all of them, measured without those people."""
    rounded: bool = False
    """Whether the figures are as the disclosure rules leave them."""

    @property
    def predictors(self) -> dict[str, str]:
        return {name: title for name, title in predictor_names(self.task).items() if name in self.scores}

    @property
    def spread(self) -> str | None:
        """What holds 90% of the true values, if anything is written that does."""
        return None if self.coverage is None else "interval" if self.task == "regression" else "set"

    @property
    def metrics(self) -> list[str]:
        """The headline first."""
        return sorted(self.scores["model"].metrics, key=lambda name: name != self.headline)

    def reference(self, target: str) -> Health:
        """What later data is held against. Format 1 has the score, and what mattered, but not how much there was."""
        if self.health:
            return self.health
        inputs = [
            Input(kind=each.kind, name=each.name, count=None, gain=each.gain) for each in self.diagnostics.importance
        ]
        through_ties = sum(each.gain for each in inputs if each.kind == "relationship")
        inputs.append(Input(kind="known", name=target, count=None, gain=through_ties))
        score, guess = (self.scores[name].metrics[self.headline] for name in ("model", "constant"))
        fit = Fit(metric=metric_name(self.headline), score=score, skill=(score - guess) / ((1 - guess) or 1))
        return Health(people=self.held_out, inputs=tuple(inputs), fit=fit)
