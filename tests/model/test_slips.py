"""Slips in the data, the best simple rule, and the error by group."""

import numpy as np
import pandas as pd
import pytest

import kithgraph

QUICK = {"preset": "paper", "epochs": 60}


def staff(size=300):
    rng = np.random.default_rng(0)
    level = rng.integers(1, 7, size)
    pay = (25_000 * np.exp(0.3 * level + rng.normal(0, 0.02 * level))).round().astype(int)
    columns = {
        "level": level,
        "pay": pay,
        "age": rng.integers(20, 65, size),
        "site": rng.choice(["Oslo", "Lima"], size),
    }
    return pd.DataFrame({"id": range(size), **columns})


def evaluation(people):
    return kithgraph.fit(people, target="pay", **QUICK).evaluation


@pytest.mark.slow
def test_a_zero_too_many_or_too_few_is_named_and_a_high_earner_is_not():
    people = staff()
    assert evaluation(people).slips == ()
    junior, senior, chief = (people.index[people.level == level][0] for level in (1, 5, 6))
    people.loc[[junior, senior, chief], "pay"] = 335_000, 11_200, 330_000
    people.loc[9, "age"] = 430
    people.loc[people.index[people.level == 6][1], "pay"] = 1_487_351
    found = " ".join(kithgraph.fit(people, target="pay").evaluation.slips)
    assert f"pay 335,000 of id {junior} may have an extra zero" in found
    assert f"pay 11,200 of id {senior} may have a zero too few" in found
    assert "age 430 of id 9 may have an extra zero" in found
    assert found.count("may have") == 3


def test_a_long_tail_is_no_slip():
    people = staff().assign(pay=np.exp(np.random.default_rng(1).normal(9, 2, 300)).round())
    assert evaluation(people.assign(followers=people.pay.to_numpy()[::-1])).slips == ()


@pytest.mark.parametrize(
    ("usual", "other", "is_slip"),
    [
        ("Human Resources", "HR", True),
        ("Research and Development", "R&D", True),
        ("Engineering", "Eng.", True),
        ("Marketing", "Marketting", True),
        ("Finance", "Fiannce", True),
        ("Customer Care", "customer-care", True),
        ("Team A", "Team B", False),
        ("Junior Engineer", "Senior Engineer", False),
        ("Analyst II", "Analyst III", False),
        ("Level 10", "Level 11", False),
        ("C++", "C#", False),
        ("Austria", "Australia", False),
    ],
)
def test_two_names_for_one_category(usual, other, is_slip):
    people = staff(80).assign(unit=[other] * 4 + [usual, "Legal"] * 38)
    expected = f"unit has '{other}' (4) beside '{usual}' (38), which may be the same."
    assert kithgraph.fit(people, target="pay", preset="paper", epochs=1).evaluation.slips == (expected,) * is_slip


def test_the_error_by_level_and_the_rule_that_goes_by_it():
    people = staff()
    people.loc[:3, "site"] = "Tiny"
    model = kithgraph.fit(people, target="pay", **QUICK)
    found, errors = model.evaluation, (model.predict(people).pay_predicted - people.pay).abs()
    levels = found.diagnostics.by_input["level"]
    assert [(it.name, it.people) for it in levels] == [(str(k), n) for k, n in people.groupby("level").size().items()]
    assert [it.error for it in levels] == pytest.approx(errors.groupby(people.level).mean().tolist(), rel=0.01)
    assert found.diagnostics.by_input.keys() == {"level", "site"}
    assert "Tiny" not in found.model_dump_json()

    by_level = (people.pay - np.exp(np.log(people.pay).groupby(people.level).transform("mean"))).abs().mean()
    assert found.rule == "level"
    assert by_level < found.scores["rule"].metrics["mae"] < 1.1 * by_level
