"""Scores, intervals and probabilities mean what they say."""

import numpy as np
import pandas as pd
import pytest

import kithgraph
from kithgraph_gcn import pipeline
from kithgraph_gcn.evaluation.compare import why_worse
from tests.model.graphs import QUICK, fitted, headline, prepared, quick, teams

pytestmark = pytest.mark.slow


def test_it_beats_its_baselines_and_says_that_the_graph_helped(salary_model, team_model):
    for model in (salary_model, team_model):
        assert headline(model) > max(headline(model, "trees"), headline(model, "constant")) + 0.2
        assert model.evaluation.verdict.startswith("The graph helped")
    assert headline(salary_model) > headline(salary_model, "neighbours") + 0.2


def test_random_ties_are_not_said_to_help():
    people, ties, _ = teams()
    people["salary"] = 50_000 + 9000 * people.skill + np.random.default_rng(0).normal(0, 6000, len(people))
    assert quick(people, ties, exclude=["team"]).evaluation.verdict.startswith("The graph did not clearly help")


def test_the_reported_score_pools_the_predictions_of_the_known(company, salary_model):
    people, ties, truth = company
    predicted = salary_model.predict(people, ties)
    known = people.salary.notna()
    error = (predicted.salary_predicted - truth.salary).abs()
    assert salary_model.evaluation.scores["model"].metrics["mae"] == pytest.approx(error[known].mean(), rel=1e-4)
    assert error[~known].mean() == pytest.approx(error[known].mean(), rel=0.25)
    assert predicted.salary_predicted.isin(people.salary).mean() < 0.02  # Whole amounts may meet by chance.


def test_a_wild_salary_is_not_followed_and_spoils_nothing(company, salary_model):
    people, ties, truth = company
    wild, person = people.copy(), people.salary.first_valid_index()
    wild.loc[person, "salary"] *= 100
    before = salary_model.predict(people, ties).salary_predicted
    assert salary_model.predict(wild, ties).salary_predicted[person] == before[person]
    after = kithgraph.fit(wild, ties, target="salary", exclude=["team"]).predict(wild, ties).salary_predicted
    assert after[person] == pytest.approx(before[person], rel=0.1)
    assert (after - truth.salary).abs().mean() < 1.15 * (before - truth.salary).abs().mean()


@pytest.mark.parametrize(("target", "chance"), [("salary", 0.03), ("team", 0.33)])
def test_a_shuffled_target_scores_as_chance(company, target, chance):
    people, ties, _ = company
    shuffled = people.assign(**{target: people[target].sample(frac=1, random_state=0).to_numpy()})
    model = kithgraph.fit(shuffled, ties, target=target, features=["skill"])
    assert headline(model) < chance
    assert model.evaluation.verdict.endswith("so do not rely on it.")


def test_the_test_peoples_values_decide_nothing():
    people, ties, _ = teams()
    people["part"] = np.array(["train", "train", "Validation", "test"])[people.id % 4]
    scrambled = people.copy()
    scrambled.loc[people.part == "test", "salary"] = np.arange(75) * 1e6
    one, other = (quick(each, ties, split="part", blend=True) for each in (people, scrambled))
    pd.testing.assert_frame_equal(one.predict(people, ties), other.predict(scrambled, ties))
    assert headline(one) > 0.5 > headline(other)


def test_row_order_does_not_matter_but_the_seed_does():
    people, ties, _ = teams(150)
    expected = quick(people, ties, blend=True).predict(people, ties)
    mixed = people.sample(frac=1, random_state=1).iloc[:, ::-1], ties.sample(frac=1, random_state=1)
    pd.testing.assert_frame_equal(quick(*mixed, blend=True).predict(*mixed).sort_index(), expected, check_exact=True)
    assert not quick(people, ties, blend=True, seed=1).predict(people, ties).equals(expected)


