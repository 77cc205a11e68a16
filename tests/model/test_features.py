"""Every type of property is a feature, as people really store it."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

import kithgraph
from kithgraph import KithError
from kithgraph_core.config import TargetConfig
from kithgraph_core.graph import Point
from kithgraph_gcn.features.columns import read_column
from kithgraph_gcn.features.kinds import SPELLING, Spelling
from kithgraph_gcn.tasks.scalars import read_target
from tests.model.graphs import headline, prepared, quick, reasons, teams

START = dt.datetime(2015, 1, 1, tzinfo=dt.timezone(dt.timedelta(hours=5)))
FILLER = [f"word{letter}{other}" for letter in "abcdefghijklmno" for other in "abcdefghijklmno"]
SPELLED = {
    "number": lambda u, rng: u,
    "boolean": lambda u, rng: bool(u > 0.5),
    "category": lambda u, rng: rng.choice(["Sales", "sales ", "SALES"]) if u > 0.5 else "Legal",
    "date": lambda u, rng: (START + dt.timedelta(days=3000 * u)).date(),
    "zoned": lambda u, rng: START + dt.timedelta(days=3000 * u),
    "local": lambda u, rng: START.replace(tzinfo=None) + dt.timedelta(days=3000 * u),
    "time": lambda u, rng: (START + dt.timedelta(hours=6 + 12 * u)).timetz(),
    "duration": lambda u, rng: dt.timedelta(days=900 * u),
    "place": lambda u, rng: Point((170 + 20 * u - 360 * (u > 0.5), rng.uniform(-5, 5)), geographic=True),
    "desk": lambda u, rng: Point((rng.random(), u)),
    "tags": lambda u, rng: [*rng.choice(FILLER[:9], 2), *["Python"] * int(u > 0.5)],
    "vector": lambda u, rng: [*rng.normal(size=5), u],
    "text": lambda u, rng: " ".join([*rng.choice(FILLER, 8), "Senior, leads." if u > 0.5 else "Learning!"]),
    "number as text": lambda u, rng: f"${90_000 * u + 1000:,.2f}",
    "some numbers as text": lambda u, rng: rng.choice(np.array([u, str(u)], object)),
    "some dates as text": lambda u, rng: (str if rng.random() < 0.5 else lambda day: day)(SPELLED["date"](u, rng)),
    "code": lambda u, rng: [900, 10, 55][int(u > 0.5) + int(u > 0.5 and rng.random() < 0.5)],
}


@pytest.mark.parametrize("kind", SPELLED)
@pytest.mark.slow
def test_a_signal_in_any_type_is_found_and_survives_saving(kind, tmp_path):
    rng = np.random.default_rng(0)
    hidden = rng.random(160)
    people = pd.DataFrame({"id": range(160), "y": hidden + rng.normal(0, 0.1, 160)})
    people["clue"] = pd.Series(
        [SPELLED[kind](u, rng) if row % 25 else None for row, u in enumerate(hidden)], dtype=object
    )
    model = quick(people, None, "y", epochs=50)
    assert headline(model) > 0.45
    model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(kithgraph.load(tmp_path / "model").predict(people), model.predict(people))


@pytest.mark.slow
def test_spelling_does_not_change_the_predictions():
    people, ties, _ = teams(120)
    people["hired"] = [dt.date(2020, 1, 1) + dt.timedelta(days=7 * (row % 50)) for row in range(120)]
    messy = people.assign(
        team=people.team.where(people.id % 2 == 0, people.team.str.upper() + " "),
        skill=people.skill.astype(object).where(people.id % 3 == 0, people.skill.map(repr)),
        hired=people.hired.map(lambda day: day.strftime("%d.%m.%Y")),
        salary=people.salary.astype(object).where(people.salary.notna(), "n/a"),
    )
    one, other = (quick(each, ties).predict(each, ties).salary_predicted for each in (people, messy))
    np.testing.assert_allclose(one, other, atol=1)


@pytest.mark.slow
def test_a_gap_is_information():
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"id": range(150), "bonus": np.where(rng.random(150) < 0.5, rng.random(150), np.nan)})
    people["y"] = people.bonus.isna() + rng.normal(0, 0.2, 150)
    assert headline(quick(people, None, "y", epochs=50)) > 0.7


@pytest.mark.slow
def test_gaps_infinities_and_constants_give_finite_varied_predictions():
    people, ties, _ = teams(120)
    people["tenure"] = [None] * 10 + [np.nan, np.inf, 1e300] + list(range(107))
    model = quick(people.assign(planet="Earth"), ties)
    predicted = model.predict(people, ties).salary_predicted
    assert np.isfinite(predicted).all()
    assert predicted.nunique() > 100
    assert reasons(model.selection)["planet"] == "the same for everyone"
    assert "tenure 12" in model.evaluation.notes[0]


def test_a_vector_may_be_absent_but_not_of_another_length():
    people, ties, _ = teams(60)
    people["style"] = [None, [], *np.random.default_rng(0).normal(size=(58, 4)).tolist()]
    assert prepared((people, ties), "salary").inputs.columns["style"].present.sum() == 58
    people.at[41, "style"] = [0.1, 0.2, 0.3]
    with pytest.raises(KithError, match=r"'style'.*length 4.*key 41.*length 3") as caught:
        prepared((people, ties), "salary")
    assert "41" not in caught.value.message


def test_an_amount_in_thousands_is_a_number_as_a_target_and_as_an_input():
    people, _, truth = teams(120)
    thousands = (truth.salary // 1000).astype(int)
    people["salary"] = [f"{it}k" if row % 3 else it * 1000 for row, it in enumerate(thousands)]
    assert prepared((people, None), "salary").examples.task.name == "regression"
    assert prepared((people, None), "skill").inputs.columns["salary"].numbers.tolist() == (1000 * thousands).tolist()


@pytest.mark.parametrize("hours", [9, -5])
def test_a_zoned_moment_falls_on_the_day_of_its_own_clock(hours):
    zone = dt.timezone(dt.timedelta(hours=hours))
    moments = [dt.datetime(2024, 3, 1, tzinfo=zone), dt.datetime(9999, 12, 31, 23, 59, 59, tzinfo=zone)]
    for cells in (moments, [it.isoformat() for it in moments]):
        days = read_column(pd.Series(cells, dtype=object), "end").numbers
        assert [dt.date.fromordinal(int(day)) for day in days] == [it.date() for it in moments]


def test_a_model_that_was_stored_earlier_reads_as_it_was_trained():
    earlier = SPELLING.load({"decimal": None, "day_first": None, "last_year": 2036})
    for spelling in (earlier, SPELLING.load(SPELLING.dump(earlier))):
        assert read_column(pd.Series(["85k", "7"]), "pay", "number", spelling).present.tolist() == [False, True]
        assert read_column(pd.Series([START]), "hired", "date", spelling).numbers[0] == START.toordinal() - 5 / 24
        assert (
            read_target(pd.Series(["50k", "60k"]), "band", TargetConfig(), "classification", spelling).values[0]
            == "50k"
        )
    assert SPELLING.load(SPELLING.dump(Spelling())) == Spelling()


def test_an_unclear_property_is_named_with_its_cause():
    people, ties, _ = teams(60)
    people["hired"] = [f"0{1 + row % 9}/0{1 + row % 7}/2024" for row in range(60)]
    assert "whether the day or the month" in reasons(prepared((people, ties), "salary").selection)["hired"]
    with pytest.raises(KithError, match="'hired' holds dates"):
        prepared((people, ties), "salary", include=["hired"])


@pytest.mark.slow
def test_integer_codes_are_classes_and_recoding_changes_nothing():
    people, ties, _ = teams(150, count=3)
    results = []
    for codes in ([0, 1, 2], [900, 10, 55]):
        coded = people.assign(unit_of=people.team.map({f"team {n}": code for n, code in enumerate(codes)}))
        model = quick(coded, ties, "unit_of", features=[])
        predicted = model.predict(coded, ties).unit_of_predicted
        assert (model.evaluation.task, predicted.dtype) == ("classification", np.int64)
        results.append([codes.index(code) for code in predicted])
    assert results[0] == results[1]
    assert prepared((coded, ties), "unit_of", task="regression").examples.task.name == "regression"


@pytest.mark.parametrize(
    ("name", "values", "task"),
    [
        ("salary", [40_000, 50_000, 60_000] * 40, "regression"),
        ("rating", list(range(20, 60)) * 3, "regression"),
        ("department", list(range(40)) * 3, "classification"),
        ("level", [1, 2, 3, 4, 5] * 24, "classification"),
        ("y", [code**3 for code in range(30)] * 10, "classification"),
        ("y", ["1200.50", "990", "1500.25"] * 40, "regression"),
    ],
)
def test_the_task_is_inferred(name, values, task):
    assert prepared((pd.DataFrame({"id": range(len(values)), name: values}), None), name).examples.task.name == task


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([1.5] * 4 + [2.5] * 5, "at least 10 people"),
        ([True] * 30, "one class.*absent = false"),
        ([f"person {n}" for n in range(60)], "60 among 60"),
        ([dt.date(2020, 1, 1 + n) for n in range(20)], r"another kind \(date\)"),
    ],
)
def test_a_target_that_cannot_be_learned_is_refused(values, cause):
    with pytest.raises(KithError, match=cause):
        quick(pd.DataFrame({"id": pd.Series(range(80)), "y": pd.Series(values, dtype=object)}), None, "y")


def test_classes_stored_as_text_come_back_as_they_are_stored():
    people, ties, truth = teams(150)
    spelled = np.where(truth.team == "team 0", np.where(people.id % 5, "no", "N"), "Yes")
    people["remote"] = pd.Series(spelled).where(people.id % 7 > 0, "n/a")
    model = quick(people, ties, "remote", features=[])
    predicted = model.predict(people, ties)
    assert (model.evaluation.positive_class, set(predicted.remote_predicted)) == ("Yes", {"Yes", "no"})
    assert ((predicted.remote_predicted_probability > 0.5) == (truth.team != "team 0")).mean() > 0.9


def test_absent_can_mean_false():
    people, ties, truth = teams(150)
    people["left"] = pd.Series(True, people.index, object).where(truth.team == "team 0")
    model = quick(people, ties, "left", absent=False, features=[])
    assert headline(model) > 0.9
    assert set(model.predict(people, ties).left_predicted) == {True, False}


@pytest.mark.slow
def test_a_new_title_and_a_blank_newcomer_are_scored():
    people, ties, truth = teams(120)
    trade = truth.team.map({"team 0": "Engineer", "team 1": "Seller", "team 2": "Lawyer", "team 3": "Nurse"})
    people["title"] = np.where(truth.skill > 0, "Senior ", "") + trade
    model = quick(people, ties, "team")
    new = pd.concat([people, pd.DataFrame({"id": [900, 901], "title": ["Astronaut", None]})], ignore_index=True)
    predicted = model.predict(new, ties)
    assert "title" in model.selection.features
    assert set(predicted.team_predicted) == set(truth.team)
    assert predicted.team_predicted_confidence.between(0, 1).all()


@pytest.mark.slow
def test_many_rare_tags_that_each_move_the_value_are_learnt_and_saved():
    rng = np.random.default_rng(0)
    worth, held = rng.normal(0, 1, 400), rng.integers(400, size=(1200, 3))
    truth = worth[held].sum(axis=1) + rng.normal(0, 0.2, 1200)
    people = pd.DataFrame({"id": range(1200), "skills": [[f"s{it}" for it in row] for row in held], "pay": truth})
    people.loc[1000:, "pay"] = None
    kithgraph.fit(people, target="pay", epochs=20).save("pay.safetensors")
    predicted = kithgraph.load("pay.safetensors").predict(people).pay_predicted
    assert ((predicted - truth)[1000:] ** 2).mean() < 0.1 * truth.var()
