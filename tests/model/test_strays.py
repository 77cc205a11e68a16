"""A stray value is one person's gap, and text is read at prediction as it was in training."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

from kithgraph_core.spelling import dates
from kithgraph_gcn.features.columns import read_column
from tests.model.graphs import prepared, quick, teams

DAYS = [dt.date(2020, 1, 1) + dt.timedelta(days=9 * row) for row in range(100)]


@pytest.mark.parametrize(
    ("values", "stray"),
    [
        ([1, 2, 3, 4] * 25, "see HR"),
        ([1, 2, 3, 4] * 25, "1,234"),
        ([1, 2, 3, 4] * 25, "007"),
        ([1, 2, 3, 4] * 25, True),
        ([1, 2, 3, 4] * 25, [1, 2]),
        ([1, 2, 3, 4] * 25, DAYS[0]),
        (["1.5", "2.5"] * 50, "see HR"),
        (["1.5", "2.5"] * 50, "2,5"),
        (["$15", "$25"] * 50, "€20"),
        (["15%", "25%"] * 50, "20"),
        ([True, False] * 50, "ask"),
        (["yes", "no"] * 50, "ask"),
        (DAYS, "soon"),
        (DAYS, 2021),
        ([f"{day:%d/%m/%Y}" for day in DAYS], "12/31/2020"),
        ([f"{day:%d/%m/%Y}" for day in DAYS], "31/02/2020"),
        ([[0.5, 1.5], [1.5, 0.5]] * 50, "none yet"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_stray_is_read_as_a_gap_would_be_in_training_and_at_prediction(values, stray):
    gap, odd = (pd.Series([first, *values], dtype=object) for first in (None, stray))
    clean = read_column(gap, "x")
    for column in (read_column(odd, "x"), read_column(odd, "x", clean.kind, clean.spelling)):
        assert (column.kind, column.strays) == (clean.kind, 1)
        np.testing.assert_array_equal(column.numbers, clean.numbers)


@pytest.mark.parametrize(("name", "target"), [("skill", "salary"), ("salary", "salary"), ("grade", "grade")])
@pytest.mark.slow
def test_a_stray_costs_no_one_else_anything_and_is_reported(name, target):
    people, ties, truth = teams(120)
    people["grade"] = pd.factorize(truth.team)[0]
    gap, odd = (
        people.assign(**{name: people[name].astype(object).mask(people.id == 7, it)}) for it in (None, "see HR")
    )
    clean, model = (quick(each, ties, target, features=["skill"]) for each in (gap, odd))
    for each in (clean, model):
        pd.testing.assert_frame_equal(each.predict(odd, ties), clean.predict(gap, ties))
    assert model.evaluation.notes[0] == f"Values that could not be read, and count as gaps: {name} 1."
    assert "see HR" not in model.evaluation.model_dump_json()


def test_a_word_that_several_people_have_is_a_class_if_the_config_says_classes():
    people = pd.DataFrame({"id": range(100), "grade": ["see HR", *["Exec"] * 9, *[1, 2, 3] * 30]})
    assert prepared((people, None), "grade", task="classification").examples.task.classes == ("Exec", "1", "2", "3")


@pytest.mark.parametrize(
    ("spell", "settling", "other"),
    [
        (lambda month, day: f"{day:02}/{month:02}/2020", "25/01/2020", "01/25/2020"),
        (lambda month, day: f"{month}.{day:03}", "7.000,5", "7.5"),
    ],
    ids=["day order", "decimal mark"],
)
@pytest.mark.slow
def test_one_person_does_not_change_how_everyone_is_read_at_prediction(spell, settling, other):
    month, day = np.random.default_rng(0).integers(1, 13, (2, 150))
    people = pd.DataFrame({"id": range(150), "x": list(map(spell, month, day)), "y": month + day / 30})
    people["note"] = people.x.mask(people.id == 0, settling)
    model = quick(people.assign(x=people.note), None, "y", features=["x"])
    expected = model.predict(people.assign(x=people.note))[1:]
    for first in (None, other):
        pd.testing.assert_frame_equal(
            model.predict(people.assign(x=people.x.mask(people.id == 0, first)))[1:], expected
        )


def test_a_two_digit_year_means_what_it_meant_in_training(monkeypatch):
    year = np.random.default_rng(0).integers(40, 99, 150)
    people = pd.DataFrame({"id": range(150), "joined": [f"15 Mar {each}" for each in year], "y": year / 7})
    model = quick(people, None, "y", features=["joined"])
    expected = model.predict(people)

    class Later(dt.date):
        today = staticmethod(lambda: dt.date(2060, 1, 1))

    monkeypatch.setattr(dates, "date", Later)
    pd.testing.assert_frame_equal(model.predict(people), expected)
