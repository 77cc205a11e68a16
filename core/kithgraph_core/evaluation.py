"""A model's held-out scores. The `disclosure` package decides what may be stored of them."""

from pydantic import BaseModel, Field

from kithgraph_core.diagnostics import Audit, Diagnostics
from kithgraph_core.forecast import Backtest
from kithgraph_core.health import Fit, Health, Input

METRIC_NAMES = {
    "r2_log": "R² (log)",
    "r2": "R²",
    "mae": "mean error",
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "auc": "AUC",
    "micro_f1": "micro-F1",
    "mean_f1": "F1 a person",
    "recall_at_10": "recall at ten",
    "first_right": "first one right",
    "top_tenth": "in the top tenth",
    "brier": "Brier score",
    "error_removed": "share of the error removed",
}
_SHARES = ("accuracy", "recall_at_10", "first_right", "top_tenth")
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
    "amount": {"model": "Kithgraph", "gcn": "its GCN alone", "rule": "their own past", "constant": "constant guess"},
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
APART = "apart"
"""The kind of gap that no promise covers: people of a category in which no value is known, where it could not be
learnt how much such categories differ."""


def predictor_names(task: str) -> dict[str, str]:
    """Gives the display name of the model and of each baseline, by its key in `Evaluation.scores`."""
    return _PREDICTORS_OF_TASKS.get(task, _PREDICTORS)


def metric_name(name: str) -> str:
    return METRIC_NAMES.get(name, name)


def fine_percent(share: float) -> str:
    """Formats a share as a percentage with a decimal, unless that is 0."""
    return f"{share:.1%}".replace(".0%", "%")


def format_metric(name: str, value: float) -> str:
    """Formats a score, in the same way wherever it is shown. A share of people or of ties is a percentage."""
    if name in _SHARES:
        return fine_percent(value)
    if name != "mae":
        return f"{value:.3f}".removesuffix("0")
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


class Score(BaseModel, frozen=True):
    """The scores of one predictor on the held-out people."""

    metrics: dict[str, float]
    """A number has `r2`, `mae` and perhaps `r2_log`. Classes have `accuracy`, `macro_f1` and, if binary, `auc`."""
    recall: dict[str, float] = Field(default_factory=dict)


class ForGaps(BaseModel, frozen=True):
    """The scores to expect for people with no value, measured on known people who are made to resemble them."""

    people: int
    metrics: dict[str, float]
    log_error: float | None
    """For a long-tailed amount, the mean absolute error of its logarithm. It is far steadier than `mae`."""
    coverage: float | None
    width: float | None = None
    """The median width of an interval, or the mean size of a set."""
    kinds: dict[str, int]
    """The number of people with each kind of gap, by the keys of `GAP_NAMES`, and of those who are `APART`."""
    unfamiliar: int
    """The number of people who are unlike everyone with a known value. Nothing could be measured for them."""
    rare_classes: float
    """The expected share of people in classes that hardly any known person has. `metrics` and `coverage` omit them."""


class TrackRecord(BaseModel, frozen=True):
    """How the estimates that were written for gaps have held, among the `people` whose values came in afterwards."""

    people: int
    metrics: dict[str, float]
    """An amount has `mae`, a class `accuracy`, and a list `mean_f1`."""
    coverage: float | None
    promised: dict[str, float]
    """The `metrics` that the runs which wrote those estimates said to expect."""
    widening: float = 1
    """The factor by which the gaps' intervals and the ranges of totals are widened, if the record is clearly poor."""
    rounded: bool = False


class Evaluation(BaseModel, frozen=True):
    """How good a model is, measured on people whose values it did not see."""

    task: str
    task_reason: str
    headline: str
    """The metric by which the verdict compares the model with the baselines."""
    held_out: int
    scores: dict[str, Score]
    """The scores of `model` (what is written), `gcn`, `constant`, `trees` (no graph), `neighbours` and `rule`."""
    rule: str | None = None
    """The one input that the `rule` baseline uses. It predicts the usual value among people who match on it."""
    verdict: str
    finding: str | None = None
    """The verdict without its figures."""
    coverage: float | None
    """The share of held-out people whose value lies in their 90% interval or set. A list has neither."""
    for_gaps: ForGaps | None = None
    """This is None in format 1, and for suggested ties, which everyone gets."""
    backtest: Backtest | None = None
    """For a forecast, the windows on which it was scored."""
    blend: dict[str, float]
    positive_class: str | None = None
    units: tuple[str, ...] = ()
    """The inputs that tell apart amounts which cannot be added together, such as hourly and annual pay."""
    notes: tuple[str, ...] = ()
    diagnostics: Diagnostics = Diagnostics()
    audits: tuple[Audit, ...] = ()
    slips: tuple[str, ...] = Field((), exclude=True, repr=False)
    """Suspected data-entry errors. They name people and values, so they are never stored or logged."""
    health: Health | None = None
    """This is None in format 1. Use `reference`, which works for every format."""
    dominant: int | None = None
    """How many held-out people the dominance rule left out of the figures, or None if it was not applied."""
    undominated: "Evaluation | None" = Field(None, exclude=True, repr=False)
    """The same evaluation without the people who dominate one of its figures, if there are any."""
    rounded: bool = False
    """Whether the disclosure rules have rounded the figures."""

    @property
    def predictors(self) -> dict[str, str]:
        names = predictor_names("amount" if self.backtest and self.task == "regression" else self.task)
        return {name: title for name, title in names.items() if name in self.scores}

    @property
    def spread(self) -> str | None:
        """Says whether predictions come with a 90% `interval` or a 90% `set`, or gives None if with neither."""
        return None if self.coverage is None else "interval" if self.task == "regression" else "set"

    @property
    def metrics(self) -> list[str]:
        """Lists the names of the model's metrics, with the headline metric first."""
        return sorted(self.scores["model"].metrics, key=lambda name: name != self.headline)

    def reference(self, target: str) -> Health:
        """Gives the `Health` that later graphs are compared with. For format 1 it is rebuilt, without input counts."""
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
