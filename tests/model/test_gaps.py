"""Scores and intervals hold for the people whose values are really missing. `benchmarks/gaps.py` has the protocol."""

import numpy as np
import pandas as pd
import pytest

import kithgraph
from kithgraph import KithError
from kithgraph_core.evaluation import Score
from kithgraph_gcn import pipeline
from kithgraph_gcn.evaluation.held_out import HeldOut
from kithgraph_gcn.evaluation.verdict import verdict
from kithgraph_gcn.problems.values.trained import WORDING
from tests.model.graphs import fitted, prepared, quick, teams

SIZE = 1200


def firm():
    """Eighty teams. Pay follows skill, level and a team effect that only colleagues' pay shows; so does the desk."""
    _, ties, people = teams(SIZE, count=80, ties_each=6)
    rng, team = np.random.default_rng(1), pd.factorize(people.team)[0]
    people["level"], people["noise"] = rng.integers(1, 6, SIZE), rng.normal(size=SIZE)
    pay = 4000 * people.skill + 5000 * people.level + np.linspace(-14_000, 14_000, 80)[team] + rng.normal(0, 1500, SIZE)
    people["salary"] = np.rint(50_000 + pay)
    people["desk"] = np.array(list("ABCDE"))[np.where(rng.random(SIZE) < 0.85, team % 5, people.level - 1)]
    return people, ties, team, rng


def with_gaps(kind, target="salary"):
    truth, ties, team, rng = firm()
    hidden = pd.Series(team % 4 == 1 if kind == "teams" else rng.random(SIZE) < 0.25)
    people = truth[["id", "skill", "level", "noise"]].assign(**{target: truth[target].mask(hidden)})
    if "newcomers" in kind:
        new, first = hidden[ties.source].to_numpy(), ~ties.source.duplicated()
        ties = ties[~hidden[ties.target].to_numpy() & (~new | first)]
    if "bare" in kind:
        for name, kept in zip(["skill", "level", "noise"], rng.integers(3, size=SIZE) == np.c_[:3], strict=True):
            people[name] = people[name].where(kept | ~hidden)
    return people, ties, truth[target], hidden


def outcome(model, people, ties, truth, hidden):
    """The true error, and the coverage."""
    written = model.predict(people, ties).rename(columns=lambda name: name.removeprefix(f"{truth.name}_predicted"))
    value = written[""][hidden]
    if "_low" in written:
        return (value - truth[hidden]).abs().mean(), truth.between(written._low, written._high)[hidden].mean()
    return (value != truth[hidden]).mean(), np.mean([it in written._set[row] for row, it in truth[hidden].items()])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "target"),
    [
        *((kind, "salary") for kind in ("random", "teams", "newcomers", "bare", "bare newcomers")),
        *((kind, "desk") for kind in ("teams", "newcomers")),
    ],
)
def test_the_stated_error_and_the_coverage_hold(kind, target):
    people, ties, truth, hidden = with_gaps(kind, target)
    quick(people, ties, target, blend=kind != "teams", epochs=60).save("model")
    model = kithgraph.load("model")
    (error, coverage), gaps = outcome(model, people, ties, truth, hidden), model.evaluation.for_gaps
    stated, on_the_known = (
        each["mae"] if target == "salary" else 1 - each["accuracy"]
        for each in (gaps.metrics, model.evaluation.scores["model"].metrics)
    )
    assert gaps.people == hidden.sum()
    assert gaps.kinds[kind] > 0.85 * gaps.people
    assert stated == pytest.approx(error, rel=0.25)
    assert 0.83 <= coverage <= 0.97, "wider than the benchmark's bounds, for one draw"
    assert (error > 1.3 * on_the_known) == (kind != "random")


@pytest.mark.slow
def test_teams_that_only_a_property_shows_and_random_gaps_are_told_apart():
    truth, _, team, rng = firm()
    by_team, at_random = pd.Series(team % 5 == 2), pd.Series((team % 5 != 2) & (rng.random(SIZE) < 0.2))
    people = truth[["id", "skill", "level", "team"]].assign(salary=truth.salary.mask(by_team | at_random))
    model = quick(people, None, epochs=150)
    (far, far_covered), (near, near_covered) = (
        outcome(model, people, None, truth.salary, it) for it in (by_team, at_random)
    )
    assert model.evaluation.for_gaps.kinds["teams"] == by_team.sum()
    assert far > 2 * near
    assert min(far_covered, near_covered) > 0.8


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["newcomers", "bare"])
def test_those_who_arrive_after_training_get_honest_intervals(kind):
    people, ties, truth, hidden = with_gaps(kind)
    model = quick(people[~hidden], ties, epochs=60)
    assert model.evaluation.for_gaps.people == 0
    assert outcome(model, people, ties, truth, hidden)[1] > 0.8


@pytest.mark.slow
def test_the_stated_error_follows_who_is_missing():
    truth, ties, _, rng = firm()
    truth["salary"] += rng.normal(size=SIZE) * np.where(truth.level > 3, 15_000, 0)
    hidden = pd.Series(rng.random(SIZE) < np.where(truth.level > 3, 0.5, 0.05))
    people = truth[["id", "skill", "level"]].assign(salary=truth.salary.mask(hidden))
    model = quick(people, ties, epochs=60)
    error = outcome(model, people, ties, truth.salary, hidden)[0]
    assert model.evaluation.for_gaps.metrics["mae"] == pytest.approx(error, rel=0.2)
    assert model.evaluation.scores["model"].metrics["mae"] < 0.7 * error


