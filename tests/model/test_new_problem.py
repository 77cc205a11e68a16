"""A new family of targets needs only its own `Problem`, and an entry in `PROBLEMS`."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import kithgraph
from kithgraph_core.diagnostics import Diagnostics
from kithgraph_core.evaluation import Score
from kithgraph_core.health import Health
from kithgraph_core.model import Model
from kithgraph_core.predictions import Predictions
from kithgraph_core.run import RunRecord
from kithgraph_flows.report import as_html
from kithgraph_gcn import pipeline
from kithgraph_gcn.data.budget import plan
from kithgraph_gcn.data.examples import people_of
from kithgraph_gcn.data.splits import folds_of_all
from kithgraph_gcn.data.tensors import Preprocessor
from kithgraph_gcn.evaluation.held_out import Errors, HeldOut
from kithgraph_gcn.evaluation.verdict import Wording
from kithgraph_gcn.graph.edge_types import Adjacency, edge_types
from kithgraph_gcn.problems.base import Fitted, Problem, Scoring, Trained, by_label
from kithgraph_gcn.problems.stored import PREPROCESSOR
from kithgraph_gcn.records import record
from kithgraph_gcn.screens.inputs import Inputs
from tests.model.graphs import teams


@dataclass(frozen=True)
class FittedLine(Fitted):
    """It predicts everyone's skill from a straight line on their rating."""

    kind = "line"
    line: np.ndarray

    @classmethod
    def codec(cls):
        return record(cls, preprocessor=("preprocessor", PREPROCESSOR), line="line")

    def predict(self, scoring):
        target, people = scoring.selection.target, scoring.graph.nodes["Person"]
        written = pd.DataFrame({"": np.polyval(self.line, people.rating)})
        return Predictions(target, by_label(written, scoring.graph, target), scoring.evaluation.health)

    def case(self, scoring, label, key):
        raise kithgraph.KithError("A line needs no explaining.")


class TrainedLine(Trained):
    def evaluate(self):
        people = self.problem.graph.nodes["Person"].iloc[1::2]
        bias = {"model": np.polyval(self.fitted.line, people.rating) - people.skill, "constant": people.skill}
        scores = {who: Score(metrics={"r2": 1 - (it**2).mean() / people.skill.var()}) for who, it in bias.items()}
        ours, rows = bias["model"].to_numpy(), people.index.to_numpy()
        errors, losses = Errors(abs(ours), ours, abs(ours), ours, None), {who: it**2 for who, it in bias.items()}
        wording = Wording("No use.", "No use.", "constant", "The line helps[: {ours} against {theirs}].", "")
        held, health = HeldOut(rows, rows % 3, errors, scores, losses, "r2"), Health(people=300, inputs=(), fit=None)
        return self.summary(held, wording, health, Diagnostics(), blend={"line": 1.0})

    def predictions(self, evaluation):
        return self.fitted.predict(Scoring(self.problem.graph, self.problem.selection, evaluation, None))


class LineProblem(Problem):
    fitted_type = FittedLine

    @classmethod
    def suits(cls, graph, selection, config):
        return selection.target == "skill"

    @classmethod
    def prepare(cls, graph, selection, config):
        people = people_of(graph, selection.properties)
        inputs = Inputs.readable(graph, people, selection, config).screened(people, None)
        budget = plan(graph, inputs.selection, inputs.columns, len(people), 1, config.model)
        task = SimpleNamespace(name="line", suffixes=("",))
        return cls(inputs=inputs, task=task, task_reason="it is skill", budget=budget, counts={}, notes=())

    def build_tensors(self, encoded):
        adjacency = Adjacency.of(self.graph, edge_types(self.graph, self.selection), None)
        preprocessor = Preprocessor.fit(encoded, adjacency, self.graph.people_count, 0)
        return preprocessor.transform(self.graph, encoded, adjacency, self.budget.space)

    def train(self, tensors, compute):
        people = self.graph.nodes["Person"]
        fitted = FittedLine(tensors.preprocessor, np.polyfit(people.rating[::2], people.skill[::2], 1))
        return TrainedLine(self, fitted, tensors, folds_of_all(people.index, people.skill.notna(), 0, 1))


def test_a_fourth_problem_trains_is_audited_and_stored_and_says_what_it_is(monkeypatch, tmp_path):
    people, ties, _ = teams()
    people["rating"] = 3 + people.skill / 2 + np.random.default_rng(0).normal(0, 0.1, len(people))
    monkeypatch.setattr(pipeline, "PROBLEMS", [LineProblem, *pipeline.PROBLEMS])
    kithgraph.fit(people, ties, target="skill", audit="team").save("model")
    model = kithgraph.load("model")
    assert Model.from_bytes((tmp_path / "model").read_bytes()).kind == "line"
    assert model.predict(people, ties).skill_predicted.corr(people.skill) > 0.95
    assert (model.evaluation.finding, len(model.evaluation.audits[0].groups)) == ("The line helps.", 5)
    assert model.evaluation.finding in as_html(RunRecord(selection=model.selection, evaluation=model.evaluation))
    monkeypatch.undo()
    with pytest.raises(kithgraph.KithError, match="damaged"):
        model.predict(people, ties)
