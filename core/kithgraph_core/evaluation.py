"""How good a model is. It holds no one's value."""

from pydantic import BaseModel, Field

from kithgraph_core.config import Task


class Score(BaseModel, frozen=True):
    """One predictor on the held-out people."""

    metrics: dict[str, float]
    """`r2`, `mae` and perhaps `r2_log`; or `accuracy`, `macro_f1` and, with two classes, `auc`."""
    recall: dict[str, float] = Field(default_factory=dict)


class Evaluation(BaseModel, frozen=True):
    """How good a model is, measured on people whose values it did not see."""

    task: Task
    task_reason: str
    headline: str
    """The metric by which the verdict compares."""
    held_out: int
    scores: dict[str, Score]
    """By predictor: `model` (what is written), `gcn`, `constant`, `trees` (no graph) and `neighbours`."""
    verdict: str
    coverage: float
    """The share of held-out people whose value lies in their 90% interval or set."""
    blend: dict[str, float]
    recipes: tuple[str, ...]
    positive_class: str | None = None
    notes: tuple[str, ...] = ()