def test_intervals_cover_both_halves_of_unequal_noise():
    rng = np.random.default_rng(0)
    people, ties, _ = teams(2400, ties_each=2)
    people["noisy"] = people.id % 2 == 0
    truth = 10 * people.skill + rng.normal(size=2400) * np.where(people.noisy, 8, 1.5)
    people["score"] = truth.where(people.id < 1400)
    predicted = quick(people, ties, "score", features=["skill", "noisy"], epochs=60).predict(people, ties)[1400:]
    covered = truth[1400:].between(predicted.score_predicted_low, predicted.score_predicted_high)
    width = (predicted.score_predicted_high - predicted.score_predicted_low).groupby(people.noisy).mean()
    assert covered.groupby(people.noisy).mean().min() >= 0.85
    assert 0.87 <= covered.mean() <= 0.94
    assert width[True] > 2.5 * width[False]


def test_probabilities_are_calibrated_and_sets_cover():
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"id": range(3000), "a": rng.normal(size=3000)})
    chance = 1 / (1 + np.exp(-1.5 * people.a))
    truth = pd.Series(rng.random(3000) < chance)
    people["remote"] = truth.astype(object).where(people.id < 1500)
    model = kithgraph.fit(people, target="remote", **QUICK)
    predicted = model.predict(people)[1500:]
    assert model.evaluation.positive_class == "true"
    assert (predicted.remote_predicted_probability - chance[1500:]).abs().mean() < 0.04
    sets = zip(truth[1500:], predicted.remote_predicted, predicted.remote_predicted_set, strict=True)
    covered, chosen_first = np.mean([(value in found, found[0] == chosen) for value, chosen, found in sets], axis=0)
    assert 0.87 <= covered <= 0.94
    assert chosen_first == 1


@pytest.mark.parametrize("settings", [QUICK | {"epochs": 80}, pytest.param({}, marks=pytest.mark.slow)], ids=str)
def test_rare_classes_are_not_ignored(settings):
    rng = np.random.default_rng(0)
    left = np.arange(4011) < 10
    people = pd.DataFrame({"id": range(4011), "mood": rng.normal(size=4011) - 3.5 * left})
    people["status"] = [*np.where(left, "left", "stayed")[:-1], "on the moon"]
    scores = kithgraph.fit(people, target="status", **settings).evaluation.scores
    assert scores["model"].recall["left"] >= 0.3
    assert scores["constant"].recall == {"left": 0, "all others": 0, "stayed": 1}


@pytest.mark.parametrize("others", [["here"], ["here", "there"]])
def test_a_class_that_few_people_hold_is_not_named(others):
    people, ties, _ = teams(120)
    people["place"] = ["on the moon", *np.resize(others, 119)]
    assert "moon" not in quick(people, ties, "place").evaluation.model_dump_json()


def test_only_a_clearly_worse_model_is_called_worse():
    frames = teams()[:2]
    good, again, poor = (
        fitted(prepared(frames, "salary", model=QUICK | more))
        for more in ({}, {"learning_rate": 0.0098}, {"learning_rate": 1e-5})
    )
    assert "out-of-fold error" in pipeline.why_worse(poor, good.model, good.dataset.graph)
    assert pipeline.why_worse(good, poor.model, poor.dataset.graph) is None
    assert pipeline.why_worse(good, good.model, good.dataset.graph) is None
    worse, better = sorted((good, again), key=lambda each: headline(each.model))
    assert headline(worse.model) < headline(better.model)
    assert pipeline.why_worse(worse, better.model, better.dataset.graph) is None


@pytest.mark.parametrize(
    ("excess", "noise", "refused"), [(0.025, 0, False), (0.035, 0, True), (0.1, 2, False), (0.5, 2, True)]
)
def test_a_new_model_may_be_three_percent_worse_or_worse_by_chance(excess, noise, refused):
    current = np.random.default_rng(0).exponential(size=400)
    new = current * (1 + excess) + noise * np.resize([1, -1], 400)
    assert bool(why_worse(new, current)) == refused
