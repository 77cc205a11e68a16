"""A run's figures agree with the data, and with each other."""

import numpy as np
import pandas as pd
import pytest

import kithgraph
from kithgraph_core.disclosure import disclosed
from kithgraph_core.run import RunRecord
from kithgraph_flows.report import as_html, as_markdown, audits
from tests.model.graphs import prepared, quick


def staff(size=400, seed=0):
    rng = np.random.default_rng(seed)
    level, site = rng.integers(1, 6, size), rng.choice(["Graz", "Lyon", "Oslo"], size)
    pay = np.rint(30_000 * np.exp(0.3 * level + rng.normal(0, 0.05, size)))
    people = pd.DataFrame({"id": range(size), "level": level, "site": site, "gender": rng.choice(["f", "m"], size)})
    return people.assign(salary=np.where(people.id % 8 > 0, pay, np.nan))


def record(model):
    return RunRecord(selection=model.selection, evaluation=model.evaluation, status="complete")


def test_every_table_is_of_the_real_amounts_and_averages_to_the_headline():
    people = staff()
    people.loc[[1, 2, 3], ["level", "site", "salary"]] = [[5, "Oslo", pay] for pay in (900_000, 1_100_000, 9_000_000)]
    model = quick(people, audit=["gender"])
    errors = (model.predict(people).salary_predicted - people.salary).abs()
    found = {group.name: group.error for group in model.evaluation.diagnostics.by_input["site"]}
    assert found == pytest.approx(errors.groupby(people.site).mean().to_dict(), rel=1e-3)
    stored = disclosed(record(model)).evaluation
    for evaluation, rounding in ((model.evaluation, 1e-6), (stored, 0.08)):
        tables = [[(it.people, it.error) for it in groups] for groups in evaluation.diagnostics.by_input.values()]
        tables += [[(it.people, it.y) for it in evaluation.diagnostics.by_degree]]
        tables += [[(it.people, it.error.value) for it in evaluation.audits[0].groups]]
        for sizes, means in (zip(*table, strict=True) for table in tables):
            assert sum(sizes) == evaluation.held_out
            assert np.average(means, weights=sizes) == pytest.approx(
                evaluation.scores["model"].metrics["mae"], rounding
            )
    assert stored.held_out + stored.dominant == people.salary.count()


def test_the_tables_of_a_list_average_to_one_of_its_scores():
    people = staff().drop(columns="salary")
    people["skills"] = [[site, *"abc"[: level % 4]] for site, level in zip(people.site, people.level, strict=True)]
    evaluation = quick(people, target="skills").evaluation
    sizes, errors = zip(*((it.people, it.error) for it in evaluation.diagnostics.by_input["level"]), strict=True)
    assert np.average(errors, weights=sizes) == pytest.approx(1 - evaluation.scores["model"].metrics["mean_f1"])


@pytest.mark.parametrize(("factor", "said"), [(-1, "the wrong sign"), (500, "a typing error"), (1 / 400, "a typing")])
def test_one_wild_salary_is_named_and_moves_neither_the_typical_error_nor_the_gap(factor, said):
    people = staff()
    clean = quick(people, audit=["gender"], epochs=60).evaluation
    people.loc[5, "salary"] = round(factor * people.salary[5])
    found = quick(people, audit=["gender"], epochs=60).evaluation
    assert found.for_gaps.log_error == pytest.approx(clean.for_gaps.log_error, abs=0.015)
    assert (found.finding, clean.slips) == (clean.finding, ())
    (slip,) = found.slips
    assert f"of id 5 may have {said}" in slip
    gaps = [each.audits[0].groups[0].adjusted_gap for each in (clean, found)]
    assert gaps[1].high - gaps[1].low < 1.2 * (gaps[0].high - gaps[0].low)


def test_an_audit_says_what_it_did_not_compare():
    people = staff()
    people["band"] = pd.qcut(people.salary, 4, labels=list("ABCD")).astype(object)
    said = {}
    for target, other in (("salary", "band"), ("band", "salary")):
        model = quick(people, target=target, audit=["gender"], exclude=[other])
        said[target] = audits.finding(model.evaluation.audits[0], model.evaluation)
        for text in (as_html(record(model)), as_markdown(record(model))):
            assert ("nothing is flagged" in text) == (target == "salary")
    assert "in the known values or in the model's error, bias and coverage" in said["salary"]
    assert "error, bias and coverage do not differ beyond chance. The known values were not compared" in said["band"]


