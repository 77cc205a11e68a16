"""The adjusted gap recovers a planted one, and finds none where there is none."""

import numpy as np
import pandas as pd
import pytest

from kithgraph_core.disclosure import disclosed
from kithgraph_core.run import RunRecord
from kithgraph_flows.report import as_html
from kithgraph_gcn.evaluation.adjusted import TEAMS, Adjustment
from tests.model.graphs import prepared, quick, tensors_of

pytestmark = pytest.mark.slow


def segregated(gap, size=1000, seed=0):
    """Women are four in five of the worse-paid teams, and one in five of the others. Only ties show the teams."""
    rng = np.random.default_rng(seed)
    count = size // 20
    team, effect = rng.integers(count, size=size), np.sort(rng.normal(0, 0.15, count))
    woman = rng.random(size) < np.where(team < count / 2, 0.8, 0.2)
    level = rng.integers(1, 6, size) + (~woman & (rng.random(size) < 0.3))
    salary = 40_000 * np.exp(0.15 * level + effect[team] + rng.normal(0, 0.06, size)) * (1 + gap * woman)
    people = pd.DataFrame({"id": range(size), "level": level, "salary": salary.round(-1)})
    people = people.assign(gender=np.where(woman, "f", "m"), title=np.where(woman, "Ms", "Mr"))
    members, source = [np.flatnonzero(team == each) for each in range(count)], np.repeat(np.arange(size), 5)
    inside = [
        members[each][pick % len(members[each])]
        for each, pick in zip(team[source], rng.integers(1000, size=5 * size), strict=True)
    ]
    target = np.where(rng.random(len(source)) < 0.85, inside, rng.integers(size, size=len(source)))
    return people, pd.DataFrame({"source": source, "target": target})


def gap_of(people, ties, target="salary", **settings):
    dataset = prepared((people, ties), target, audit=["gender"], **settings)
    return Adjustment.of(dataset.inputs, dataset.examples, tensors_of(dataset)).gaps(people.gender.to_numpy(), 0.01)


def test_a_run_reports_the_planted_gap_and_reads_no_title():
    people, ties = segregated(-0.1)
    assert people.salary[people.gender == "f"].mean() < 0.8 * people.salary[people.gender == "m"].mean()
    model = quick(people, ties, audit=["gender"])
    (audit,) = model.evaluation.audits
    women, men = (group.adjusted_gap for group in audit.groups)
    assert model.selection.features == ("level",)
    assert audit.adjusted_for == ("level", TEAMS)
    assert women.value == pytest.approx(-0.1, abs=0.02)
    assert women.low < women.value < women.high < 0
    assert (women.against, (1 + women.value) * (1 + men.value)) == ("m", pytest.approx(1))
    assert "f" in audit.flags()["adjusted_gap"]


@pytest.mark.parametrize("seed", range(1, 6))
def test_a_planted_gap_is_recovered_within_two_points_though_the_title_is_an_input(seed):
    assert gap_of(*segregated(-0.08, seed=seed), include=["title"])["f"].value == pytest.approx(-0.08, abs=0.02)


def test_of_100_samples_with_no_gap_at_most_10_are_flagged():
    gaps = [gap_of(*segregated(0, size=400, seed=seed))["f"] for seed in range(100)]
    assert sum(gap.flagged for gap in gaps) <= 5
    assert sum(not gap.low <= 0 <= gap.high for gap in gaps) <= 10


def test_each_group_is_held_against_the_largest_other():
    people, ties = segregated(0)
    people["gender"] = np.resize(["a", "a", "a", "b", "b", "c"], 1000)
    people["salary"] *= people.gender.map({"a": 1, "b": 0.9, "c": 1.05})
    found = {name: (gap.against, gap.value) for name, gap in gap_of(people, ties).items()}
    near = lambda value: pytest.approx(value, abs=0.02)  # noqa: E731
    assert found == {"a": ("b", near(0.111)), "b": ("a", near(-0.1)), "c": ("a", near(0.05))}


def test_with_two_classes_it_is_a_difference_in_shares():
    people, ties = segregated(0, size=3000)
    people["promoted"] = np.random.default_rng(1).random(3000) < np.where(people.gender == "f", 0.2, 0.35)
    gap = gap_of(people, ties, "promoted")["f"]
    assert gap.low < -0.15 < gap.high < 0


