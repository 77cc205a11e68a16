"""The general question: its text, who is asked, what the answer is, and what may be read to forecast it."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import kithgraph
from benchmarks.companies import measure
from kithgraph_core.errors import ConfigError, DataError
from kithgraph_core.measure import Measure
from tests.model.graphs import headline, reasons
from tests.model.rosters import END, as_exported, dataset, days, forecast, roster
from tests.model.test_history import AS_OF, careers, problem_of, trained

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
DAY = END.toordinal()


def asking(text, within="30d"):
    return {"target": "x", "forecast": text, "within": within, "as_of": END.date()}


def timesheets(size=200, seed=0):
    """Each person books hours at a rate and a size of their own. A tenth have left. It goes on past `END`."""
    rng = np.random.default_rng(seed)
    left = np.where(np.arange(size) % 10 == 0, rng.integers(-400, -5, size), np.nan)
    people = pd.DataFrame({"id": range(size), "hire_date": END - days(rng.integers(500, 900, size))})
    people = people.assign(exit_date=END + days(left), site=rng.choice(["Oslo", "Lima"], size))
    source = np.repeat(np.arange(size), rng.poisson(18 * rng.lognormal(0.5, 0.7, size)))
    day, usual = rng.integers(-480, 60, len(source)), rng.uniform(2, 9, size)
    ties = pd.DataFrame({"source": source, "target": rng.integers(size, size=len(source)), "time": END + days(day)})
    ties = ties.assign(type="HELPED", hours=(usual[source] + rng.normal(size=len(source))).round(1))
    ties["result"] = np.where(rng.random(len(source)) < usual[source] / 30, "Late", "fine")
    return people, ties[~(day > left[source]) & (ties.source != ties.target)]


def in_window(ties, first):
    return ties[ties.time.between(END + days(first), END + days(first + 30), inclusive="left")]


@pytest.mark.parametrize(
    ("text", "same"),
    [
        (" SUM( A.hours )", "sum(A.hours)"),
        ("min(A.position)<=3.0", "min(A.position) <= 3"),
        ("any(A.result=='in time')", "any(A.result = in time)"),
        ("change(job level)==-1", "change(job level) = -1"),
    ],
)
def test_a_question_is_read_however_it_is_spaced(text, same):
    assert str(Measure.parse(text)) == same


@given(
    st.lists(st.sampled_from([*"()=<>!.'\" `\n", "sum", "any", "count", "change", "A", "é", "1", "-"]), max_size=9).map(
        "".join
    )
)
@example("any(A.b = c = `d`)")
@example("change(a.b) >= -1.50")
def test_any_text_is_refused_with_an_example_or_means_the_same_when_it_is_stored(text):
    for each in (text, f"any({text})", f"sum(A.{text})", f"change({text}) > 1"):
        try:
            found = Measure.parse(each)
        except ValueError as error:
            found = str(error)
        assert "(" in found if isinstance(found, str) else Measure.parse(str(found)) == found


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("summ(HELPED.hours)", "Did you mean 'sum'"),
        ("sum(HELPED)", r"as in sum\(WORKED_ON.hours\)"),
        ("sum(HELPD.hours)", "Did you mean 'HELPED'"),
        ("sum(HELPED.hour)", "Did you mean 'hours'"),
        ("sum(HELPED.result)", "takes numbers"),
        ("any(HELPED.result = lat)", "which no one has"),
        ("change(site)", "takes a history"),
    ],
)
def test_a_mistaken_question_is_named(text, complaint):
    with pytest.raises((ConfigError, DataError), match=complaint):
        forecast(*timesheets(), asking(text))


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("count(HELPED)", lambda its: its.size().reindex(range(200), fill_value=0)),
        ("sum(HELPED.hours) > 10", lambda its: its.hours.sum().reindex(range(200), fill_value=0) > 10),
        ("mean(HELPED.hours)", lambda its: its.hours.mean()),
        ("min(HELPED.hours) <= 4", lambda its: its.hours.min() <= 4),
        ("max(HELPED.hours)", lambda its: its.hours.max()),
        ("any(HELPED.result = late)", lambda its: its.result.agg(lambda each: "Late" in {*each})),
    ],
)
def test_the_answers_are_those_of_the_window_and_leavers_are_not_asked(text, answer):
    people, ties = timesheets()
    timeline, truth = dataset(people, ties, asking(text)).timeline, answer(in_window(ties, -60).groupby("source"))
    truth = truth[~(people.exit_date < END - days(60))[truth.index]]
    asked = timeline.answered(DAY - 60)
    assert np.flatnonzero(asked).tolist() == truth.index.tolist()
    assert timeline.happened(DAY - 60)[asked].astype(float) == pytest.approx(truth.to_numpy(float))


@pytest.mark.slow
def test_an_amount_has_intervals_that_hold_and_means_that_add_up():
    people, ties = timesheets(400)
    forecast(people, ties, asking("sum(HELPED.hours)"), by="site").save("model")
    model = kithgraph.load("model")
    found = model.predict(people, ties).set_index("id").dropna().infer_objects()
    pd.testing.assert_frame_equal(
        found, model.predict(*as_exported(people, ties)).set_index("id").dropna().infer_objects()
    )
    truth, last = (
        in_window(ties, it).groupby("source").hours.sum().reindex(found.index, fill_value=0) for it in (0, -30)
    )
    error = (found.x_predicted - truth).abs().mean()
    assert len(found) == 360
    assert error < 0.85 * (last - truth).abs().mean()
    assert model.evaluation.scores["model"].metrics["mae"] == pytest.approx(error, rel=0.2)
    assert truth.between(found.x_predicted_low, found.x_predicted_high).mean() > 0.85
    everyone, *sites = model.totals(people, ties, by="site").itertuples()
    assert everyone.total == pytest.approx(found.x_predicted_mean.sum()) == sum(each.total for each in sites)
    assert everyone.low < truth.sum() < everyone.high < 1.3 * everyone.total


def test_a_blend_that_is_clearly_worse_than_the_rule_gives_way_to_it(monkeypatch):
    spoilt = np.array([1.0, 0, 0, 0])
    monkeypatch.setattr("kithgraph_gcn.problems.forecasts.amounts._least_absolute_weights", lambda *_: spoilt)
    monkeypatch.setattr("kithgraph_gcn.problems.forecasts.amounts.gcn_outputs", lambda _, x: np.ones((len(x), 1), "f4"))
    evaluation = forecast(*timesheets(), asking("mean(HELPED.hours)"), epochs=1).evaluation
    assert evaluation.blend == {"the rule": 1}
    assert evaluation.scores["model"].metrics["mae"] == pytest.approx(
        evaluation.scores["rule"].metrics["mae"], rel=0.02
    )


def test_a_change_is_asked_again_of_those_who_have_had_one_and_reads_nothing_that_it_changed():
    rows = careers(stuck_leave=False)
    problem = problem_of(rows, "x", forecast="change(level) > 0", within="1y", as_of=AS_OF)
    timeline, first = problem.timeline, date(2023, 6, 1)
    before, after = (rows[rows.day < day].groupby("id").last() for day in (first, date(2024, 5, 31)))
    here = before.index[before.exit_date.isna()]
    asked = timeline.answered(first.toordinal())
    assert timeline.people.index[asked].tolist() == here.tolist()
    assert (
        timeline.happened(first.toordinal())[asked].tolist()
        == (after.level > before.level.reindex(after.index))[here].tolist()
    )

    rows = rows[rows.day < AS_OF].assign(talent=lambda it: it.id % 5, title=lambda it: "grade " + it.level.astype(str))
    rows["title"] = rows.title.mask(rows.duplicated("id", keep="last"))  # Only today's is known.
    found = trained(rows, "x", forecast="change(level) > 0", within="1y", as_of=AS_OF).model
    assert [*reasons(found.selection)] == ["title"]
    assert headline(found) < 0.58


def test_only_the_exits_of_one_kind_count_and_the_others_end_the_risk():
    people, ties = as_exported(*roster(700))
    people["exit_type"] = np.where(people.exit_date.isna(), None, np.where(people.id % 3, "Resigned", "Dismissed"))
    problem = dataset(people, ties, when="exit_type=resigned")
    timeline, soon = problem.timeline, people.exit_date.between(END - days(180), END, inclusive="left")
    assert timeline.happened(DAY - 180).tolist() == (soon & (people.exit_type == "Resigned")).tolist()
    assert len(timeline.here) == people.exit_date.isna().sum()
    assert timeline.question.infinitive == "leave with exit_type = resigned"
    assert "exit_type" not in problem.selection.features
    with pytest.raises(ConfigError, match="which no one has"):
        dataset(people, ties, when="exit_type=Retired")


def test_a_latest_date_is_refused_and_a_date_that_comes_once_is_not_asked_of_leavers():
    people, ties = as_exported(*roster(700))
    done = (people.hire_date + days(people.id * 7 % 1500)).where(lambda it: it < people.exit_date.fillna(END))
    with pytest.raises(DataError, match=r"takes the job history.*change\(level\) > 0"):
        dataset(people.assign(last_promotion_date=done), ties, event="last_promotion_date")
    timeline = dataset(people.assign(certified_on=done), ties, event="certified_on").timeline
    assert len(timeline.here) == (done.isna() & people.exit_date.isna()).sum()
    assert timeline.question.past_tense == "had a 'certified_on'"


@pytest.mark.parametrize("clock", ["calendar", "service"])
def test_a_value_that_stops_rising_with_the_exit_is_left_out_and_a_cause_is_not(clock):
    people, ties = as_exported(*roster(1200))
    seen, noise = people.exit_date.fillna(END), np.random.default_rng(0).normal(0, 0.08, len(people))
    years = (seen - (END if clock == "calendar" else people.hire_date)).dt.days / 365
    people["pay"] = (50_000 * np.exp(0.04 * years + 0.3 * (people.department == "Legal") + noise)).round(-2)
    assert [*reasons(dataset(people, ties).selection)] == ["pay"]


def test_those_who_have_given_notice_are_known_and_stand_for_the_first_leavers(monkeypatch):
    monkeypatch.setattr("kithgraph_core.forecast.today", END.date)
    everyone, ties = roster(strength=0)
    people, _ = as_exported(everyone, ties)
    noticed = people.assign(exit_date=everyone.exit_date.where(everyone.exit_date < END + days(60)))
    model = forecast(people, None)
    plain, found = (
        model.predict(each).leaves_predicted_probability.dropna().astype(float) for each in (people, noticed)
    )
    assert (found == 1).tolist() == (noticed.exit_date >= END)[found.index].tolist()
    assert (found == 1).sum() > 8
    assert found.sum() == pytest.approx(plain.sum(), rel=0.15)


def test_someone_who_was_hired_again_is_at_risk_but_not_between_their_stays():
    people, ties = as_exported(*roster(700))
    back = (people.exit_date + days(200)).where(lambda it: (it < END) & (people.id % 4 == 0))
    timeline = dataset(people.assign(rehire_date=back), ties).timeline
    assert len(timeline.here) == people.exit_date.isna().sum() + back.count()
    row = int(np.flatnonzero(back.notna())[0])
    left = people.exit_date.iloc[row].toordinal()
    assert [timeline.at_risk(left + more)[row] for more in (0, 100, 201)] == [True, False, True]
    assert timeline.happened(left)[row]


def test_a_few_leavers_who_outlasted_a_purge_do_not_count_as_years_of_records():
    people, ties = roster(600, years=10)
    old = people.index[people.exit_date < END - days(800)]
    assert min(dataset(people.drop(old[3:]), ties).schedule.days) >= DAY - 830


def test_one_late_hire_does_not_make_stale_data_fresh():
    people, ties = as_exported(*roster(500), END - days(365))
    late = pd.DataFrame({"id": [9999], "hire_date": [END - days(10)]})
    with pytest.raises(DataError, match="but for 1 later date"):
        dataset(pd.concat([people, late]), ties)


def test_a_quiet_month_after_a_pay_round_is_not_stale():
    rows = careers(stuck_leave=False, size=2500)
    rows = rows[rows.exit_date.isna() | (rows.id % 8 == 0)]
    assert problem_of(rows, "x", event="exit_date", within="90d", as_of=date(2024, 12, 20)).timeline.here.size


@pytest.mark.slow
def test_a_peak_in_every_first_quarter_is_expected():
    rng, hired = np.random.default_rng(0), END - days(np.random.default_rng(1).integers(30, 3000, 2000))
    left = pd.Series(pd.NaT, range(2000), "datetime64[ns]")
    for day in pd.date_range(END - days(2200), END + days(80), freq="MS"):
        left[left.isna() & (hired < day) & (rng.random(2000) < (0.03 if day.month <= 3 else 0.006))] = day + days(9)
    people = pd.DataFrame({"id": range(2000), "hire_date": hired, "exit_date": left.where(left < END)})
    (everyone,) = forecast(people, None, within="90d").totals(people).itertuples()
    assert everyone.total == pytest.approx(everyone.people * (1 - 0.97**3), rel=0.15)
    assert everyone.high < 1.5 * everyone.total


@pytest.mark.slow
def test_a_simulated_company_with_random_leavers_claims_no_skill():
    found = measure(1, 0.0, with_history=False)
    assert not found["claims"]
    assert {"salary", "allowance"} <= {*found["left out"]}