def part_timers(name="hours", full=38.5):
    people, rng = staff(600, seed=1), np.random.default_rng(2)
    share = np.where(rng.random(600) < 0.25, rng.uniform(0.08, 0.9, 600), 1).round(3)
    return people.assign(**{name: share * full}, salary=(people.salary * share).round(2)), share


@pytest.mark.slow
@pytest.mark.parametrize(("name", "full"), [("weekly_hours", 38.5), ("x7", 1)])
def test_pay_follows_paid_hours_down_to_the_fewest(name, full, tmp_path):
    people, share = part_timers(name, full)
    people.loc[[8, 16], name] = np.nan, 0.05 * full
    kithgraph.fit(people, target="salary", epochs=60).save(tmp_path / "model")
    model = kithgraph.load(tmp_path / "model")
    found = model.predict(people)
    few = (share < 0.25) & people.salary.notna()
    assert (found.salary_predicted / people.salary)[few].mean() == pytest.approx(1, abs=0.05)
    assert people.salary.between(found.salary_predicted_low, found.salary_predicted_high)[few].mean() > 0.75
    assert found.salary_predicted[16] == pytest.approx(0.05 * 30_000 * np.exp(0.3 * people.level[16]), rel=0.15)
    assert found.salary_predicted.notna().all()
    error = (found.salary_predicted - people.salary).abs().mean()
    assert model.evaluation.scores["model"].metrics["mae"] == pytest.approx(error, rel=1e-3)
    assert model.evaluation.diagnostics.importance[0].name == name


def test_neither_a_bonus_nor_a_level_is_taken_for_hours():
    people, _ = part_timers()
    people["x7"] = people.salary.fillna(50_000) * np.random.default_rng(3).lognormal(-2.5, 0.1, 600)
    assert prepared((people, None), "salary").reading.pro_rata.name == "hours"
    assert prepared((people.drop(columns="hours"), None), "salary").reading.pro_rata is None
    assert prepared((staff(), None), "salary").reading.pro_rata is None


def test_the_best_one_input_may_be_a_list():
    people, rng = staff(), np.random.default_rng(1)
    people["skills"] = [rng.choice(list("abcdef"), 2, replace=False).tolist() for _ in range(len(people))]
    people["salary"] = people.salary / 20 + [50_000 + 40_000 * ("a" in each) for each in people.skills]
    evaluation = quick(people).evaluation
    assert evaluation.rule == "skills"
    assert evaluation.scores["rule"].metrics["r2"] > 0.5


@pytest.mark.parametrize("hourly", [False, True])
def test_amounts_with_cents_are_written_with_cents(hourly):
    people = staff()
    people["by_the_hour"] = hourly & (people.id % 3 == 0)
    people["salary"] = (people.salary / np.where(people.by_the_hour, 2080, 7)).round(2)
    amounts = quick(people).predict(people)[["salary_predicted", "salary_predicted_low", "salary_predicted_high"]]
    assert (amounts == amounts.round(2)).all(axis=None)
    assert (amounts != amounts.round(1)).any(axis=None)


@pytest.mark.parametrize("ends", [("source", "target"), ("target", "source")])
def test_in_a_flat_hierarchy_managers_who_lack_a_manager_get_one(ends):
    people = staff(400)
    boss = pd.Series(np.where(people.id < 25, people.id // 5 - 1, people.id % 20 + 5)).drop([0, 1, 2, 3, 4, 9, 17, 300])
    ties = pd.DataFrame({ends[0]: boss.index, ends[1]: boss, "type": "REPORTS_TO"})
    found = kithgraph.fit(people, ties, target="REPORTS_TO", epochs=5).predict(people, ties)
    assert found.dropna(subset="REPORTS_TO_predicted").id.tolist() == [0, 1, 2, 3, 4, 9, 17, 300]
