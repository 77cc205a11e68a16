"""A roster that was exported today: what leaving has changed is left out, and honest predictors stay."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from kithgraph_core.findings import LEAKAGE
from tests.model.graphs import reasons
from tests.model.rosters import END, QUIET, as_exported, chat, dataset, days, roster

RNG = np.random.default_rng
CHANGED = {
    "a status": lambda it, left: np.where(left, "Left", "Active"),
    "a status that is stale for some": lambda it, left: np.where(left ^ (it.id % 40 == 0), "x", "y"),
    "a flag": lambda it, left: ~left,
    "a reason": lambda it, left: pd.Series(RNG(0).choice(["pay", "boss", "move"], len(it)), it.index).where(left),
    "a department for some leavers": lambda it, left: it.department.mask(left & (it.id % 3 == 0), "Alumni"),
    "a manager's id": lambda it, left: (it.id % 30).mask(left),
    "pay set to nothing": lambda it, left: (50_000 + it.id % 97 * 100).mask(left, 0),
    "a last score": lambda it, left: RNG(0).normal(7, 1, len(it)) - 4 * left,
    "a last review": lambda it, left: it.exit_date.fillna(END) - days(RNG(0).integers(1, 365, len(it))),
    "its year": lambda it, left: (it.exit_date.fillna(END) - days(RNG(0).integers(1, 365, len(it)))).dt.year,
    "years of service": lambda it, left: (it.exit_date.fillna(END) - it.hire_date).dt.days // 365,
    "days since a login": lambda it, left: (END - it.exit_date.fillna(END)).dt.days + RNG(0).integers(9, size=len(it)),
    "a tag": lambda it, left: [["staff", "alumni"][: 1 + gone] for gone in left],
}


@pytest.mark.parametrize("change", CHANGED)
def test_what_leaving_changed_is_left_out_whatever_its_name(change):
    people, ties = as_exported(*roster())
    people = people.assign(x=CHANGED[change](people, people.exit_date.notna()))
    found = reasons(dataset(people, ties).selection)
    assert found.keys() == {"x"}
    assert found["x"].startswith(LEAKAGE.message)


def test_so_is_a_status_that_was_set_after_the_day_and_include_brings_it_back():
    people, ties = roster()
    people = people.assign(status=np.where(people.exit_date.notna(), "Left", "Active"))
    assert reasons(dataset(people, ties).selection).keys() == {"status"}
    assert "status" in dataset(people, ties, include=["status"]).selection.features


def test_honest_strong_predictors_stay_but_for_the_few_that_seem_to_drift_by_chance():
    left_out = []
    for size, seed in product([250, 1500], range(6)):
        people, ties = as_exported(*roster(size, seed, strength=1.3))
        people = people.assign(cohort=people.hire_date.dt.year, graduated=people.hire_date - days(400 + people.id))
        left_out += dataset(people, ties).selection.left_out
    assert all("no history" in each.reason for each in left_out)
    assert len(left_out) <= 3, "That is one in twenty of the sixty properties."


def test_so_do_interns_who_all_leave_within_months():
    people, ties = roster(400, years=6)
    intern = people.id % 4 == 0
    people = people.assign(intern=intern, exit_date=people.exit_date.mask(intern, people.hire_date + days(100)))
    assert "intern" in dataset(*as_exported(people[people.hire_date > END - days(2190)], ties)).selection.features


@pytest.mark.parametrize("lost", ["source", "target"])
@pytest.mark.parametrize("dated", [False, True])
def test_ties_that_leavers_have_lost_are_left_out(lost, dated):
    people, ties = as_exported(*roster())
    managers = RNG(0).choice(people.id.sample(120, random_state=0), len(people))
    reports = pd.DataFrame({"source": people.id, "target": managers, "type": "REPORTS_TO"})
    reports = reports.assign(since=people.hire_date) if dated else reports
    reports = reports[~reports[lost].isin(people.id[people.exit_date.notna()])]
    assert reasons(dataset(people, pd.concat([ties, reports])).selection).keys() == {
        "(:Person)-[:REPORTS_TO]->(:Person)"
    }


def test_so_are_ties_that_replaced_earlier_ones():
    """Only each person's latest team is on record, with the day on which they moved to it."""
    people, ties = as_exported(*roster())
    moved = people.hire_date + (people.exit_date.fillna(END) - people.hire_date) * RNG(0).uniform(
        0.5, 0.95, len(people)
    )
    teams = pd.DataFrame(
        {"source": people.id, "target": people.id % 9, "since": moved, "type": "IN", "target_label": "Team"}
    )
    assert "replaced" in reasons(dataset(people, pd.concat([ties, teams])).selection)["(:Person)-[:IN]->(:Team)"]


def test_so_are_a_teams_rate_of_leaving_and_a_reason_on_a_contract():
    people, ties = as_exported(*roster())
    team, left = people.id % 40, people.exit_date.notna()
    teams = pd.DataFrame({"id": range(40), "x": left.groupby(team).mean(), "floor": np.arange(40) % 5})
    members = pd.DataFrame({"source": people.id, "target": team, "type": "IN", "target_label": "Team"})
    members = members.assign(note=left.map({True: "resigned"}), hours=people.id % 3 * 10)
    selection = dataset(people, pd.concat([ties, members]), context={"Team": teams}).selection
    assert reasons(selection).keys() == {"Team.x", "IN.note"}


def test_for_silence_so_are_a_last_login_and_a_count_of_messages():
    people, ties = as_exported(*chat())
    own = ties.groupby("source").time
    people = people.assign(a=own.max(), b=own.size().reindex(people.id, fill_value=0), c=people.id % 3)
    assert reasons(dataset(people, ties, QUIET).selection).keys() == {"a", "b"}
