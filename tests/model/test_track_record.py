"""Earlier estimates are scored when their values come in, and a poor record widens what is written."""

import numpy as np
import pandas as pd
import pytest

from kithgraph.frames import graph_of
from kithgraph.totals import of_graph
from kithgraph_core.disclosure import disclosed
from kithgraph_core.run import RunRecord
from kithgraph_gcn import pipeline
from kithgraph_gcn.evaluation.estimates import OUTCOME
from kithgraph_gcn.evaluation.track_record import track_record
from kithgraph_gcn.serialize import from_model
from tests.model.test_totals import firm, fit


class Runs:
    """Scores one graph after another, each with the estimates of the one before."""

    def __init__(self, model, people):
        self.model, self.estimates = model._model, b""
        self(people)

    def __call__(self, people):
        self.graph = graph_of(people, None, "id", None)
        found = pipeline.predict(self.model, self.graph, earlier=self.estimates)
        self.estimates, self.written = found.estimates, found.frames["Person"]
        return found.track_record

    @property
    def widths(self):
        return self.written.salary_predicted_high - self.written.salary_predicted_low

    @property
    def range(self):
        totals = of_graph(self.model, self.graph, self.estimates, [], str)
        return (totals.high - totals.low).item()


@pytest.fixture(scope="module")
def trained():
    people, _, truth = firm()
    return fit(people), people, truth, people.index[people.salary.isna()]


def told(people, values, name="salary"):
    return people.assign(**{name: people[name].where(~people.index.isin(values.index), values)})


def test_the_record_is_of_the_estimates_that_were_written_and_it_runs_on(trained):
    model, people, truth, gaps = trained
    runs = Runs(model, people)
    assert runs(people) is None
    written = runs.written.loc[gaps[:70]]
    assert runs(told(people, truth[gaps[:40]])).people == 40
    raised = told(told(people, truth[gaps[:70]]), 2 * truth[gaps[:40]])  # A later raise is no miss.
    record = runs(raised)
    assert (record.people, record.widening) == (70, 1)
    assert record.metrics == {"mae": pytest.approx((written.salary_predicted - truth).abs().mean(), rel=0.01)}
    held = truth[gaps[:70]].between(written.salary_predicted_low, written.salary_predicted_high)
    assert record.coverage == pytest.approx(held.mean(), abs=0.015)
    assert record.promised == {"mae": pytest.approx(model.evaluation.for_gaps.metrics["mae"])}
    assert runs(raised) == record
    assert runs(raised.drop(gaps[0])).people == 69


def test_a_poor_record_widens_the_gaps_and_the_totals_until_they_hold(trained):
    model, people, truth, gaps = trained
    runs, higher = Runs(model, people), (1.2 * truth).round()
    before, before_range = runs.widths, runs.range
    record = runs(told(people, higher[gaps[:40]]))
    assert record.coverage < 0.7
    assert (runs.widths / before)[gaps[40:]].median() == pytest.approx(record.widening, rel=0.15)
    assert (runs.widths / before).drop(gaps).median() == pytest.approx(1, rel=0.05)
    assert runs.range > 3 * before_range
    later = runs(told(people, higher[gaps[:200]]))
    assert (200 * later.coverage - 40 * record.coverage) / 160 > 0.88
    assert 1 < later.widening <= record.widening


def test_chance_seldom_widens_anything(trained):
    task = from_model(trained[0]._model, [each.fitted_type for each in pipeline.PROBLEMS]).mixture.task
    rng, found = np.random.default_rng(0), np.ones(40, OUTCOME)

    def share_widened(coverage):
        widened = 0
        for _ in range(300):
            found["covered"] = rng.random(40) < coverage
            widened += track_record(found, task).widening > 1
        return widened / 300

    assert share_widened(0.9) < 0.03
    assert share_widened(0.68) > 0.85


def test_a_class_gets_larger_sets_and_a_list_wider_ranges():
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"id": np.arange(600), "skill": rng.normal(size=600)})
    grade = pd.cut(people.skill + rng.normal(0, 0.4, 600), [-9, -0.7, 0, 0.7, 9], labels=[*"abcd"]).astype(object)
    wrong = grade.map(dict(zip("abcd", "cdab", strict=True)))[people.id % 3 == 0][:60]
    for cells, metric in ((lambda it: it, "accuracy"), (lambda it: it.str.split(), "mean_f1")):
        people["grade"] = cells(grade).where(people.id % 3 > 0)
        runs = Runs(fit(people, target="grade"), people)
        before, record = runs.written, runs(told(people, cells(wrong), "grade"))
        assert record.metrics[metric] < 0.3 < record.promised[metric]
        assert record.widening > 1
        if metric == "accuracy":
            sizes = [each.grade_predicted_set.loc[300::3].map(len).mean() for each in (before, runs.written)]
            assert sizes[1] > 1.2 * sizes[0]


def test_what_is_stored_gives_no_one_away(trained):
    model, people, truth, gaps = trained

    def stored(values):
        record = Runs(model, people)(told(people, values))
        return disclosed(RunRecord(selection=model.selection, track_record=record)).track_record

    few = stored(3 * truth[gaps[:9]])
    assert (few.people, few.metrics, few.coverage, few.widening) == (9, {}, None, 1)
    usual = truth[gaps[:40]]
    assert stored(usual).metrics["mae"] % 500 == 0
    with_one_outlier = stored(pd.concat([usual, pd.Series(5e6, gaps[40:41])]))
    assert with_one_outlier.metrics == stored(usual).metrics


def test_damaged_estimates_start_the_record_again(trained):
    model, people, truth, gaps = trained
    runs = Runs(model, people)
    runs.estimates = runs.estimates[:-200]
    assert runs(told(people, truth[gaps[:40]])) is None
    assert runs(told(people, truth[gaps[:60]])).people == 20
