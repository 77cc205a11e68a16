"""Totals: known values as they are, gaps at their expected value, and a range that is as wide as it must be."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from kithgraph_core.errors import ConfigError, DataError
from kithgraph_core.forecast import today
from kithgraph_gcn.evaluation.group_effects import Variances
from kithgraph_gcn.evaluation.sharing import by_selection
from tests.model.graphs import quick, teams

COLUMNS = ["group", "people", "known", "total", "low", "high", "mean"]


def firm(size=900, seed=0, noise=0.1, team_effect=0.0, hidden=0.4):
    """Teams of ten under a manager, in six departments. Gives the people, their ties and the true salaries."""
    rng = np.random.default_rng(seed)
    team, skill = np.arange(size) // 10, rng.normal(size=size)
    department = rng.integers(6, size=size)
    people = pd.DataFrame({"id": np.arange(size), "skill": skill, "department": [f"d{it}" for it in department]})
    logs = 0.3 * skill + 0.15 * department + rng.normal(0, team_effect, size)[team] + rng.normal(0, noise, size)
    truth = pd.Series(np.rint(40_000 * np.exp(logs)))
    ties = pd.DataFrame({"source": people.id, "target": team * 10, "type": "REPORTS_TO"}).query("source != target")
    return people.assign(salary=truth.mask(rng.random(size) < hidden)), ties, truth


def fit(people, ties=None, target="salary", **settings):
    return quick(people, ties, target, **{"blend": True} | settings)


def row(totals, group=None):
    (found,) = totals[totals.group.isna() if group is None else totals.group == group].itertuples()
    return found


@pytest.fixture(scope="module")
def plain():
    people, ties, truth = firm()
    return fit(people, ties), people, ties, truth


def test_groups_add_up_to_everyone_and_to_the_written_means(plain):
    model, people, ties, truth = plain
    totals, written = model.totals(people, ties, by="department"), model.predict(people, ties)
    assert [*totals] == COLUMNS
    assert totals.group.tolist() == [None, "d0", "d1", "d2", "d3", "d4", "d5"]
    added = people.salary.fillna(written.salary_predicted_mean).groupby(people.department)
    assert totals.total[1:].tolist() == pytest.approx(added.sum().tolist(), abs=0.01)
    assert totals["mean"][1:].tolist() == pytest.approx(added.mean().tolist())
    assert totals.known[1:].tolist() == people.groupby("department").salary.count().tolist()
    everyone = row(totals)
    assert (everyone.people, everyone.total) == (900, pytest.approx(totals.total[1:].sum()))
    assert everyone.low < truth.sum() < everyone.high < 1.02 * everyone.low


def test_a_group_with_no_gap_is_exact(plain):
    model, people, ties, _ = plain
    found = row(model.totals(people.assign(told=people.salary.notna()), ties, by=["told"]), "true")
    assert found.total == found.low == found.high == people.salary.sum()


def test_groups_cross_and_a_manager_has_their_direct_reports(plain):
    model, people, ties, _ = plain
    by_manager = model.totals(people, ties, by=["REPORTS_TO"]).set_index("group").people
    assert by_manager.index[1:4].tolist() == ["0", "10", "20"]
    assert by_manager[["10", "not recorded"]].tolist() == [9, 90]
    crossed = model.totals(people, ties, by=["REPORTS_TO", "department"]).set_index("group").people
    assert crossed.filter(regex="^10 / ").to_dict() == people[11:20].department.radd("10 / ").value_counts().to_dict()


def test_ties_from_the_manager_and_to_context_group_people_too(plain):
    model, people, ties, _ = plain
    manages = ties.rename(columns={"source": "target", "target": "source"}).assign(type="MANAGES")
    offices = pd.DataFrame({"source": [1, 2, 2], "target": [7, 7, 8], "type": "SITS_IN", "target_label": "Office"})
    context = {"Office": pd.DataFrame({"id": [7, 8], "name": ["Oslo", "Lima"]})}
    more = pd.concat([ties, manages, offices])
    assert row(model.totals(people, more, "MANAGES", context=context), "10").people == 9
    for name in ("Office", "SITS_IN"):
        found = model.totals(people, more, name, context=context).set_index("group").people[1:]
        assert found.to_dict() == {"Lima, Oslo": 1, "not recorded": 898, "Oslo": 1}


def test_what_cannot_group_people_is_refused(plain):
    model, people, ties, _ = plain
    with pytest.raises(ConfigError, match="Did you mean 'department'"):
        model.totals(people, ties, "departmnt")
    friends = pd.DataFrame({"source": people.id.repeat(3), "target": (people.id.repeat(3) + [1, 2, 3] * 900) % 900})
    with pytest.raises(ConfigError, match="most have several KNOWS ties"):
        model.totals(people, pd.concat([ties, friends]), "KNOWS")


def test_a_long_tail_adds_up_though_its_predictions_do_not():
    people, _, truth = firm(3000, noise=0.8)
    model, gaps = fit(people), people.salary.isna()
    written = model.predict(people)[gaps]
    assert written.salary_predicted.sum() < 0.8 * truth[gaps].sum()
    assert written.salary_predicted_mean.sum() == pytest.approx(truth[gaps].sum(), rel=0.06)
    everyone = row(model.totals(people))
    assert everyone.low < truth.sum() < everyone.high


@pytest.mark.filterwarnings("ignore")  # of the oracle's own imports
def test_it_agrees_with_prediction_powered_inference():
    from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

    rng = np.random.default_rng(0)
    people = pd.DataFrame({"id": np.arange(3000), "skill": rng.normal(size=3000)})
    people["score"] = (100 + 10 * people.skill + 5 * rng.normal(size=3000)).where(people.id < 600)
    model, known = fit(people, target="score"), people.score.notna()
    predicted = model.predict(people).score_predicted
    arrays = people.score[known].to_numpy(), predicted[known].to_numpy(), predicted[~known].to_numpy()
    ours = row(model.totals(people.assign(gap=~known), by="gap"), "true")
    low, high = (each.item() for each in ppi_mean_ci(*arrays, alpha=0.1, lam=1))
    assert ours.mean == pytest.approx(ppi_mean_pointestimate(*arrays, lam=1).item(), abs=(high - low) / 10)
    # PPI's range is for the population's mean, and so has the gaps' predictions vary. Ours is for these very people,
    # and so has their errors vary.
    errors = (arrays[0] - arrays[1]).var()
    variance = ((high - low) / 2) ** 2 + 1.645**2 * (errors - arrays[2].var()) / 2400
    assert (ours.high - ours.low) / 2 / 2400 == pytest.approx(np.sqrt(variance), rel=0.08)


def test_one_slip_among_the_known_values_moves_no_estimate_far(plain):
    _, people, ties, truth = plain
    slipped = people.assign(salary=people.salary.mask(people.index == people.salary.first_valid_index(), 9e6))
    gaps = people.salary.isna()
    found = row(fit(slipped, ties).totals(slipped.assign(gap=gaps), ties, "gap"), "true")
    assert found.low < truth[gaps].sum() < found.high < 1.05 * found.low


def test_a_missing_team_shares_its_error():
    people, ties, truth = firm(1500, team_effect=0.25, noise=0.05, hidden=0)
    missing = people.id // 10 % 5 < 2
    people["salary"] = people.salary.mask(missing)
    model = fit(people, ties)
    totals = model.totals(people.assign(team=people.id // 10), ties, "team")[1:].query("known == 0")
    held = truth[missing].groupby(people.id // 10).sum().to_numpy()
    assert 0.8 <= np.mean((totals.low <= held) & (held <= totals.high)) < 1
    written = model.predict(people, ties)[missing]
    if_independent = (
        ((written.salary_predicted_high - written.salary_predicted_low) ** 2).groupby(people.id // 10).sum()
    )
    assert np.median((totals.high - totals.low) / np.sqrt(if_independent.to_numpy())) > 2.3


def test_one_missing_team_among_random_gaps_shares_its_error_too():
    people, ties, _ = firm(1500, team_effect=0.25, noise=0.05, hidden=0.2)
    people.loc[people.id // 10 == 3, "salary"] = np.nan
    totals = fit(people, ties).totals(people, ties, "REPORTS_TO")
    assert row(totals, "30").high / row(totals, "30").low > np.exp(2 * 1.645 * 0.25 * 0.8)


def test_the_variance_between_groups_is_recovered():
    rng = np.random.default_rng(0)
    groups = rng.integers(400, size=4000)
    found = Variances.of((rng.normal(0, 0.5, 400)[groups] + rng.normal(size=4000))[:, None], groups)
    assert (found.between, found.within) == pytest.approx((0.25, 1), rel=0.2)
    assert Variances.of(rng.normal(size=(4000, 1)), groups).p_value > 0.05


def test_leavers_are_left_out_but_not_rehires_or_those_on_notice(plain):
    model, people, ties, _ = plain
    days = [today() + timedelta(days) for days in (-400, -100, 0, 30)]
    exits = {0: days[0], 1: days[2], 2: days[3], 3: days[0], 4: "9999-12-31", 5: "1900-01-01"}
    dated = people.assign(**{"Termination Date": people.id.map(exits), "rehire_date": people.id.map({3: days[1]})})
    totals = model.totals(dated, ties)
    assert row(totals).people == 898
    assert totals.attrs["notes"] == ["Totals are of today's staff, so leavers are left out: 2, by Termination Date."]
    assert row(model.totals(people.assign(probation_end=days[0], left=True), ties)).people == 900
    with pytest.raises(DataError, match='set end = ""'):
        model.totals(people.assign(exit_date=days[0]), ties)


def test_the_exit_date_can_be_named():
    people, _, _ = firm(200)
    people = people.assign(x7=people.id.map({0: today()}), exit_date=people.id.map({1: today(), 2: today()}))
    assert [row(quick(people, end=end).totals(people)).people for end in (None, "x7", "")] == [198, 199, 200]


@pytest.mark.parametrize(
    ("name", "units", "factor"),
    [
        ("x7", ("A", "B"), 1 / 2080),
        ("x7", ("USD", "EUR"), 0.9),
        ("Währung", ("1", "2"), 1),
        ("x7", ("Monthly", "Weekly"), 0.23),
    ],
)
def test_amounts_in_two_units_are_never_added_together(name, units, factor):
    people, _, truth = firm(400)
    other = people.id % 4 == 0
    people[name], scale = np.where(other, units[1], units[0]), np.where(other, factor, 1)
    people["salary"] = (people.salary * scale).round(2)
    totals = fit(people).totals(people, by="department")
    everyone = totals[totals.group.isna()].set_index("unit")
    assert everyone.people.to_dict() == {units[0]: 300, units[1]: 100}
    assert everyone.total.to_dict() == pytest.approx((truth * scale).groupby(people[name]).sum().to_dict(), rel=0.04)
    assert len(totals) == 14


def test_how_often_people_are_paid_is_no_unit_of_an_annual_salary():
    people, _, _ = firm(300)
    people["paid"] = np.where(people.id % 2, "Monthly", "Weekly")
    assert [*quick(people).totals(people)] == COLUMNS


def test_a_group_that_the_model_cannot_see_is_corrected_by_its_own_errors():
    people, _, truth = firm(2000)
    people["gender"] = np.where(np.random.default_rng(1).random(2000) < 0.5, "F", "M")
    cut = np.where(people.gender == "F", 0.85, 1)
    people["salary"] = (people.salary * cut).round()
    model = fit(people, audit=["gender"])
    totals, true = model.totals(people, by="gender"), (truth * cut).groupby(people.gender).sum()
    uncorrected = people.salary.fillna(model.predict(people).salary_predicted_mean).groupby(people.gender).sum()
    assert uncorrected["F"] > 1.025 * true["F"]
    assert totals.total[1:].tolist() == pytest.approx(true.tolist(), rel=0.008)
    assert totals.total[1:].sum() == pytest.approx(row(totals).total)
    assert "does not read gender" in totals.attrs["notes"][0]


def test_the_headcount_of_a_class():
    people, ties, truth = teams(600)
    model = quick(people, ties, "team")
    people.loc[people.team.first_valid_index(), "team"] = "A new team"
    totals = model.totals(people.assign(side=people.id % 2), ties, "side")
    assert [*totals] == ["group", "value", *COLUMNS[1:]]
    everyone = totals[totals.group.isna()].set_index("value")
    assert everyone.loc["A new team", ["total", "low", "high"]].tolist() == [1, 1, 1]
    assert everyone.total.sum() == pytest.approx(600, abs=0.05)
    true = truth.team.value_counts()
    assert ((everyone.low[true.index] - 1 <= true) & (true <= everyone.high[true.index] + 1)).all()
    assert (everyone.high - everyone.low).max() < 20
    assert totals.groupby("group")["mean"].sum().tolist() == pytest.approx([1, 1], abs=1e-3)


def test_the_headcount_of_a_list_counts_items_that_are_not_predicted_for_anyone():
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"id": np.arange(800), "skill": rng.normal(size=800)})
    held = pd.DataFrame({"a": people.skill > 0, "b": people.skill <= 0, "rare": rng.random(800) < 0.1})
    lists = pd.Series([[*held.columns[each]] * 2 for each in held.to_numpy()])
    people["tags"] = lists.where(people.id % 2 == 0)
    totals = fit(people, target="tags").totals(people).set_index("value")
    assert totals.known.tolist() == [400] * 3
    assert totals.total.to_dict() == pytest.approx(held.sum().to_dict(), abs=15)
    assert totals.high["rare"] - totals.low["rare"] == pytest.approx(2 * 1.645 * np.sqrt(800 * 0.09), rel=0.3)


def with_an_unknown_category(name, count):
    """Of `count` categories that differ by about a fifth, the last has no known salary, and is paid a fifth less."""
    people, _, truth = firm(900, noise=0.05, hidden=0.15)
    category = np.random.default_rng(2).integers(count, size=900)
    factor, unknown = (
        np.exp(np.append(np.linspace(-0.3, 0.3, count - 1) * (count > 2), -0.2))[category],
        category == count - 1,
    )
    people[name] = [f"c{it}" for it in category]
    return people.assign(salary=(people.salary * factor).round().mask(unknown)), truth * factor, unknown


@pytest.mark.parametrize("count", [8, 2], ids=["learnt", "cannot be learnt"])
def test_a_category_with_no_known_value_gets_an_allowance(count):
    people, truth, unknown = with_an_unknown_category("entity", count)
    model = fit(people)
    written, totals = model.predict(people), model.totals(people, by="entity")
    held = truth.between(written.salary_predicted_low, written.salary_predicted_high)
    assert held[unknown].mean() > 0.85
    assert 0.84 < held[~unknown].mean() < 0.96
    theirs = row(totals, f"c{count - 1}")
    assert theirs.low < truth[unknown].sum() < theirs.high
    apart = model.evaluation.for_gaps.kinds.get("apart", 0)
    if count == 8:
        assert (apart, [*totals], totals.attrs["notes"]) == (0, COLUMNS, [])
    else:
        assert apart == unknown.sum()
        assert totals.unmeasured.tolist() == pytest.approx([theirs.total, 0, theirs.total])
        assert totals.attrs["notes"][0].startswith(f"{theirs.total / row(totals).total:.1%} of the total rests on")


def test_a_level_above_every_known_one_is_counted_apart():
    people, _, _ = firm(400)
    people["level"] = np.where(people.id == 0, 9, 1 + people.id % 4)
    people["salary"] = (people.salary * 2.0**people.level).round().mask(people.id == 0)
    model = fit(people)
    chief = model.predict(people).iloc[0]
    assert model.evaluation.for_gaps.kinds["apart"] == 1
    assert chief.salary_predicted_high > 2 * chief.salary_predicted


def test_a_level_between_known_ones_shares_its_error_and_an_age_past_the_oldest_is_nothing_new():
    people, _, _ = firm(400)
    people["level"], people["age"] = 1 + people.id % 5, np.where(people.id == 0, 36, 25 + people.id % 11)
    people["salary"] = (people.salary * 1.4**people.level).round().mask((people.id == 0) | (people.level == 3))
    model = fit(people)
    assert "apart" not in model.evaluation.for_gaps.kinds
    unknown, known = (row(model.totals(people, by=["level"]), level) for level in ("3", "2"))
    assert (unknown.high - unknown.low) / unknown.total > 10 * (known.high - known.low) / known.total


def test_missing_teams_that_are_unlike_the_known_people_share_an_error():
    known, missing = np.random.default_rng(0).normal(size=(2, 400, 1))
    in_teams = np.arange(400) < 300
    alike, unlike = (by_selection(missing + shift, known, in_teams).of_team for shift in (0, 0.5))
    assert alike.max() < 0.1
    assert unlike[in_teams] == pytest.approx(0.5, abs=0.12)
    assert not unlike[~in_teams].any()


def test_ties_between_people_have_no_totals():
    people, ties, _ = teams(100)
    with pytest.raises(ConfigError, match="Totals are of values"):
        quick(people[["id", "skill"]], ties.assign(type="KNOWS"), "KNOWS", epochs=2).totals(people, ties)