@pytest.mark.slow
def test_sets_cover_the_unsure_too():
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"id": range(4000), "clue": rng.integers(6, size=4000).astype(str)})
    truth = pd.Series(np.where(people.clue < "5", people.clue, rng.choice(list("01234"), 4000))).radd("class ")
    people["kind"] = truth.where(people.id < 2000)
    written = quick(people, None, "kind", epochs=60, include=["clue"]).predict(people)[2000:]
    unsure = written[written.kind_predicted_confidence < 0.7]
    assert len(unsure) > 250
    assert np.mean([truth[row] in found for row, found in unsure.kind_predicted_set.items()]) >= 0.85


def test_someone_unlike_all_who_are_known_is_marked_whenever_they_arrive():
    people, ties, _ = teams()
    people = people.assign(level=people.id % 4 + 1, city=np.where(people.id % 3, "Oslo", "Rome")).drop(columns="team")
    usual = people[:1].assign(salary=None)
    odd = [{"level": 5}, {"city": "Lima"}, {"skill": 9.0}, {"level": None, "city": None, "skill": None}, {}, {}]
    arrivals = pd.concat([usual.assign(id=900 + n, **change) for n, change in enumerate(odd)])
    their_ties = pd.DataFrame({"source": np.repeat([900, 901, 902, 903, 905], 8), "target": np.tile(range(8), 5)})
    everyone, all_ties = pd.concat([people, arrivals], ignore_index=True), pd.concat([ties, their_ties])
    later, before = quick(people, ties), quick(everyone, all_ties)
    for model in (later, before):
        marked = model.predict(everyone, all_ties).set_index("id").salary_predicted_unfamiliar
        assert marked.loc[900:].tolist() == [True] * 5 + [False]
        assert marked.loc[:299].sum() <= 1
    assert before.evaluation.for_gaps.unfamiliar == marked.sum()


def test_where_leaves_the_others_as_neighbours_with_no_prediction():
    people, ties, _ = teams()
    people["status"] = np.where(people.id % 4, np.where(people.id % 2, "Active", "on leave"), "Left")
    gone, where = people.status == "Left", {"status": ["active", "On leave"]}
    model = quick(people, ties, where=where, features=["skill"])
    predicted = model.predict(people, ties)
    assert (predicted.salary_predicted.isna() == gone).all()
    assert model.evaluation.held_out == people.salary[~gone].count()
    assert model.evaluation.for_gaps.people == people.salary[~gone].isna().sum()
    pd.testing.assert_frame_equal(model.predict(people.assign(salary=people.salary.mask(gone, 1)), ties), predicted)
    assert not model.predict(people.assign(skill=people.skill.mask(gone, 3)), ties).equals(predicted)


@pytest.mark.parametrize(
    ("where", "error"),
    [
        ({"staus": "Active"}, "Did you mean 'status'"),
        ({"status": "Actve"}, "which no one has. Did you mean 'active'"),
        ({"salary": 1}, "cannot go by 'salary'"),
        ({"status": []}, "at least 1 item"),
        ({"status": {"not": "Left"}}, "a value or a list of values"),
    ],
)
def test_a_mistake_in_where_is_named(where, error):
    people, ties, _ = teams(60)
    with pytest.raises(KithError, match=error):
        quick(people.assign(status="Active"), ties, where=where)


def test_explain_agrees_with_what_is_written_for_a_newcomer_and_refuses_an_outsider():
    people, ties, _ = teams()
    people["exit"] = np.where(people.id == 7, "2020-01-01", None)
    people.loc[0, "salary"] = None
    ties = ties[(ties.target != 0) & ((ties.source != 0) | ~ties.source.duplicated())]
    result = fitted(prepared((people, ties), "salary", where={"exit": ""}, features=["skill"]))
    found = pipeline.case(result.model, result.dataset.graph, "Person", 0)
    written = result.predictions.frames["Person"].loc[0]
    assert result.model.evaluation.for_gaps.kinds["newcomers"] == 1
    assert list(found.prediction.values()) == pytest.approx(written.tolist(), abs=1)
    with pytest.raises(KithError, match="not about that Person"):
        pipeline.case(result.model, result.dataset.graph, "Person", 7)


@pytest.mark.parametrize(
    ("model", "trees", "clear", "says"),
    [
        (0.57, 0.5, True, "no better than a constant guess (accuracy 0.57 against 0.62)"),
        (0.621, 0.5, True, "no better than a constant guess (accuracy 0.62 against 0.62)"),
        (0.7, 0.5, False, "not clearly better than a constant guess (accuracy 0.70 against 0.62)"),
        (0.704, 0.696, True, "did not clearly help: accuracy 0.70 against 0.70"),
        (0.8, 0.7, True, "The graph helped: accuracy 0.80 against 0.70"),
    ],
)
def test_a_verdict_says_only_what_its_figures_show(model, trees, clear, says):
    accuracy = {"model": model, "trees": trees, "constant": 0.62}
    errors = {name: np.full(100, 0.3 if name == "model" and clear else 0.5) for name in accuracy}
    scores = {name: Score(metrics={"accuracy": value}) for name, value in accuracy.items()}
    assert says in verdict(HeldOut(None, None, None, scores, errors, "accuracy"), WORDING).sentence
