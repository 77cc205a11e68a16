"""Values that are not values, counts, and amounts on several scales."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

import kithgraph
from kithgraph import KithError
from tests.model.graphs import prepared, quick, teams


@pytest.fixture
def staff():
    _, ties, people = teams()
    rng = np.random.default_rng(0)
    people["years"] = rng.integers(0, 12, 300)
    people["rating"] = rng.integers(1, 6, 300)
    people["hired"] = [dt.date(2010, 1, 1) + dt.timedelta(int(days)) for days in rng.integers(5000, size=300)]
    return people, ties, rng


def coded(people, name, code, every=10):
    return people.assign(**{name: people[name].astype(object).mask(people.id % every == 3, code)})


def codes(dataset):
    return {each.name: each.values for each in dataset.selection.missing}


@pytest.mark.parametrize("code", [99999, 999999.0, 9999999.99, -1, -999, 0, 88888, "99999", "Unknown", "TBD"])
def test_a_code_in_an_amount_is_a_gap(staff, code):
    people, ties, _ = staff
    dataset = prepared((coded(people, "salary", code).rename(columns={"salary": "lohn"}), ties), "lohn")
    assert dataset.counts["gaps"] == 30
    assert dataset.examples.task.name == "regression"
    assert any(note.startswith("Read as gaps") and "in lohn (30)" in note for note in dataset.notes)


@pytest.mark.parametrize("code", ["Unknown", "N/A", "not specified", "?", "unbekannt", "NA", "(blank)", "未知"])
def test_a_word_for_unknown_is_no_class(staff, code):
    people, ties, _ = staff
    task = prepared((coded(people, "team", code, every=4), ties), "team").examples.task
    assert sorted(task.classes) == [f"team {n}" for n in range(4)]


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("years", -1),
        ("years", 99),
        ("rating", 9),
        ("skill", -999),
        ("team", "unknown"),
        ("hired", dt.date(1900, 1, 1)),
        ("hired", dt.date(1970, 1, 1)),
        ("hired", dt.date(9999, 12, 31)),
    ],
)
def test_a_code_in_a_feature_is_a_gap(staff, name, code):
    people, ties, _ = staff
    dataset = prepared((coded(people, name, code), ties), "salary")
    assert codes(dataset).keys() == {name}
    assert (dataset.inputs.columns[name].present == (people.id % 10 != 3)).all()


def test_real_values_that_look_like_codes_stay(staff):
    people, ties, rng = staff
    people["change"] = rng.integers(-3, 4, 300)
    people["vote"] = rng.integers(-1, 2, 300)
    people["score"] = rng.integers(90, 101, 300)
    people["region"] = rng.choice(["NA", "EU", "APAC"], 300)
    people["degree"] = rng.choice(["None", "Bachelor", "Master"], 300)
    people["bonus"] = np.where(rng.random(300) < 0.2, 0, rng.integers(4000, 9000, 300))
    people["provision"] = np.where(people.team == "team 0", 0, rng.integers(4000, 9000, 300))
    people["price"] = rng.choice([9999, 19999, 29999, 49999], 300)
    for target in ("salary", "years", "bonus", "provision", "region", "degree", "vote"):
        assert codes(prepared((people, ties), target)) == {}


def test_missing_settles_it_either_way(staff):
    people, ties, _ = staff
    odd = coded(coded(people, "salary", 99999), "rating", 7)
    assert codes(prepared((odd, ties), "salary")) == {"salary": ("99999",)}
    assert prepared((odd, ties), "salary", missing=[]).counts["known"] == 300
    assert codes(prepared((odd, ties), "salary", missing={"rating": 7})) == {"salary": ("99999",), "rating": ("7",)}
    note = prepared((odd, ties), "salary", missing=[7]).notes[0]
    assert f"values: 7 in rating (30), 7 in years ({(odd.years == 7).sum()})." in note
    with pytest.raises(KithError, match="Did you mean 'rating'"):
        prepared((odd, ties), "salary", missing={"ratng": 7})


def test_a_code_is_not_the_absent_value(staff):
    people, ties, _ = staff
    people["left"] = np.select([people.skill > 1, people.id % 10 == 3], ["yes", "unknown"], None)
    assert prepared((people, ties), "left", absent=False).counts["gaps"] == (people.left == "unknown").sum()


def test_a_saved_model_reads_codes_as_gaps(staff):
    people, ties, _ = staff
    with_codes = coded(coded(people, "salary", 99999), "years", -1, every=7)
    blank = coded(coded(people, "salary", None), "years", None, every=7)
    quick(with_codes, ties).save("model")
    pd.testing.assert_frame_equal(
        kithgraph.load("model").predict(with_codes, ties), quick(blank, ties).predict(blank, ties)
    )


@pytest.mark.parametrize(
    "draw",
    [lambda rng: rng.poisson(2, 300), lambda rng: rng.integers(20, size=300), lambda rng: rng.geometric(0.25, 300)],
)
def test_counts_are_numbers(staff, draw):
    people, ties, rng = staff
    assert prepared((people.assign(fehltage=draw(rng)), ties), "fehltage").examples.task.name == "regression"


def test_ratings_and_numbered_groups_are_classes(staff):
    assert prepared(staff[:2], "rating").examples.task.name == "classification"
    _, ties, people = teams(count=14)
    people["abteilung"] = people.pop("team").str.removeprefix("team ").astype(int)
    assert prepared((people, ties), "abteilung").task_reason == "the whole numbers are shared as codes are"


def test_a_few_worded_values_do_not_cost_a_column(staff):
    people, ties, _ = staff
    people["years"] = people.years.astype(str).mask(people.id % 30 == 0, "Less than 1 year")
    column = prepared((people, ties), "salary").inputs.columns["years"]
    assert (column.kind, column.present.sum()) == ("number", 290)


@pytest.mark.parametrize("factors", [{"hourly": 1 / 2080, "annual": 1}, {"EUR": 1, "JPY": 160, "SEK": 11}])
def test_each_person_is_predicted_on_their_own_scale(staff, factors):
    people, ties, rng = staff
    people["basis"] = rng.choice([*factors], 300)
    truth = (people.salary * people.basis.map(factors)).round(2)
    people["salary"] = truth.where(people.id % 5 > 0)
    people.loc[[0, 1], "basis"] = None
    quick(people, ties, epochs=60, features=["skill", "basis"]).save("model")
    predicted = (
        kithgraph.load("model").predict(people, ties).rename(columns=lambda name: name.removeprefix("salary_predicted"))
    )
    error = np.abs(np.log(predicted[""] / truth))[1:]
    assert error.max() < 0.7
    assert error.groupby(people.basis).mean().max() < 0.15
    assert truth.between(predicted._low, predicted._high).groupby(people.basis).mean().min() > 0.8
    assert predicted._unfamiliar[0]
    assert predicted._high[0] > 100 * predicted._low[0], "nothing tells this person's scale"


def test_a_wide_range_of_levels_is_one_scale(staff):
    people, ties, _ = staff
    people["salary"] = np.rint(people.salary * 2.0**people.rating)
    assert prepared((people, ties), "salary").reading.scales is None