def test_with_no_like_people_there_is_no_figure():
    people, _ = segregated(-0.1)
    bosses = people.id.groupby([people.gender, people.id // 50]).transform("first")
    assert gap_of(people, pd.DataFrame({"source": people.id, "target": bosses})) == {}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "derive",
    [
        lambda pay, level, noise: 0.1 * pay * np.exp(0.08 * noise),
        lambda pay, level, noise: (0.04 * level * pay * np.exp(0.15 * noise)).round(-2) * (level > 1),
        lambda pay, level, noise: pay / 1.03 * np.exp(0.03 * noise),
        lambda pay, level, noise: pay / np.exp(0.15 * level + 10.6) + 0.04 * noise,
    ],
    ids=["a bonus", "a bonus by level", "last year's pay", "a noisy compa-ratio"],
)
def test_the_gap_is_adjusted_for_causes_and_never_for_what_follows_from_the_pay(derive, seed):
    people, ties = segregated(-0.06, seed=seed)
    rng, woman = np.random.default_rng(100 + seed), people.gender == "f"
    people["x1"] = rng.gamma(2, 1.5 + 0.4 * people.level - 0.5 * woman).round(1)  # tenure
    people["x2"] = np.where(rng.random(1000) < 0.1 + 0.3 * woman, rng.uniform(15, 38, 1000), 40).round(1)  # hours
    people["x3"] = np.rint(22 + people.x1 + rng.gamma(3, 3, 1000))  # age
    people["salary"] *= np.exp(0.012 * people.x1) * people.x2 / 40
    people["x7"] = derive(people.salary, people.level, rng.normal(size=1000))
    dataset = prepared((people, ties), "salary", audit=["gender"], include=["x7"])
    adjustment = Adjustment.of(dataset.inputs, dataset.examples, tensors_of(dataset))
    assert (adjustment.names, adjustment.derived) == (("level", "x1", "x2", "x3", TEAMS), ("x7",))
    assert adjustment.gaps(people.gender.to_numpy(), 0.01)["f"].value == pytest.approx(-0.06, abs=0.015)


def test_the_raw_gaps_are_of_todays_known_values_and_their_parts_add_up():
    people, ties = segregated(-0.05, size=2000)
    leaver = people.id % 5 == 0
    people["exit_date"] = np.where(leaver, "2020-01-31", None)
    people["salary"] = people.salary.mask(leaver & (people.gender == "f"), 20_000).mask(people.id % 7 == 0)
    model = quick(people, ties, audit=["gender"], exclude=["exit_date"])
    (audit,) = model.evaluation.audits
    women, staff = audit.groups[0], people[~leaver].groupby("gender").salary
    assert audit.leavers == people.salary[leaver].count()
    assert women.raw_gap == pytest.approx(staff.mean()["f"] / staff.mean()["m"] - 1)
    assert women.median_gap == pytest.approx(staff.median()["f"] / staff.median()["m"] - 1)
    assert women.adjusted_gap.value == pytest.approx(-0.05, abs=0.015)
    # Three men in ten are a level higher, and a level pays 16%. The rest is in the teams that women work in.
    assert women.explained["level"] == pytest.approx(-0.3 * 0.15 * 0.87, abs=0.02)
    assert women.explained[TEAMS] < -0.08
    assert sum(women.explained.values()) + women.adjusted_gap.value == pytest.approx(women.raw_gap)

    stored = disclosed(RunRecord(selection=model.selection, evaluation=model.evaluation))
    rounded = stored.evaluation.audits[0].groups[0]
    assert rounded.raw_gap == pytest.approx(women.raw_gap, abs=0.005)
    assert all(round(each, 3) == each for each in (rounded.raw_gap, rounded.median_gap, *rounded.explained.values()))
    assert "than comparable men" in as_html(stored)
    assert f"{audit.leavers} leavers" in as_html(stored)


def test_without_teams_the_inputs_explain_all_but_the_adjusted_gap():
    people, _ = segregated(-0.05, size=2000)
    people["level"] += 3 * (people.gender == "m") * (people.id % 2)
    people["salary"] *= np.exp(0.45 * (people.gender == "m") * (people.id % 2))
    women = quick(people, audit=["gender"]).evaluation.audits[0].groups[0]
    assert women.explained["level"] < -0.15
    assert women.explained["level"] + women.adjusted_gap.value == pytest.approx(women.raw_gap, abs=0.015)
