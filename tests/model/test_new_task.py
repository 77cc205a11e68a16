"""A new kind of target needs only its own `Task`, and a `Scorer`, and an entry for each."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from torch.nn.functional import binary_cross_entropy_with_logits

import kithgraph
from kithgraph_core.evaluation import Score
from kithgraph_core.run import RunRecord
from kithgraph_flows.report import as_html, as_markdown
from kithgraph_gcn import tasks
from kithgraph_gcn.evaluation.held_out import Errors
from kithgraph_gcn.evaluation.scorers import SCORERS
from kithgraph_gcn.evaluation.scorers.base import Scorer
from kithgraph_gcn.features.kinds import Spelling
from kithgraph_gcn.records import many
from kithgraph_gcn.tasks.base import Task
from kithgraph_gcn.tasks.scalars import Known
from tests.model.graphs import quick, teams


@dataclass(frozen=True, kw_only=True)
class Tags(Task):
    name, categorical, suffixes = "tags", True, ("",)
    stored = {"items": ("items", many())}  # noqa: RUF012
    items: tuple

    @classmethod
    def read(cls, values, name, config, fitted=None):
        lists = values[values.map(lambda value: isinstance(value, list))]
        return Known(lists, Spelling(), 0) if fitted or len(lists) else None

    @classmethod
    def suits(cls, known, name):
        return "the values are lists"

    @classmethod
    def fit(cls, known, stored, name, config):
        return cls(spelling=known.spelling, items=tuple(sorted(known.values.explode().dropna().unique())))

    @property
    def prior(self):
        return np.full(len(self.items), 0.5, np.float32)

    def truth(self, known):
        return np.array([[item in held for item in self.items] for held in known], bool).reshape(-1, len(self.items))

    def encode(self, truth):
        return truth.astype(np.float32)

    def loss(self, logits, values):
        return binary_cross_entropy_with_logits(logits, values)

    def activate(self, logits):
        return expit(logits)

    def columns(self, scored):
        return {"": np.fromiter((np.array(self.items)[row > 0.5].tolist() for row in scored.outputs), object)}


class TagScorer(Scorer):
    headlines = ("items right",)

    def score(self, truth, outputs, written=None):
        return Score(metrics={"items right": float(((outputs > 0.5) == truth).mean())})

    def errors(self, truth, outputs, written):
        bias = (outputs - truth).mean(axis=1)
        return Errors(abs(bias), bias, abs(bias), bias, ((outputs > 0.5) == truth).all(axis=1))


def test_a_task_of_its_own_trains_stores_and_reports(monkeypatch):
    people, ties, truth = teams(200)
    truth["tags"] = [[team, *["skilled"] * (skill > 0)] for team, skill in zip(truth.team, truth.skill, strict=True)]
    people["tags"] = truth.tags.where(people.id % 5 > 0)
    monkeypatch.setattr(tasks, "TASKS", [Tags, *tasks.TASKS])
    monkeypatch.setitem(SCORERS, Tags, TagScorer)
    quick(people, ties, "tags", features=["skill"], blend=True, epochs=50).save("model")
    model = kithgraph.load("model")
    assert model.evaluation.task == "tags"
    predicted = model.predict(people, ties).tags_predicted
    assert (predicted.map(set) == truth.tags.map(set))[people.tags.isna()].mean() > 0.7
    record = RunRecord(selection=model.selection, evaluation=model.evaluation, status="complete")
    assert "items right" in as_html(record)
    assert "items right" in as_markdown(record)
