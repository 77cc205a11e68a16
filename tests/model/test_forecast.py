"""Forecasts: what they learn from, how they are scored, and that nothing later reaches them."""

from datetime import date, timedelta
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import kithgraph
from kithgraph_core.errors import ConfigError, DataError
from kithgraph_core.groups import group_names, pooled
from kithgraph_core.progress import silent
from kithgraph_gcn import workers
from kithgraph_gcn.problems.forecasts import backtest
from kithgraph_gcn.problems.forecasts.forecaster import Forecaster
from kithgraph_gcn.problems.forecasts.ranges import Ranges
from kithgraph_gcn.problems.forecasts.ranges import Tested as Window
from tests.model.graphs import headline
from tests.model.rosters import END, QUIET, as_exported, chat, dataset, days, forecast, roster

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def written(model, people, ties, **options):
    return model.predict(people, ties, **options).set_index("id").dropna().infer_objects()


@pytest.mark.slow
def test_the_backtest_says_how_well_the_next_window_is_forecast():
    everything = people, ties = roster(1500)
    forecast(*as_exported(people, ties), epochs=None).save("model")
    model = kithgraph.load("model")
    found, people = written(model, *as_exported(*everything)), people.set_index("id")
    at_risk = people[(people.hire_date < END) & ~(people.exit_date < END)]
    assert found.index.tolist() == at_risk.index.tolist()
    assert {*found.leaves_predicted_until} == {date(2025, 6, 30)}
    left = at_risk.exit_date < END + days(180)
    auc = roc_auc_score(left, found.leaves_predicted_probability)
    assert auc > 0.7
    assert abs(auc - headline(model)) < 0.07
    assert found.leaves_predicted_probability.sum() == pytest.approx(left.sum(), rel=0.25)
    assert (model.evaluation.backtest.rule, headline(model, "constant")) == ("overtime", 0.5)
    assert model.evaluation.diagnostics.importance[0].name == "overtime"
    assert "people arrive with 'hire_date'; people go with 'exit_date'" in " ".join(model.evaluation.notes)


def test_leaving_at_random_cannot_be_forecast_even_from_a_roster_that_leaving_has_changed():
    people, ties = as_exported(*roster(strength=0))
    left = people.exit_date.notna()
    people = people.assign(
        status=np.where(left, "Left", "Active"), years=(people.exit_date.fillna(END) - people.hire_date).dt.days / 365
    )
    model = forecast(people, ties[~ties.source.isin(people.id[left])])
    assert headline(model) < 0.58
    assert "do not rely on it" in model.evaluation.verdict


def test_where_few_examples_are_kept_the_rare_events_are_and_the_level_holds(monkeypatch):
    people, ties = roster()
    whole = written(forecast(people, None), people, None).leaves_predicted_probability
    monkeypatch.setattr(backtest, "_OF_AN_OUTCOME", 800)
    sampled = written(forecast(people, ties[:0]), people, None).leaves_predicted_probability
    assert not sampled.equals(whole)
    assert sampled.sum() == pytest.approx(whole.sum(), rel=0.15)


def test_colleagues_who_have_left_are_read():
    model = forecast(*as_exported(*roster(1500, strength=0, contagion=2.5)))
    assert headline(model) > 0.57
    assert "do not rely" not in model.evaluation.verdict
    assert model.evaluation.diagnostics.importance[0].name == "WORKS_WITH"


def test_who_falls_silent_is_forecast_for_those_who_wrote_in_the_last_window():
    people, ties = chat()
    found = written(forecast(*as_exported(people, ties), QUIET), *as_exported(people, ties))
    assert {*found.index} == {*ties.source[ties.time.between(END - days(30), END)]}
    silent = ~found.index.isin(ties.source[ties.time.between(END, END + days(30))])
    assert roc_auc_score(silent, found.quiet_predicted_probability) > 0.75


def test_what_came_later_changes_nothing():
    """Later people, ties, context nodes, types of tie, ends of people and ends of ties."""
    (people, ties), rng = roster(600), np.random.default_rng(0)
    began = people.hire_date + days(rng.integers(200, size=len(people)))
    projects = pd.DataFrame(
        {"id": range(40), "created": END + days(np.arange(40) * 60 - 2100), "size": np.arange(40) % 7}
    )
    spells = pd.DataFrame({"source": people.id, "target": rng.integers(40, size=len(people)), "time": began})
    spells = spells.assign(
        until=began + days(400), hours=rng.integers(40, size=len(people)), type="ON", target_label="Project"
    )
    later = ties.head(50).assign(type="MENTORS", time=END + days(3))
    ties = pd.concat([ties, spells, later], ignore_index=True)

    people_then, ties_then = as_exported(people, ties)
    projects_then = projects[projects.created < END]
    ties_then = ties_then[ties_then.target.isin(projects_then.id) | (ties_then.type != "ON")]
    ties_then = ties_then.assign(until=ties_then.until.where(ties_then.until < END)).sample(frac=1, random_state=0)
    found = []
    for frames, context in (((people, ties), projects), ((people_then, ties_then), projects_then)):
        model = forecast(*frames, context={"Project": context})
        assert {"ON.hours", "Project.size"} <= {*model.selection.inputs}
        found.append((written(model, *frames, context={"Project": context}), model.evaluation.scores))
    pd.testing.assert_frame_equal(found[0][0], found[1][0], check_exact=True)
    assert found[0][1] == found[1][1]


def test_later_messages_and_their_writers_change_nothing():
    people, ties = chat(250)
    _, then = as_exported(people, ties)
    earlier = people[people.id.isin(then.source) | people.id.isin(then.target)], then
    pd.testing.assert_frame_equal(
        *(written(forecast(*it, QUIET), *it) for it in ((people, ties), earlier)), check_exact=True
    )


def test_each_tested_window_comes_after_all_that_its_model_learnt_from(monkeypatch):
    learnt, fit = [], Forecaster.fit
    monkeypatch.setattr(Forecaster, "fit", lambda rows, *more: learnt.append(rows.day.max()) or fit(rows, *more))
    windows = forecast(*roster(500)).evaluation.backtest.windows
    assert windows[-1].until == END.date()
    assert all(one.until == other.as_of for one, other in pairwise(windows))
    starts = [each[0].as_of.toordinal() for each in np.array_split(np.array(windows), 3)]
    assert [day + 180 for day in learnt] == [*starts, END.toordinal()]


def test_a_sample_keeps_the_rare_outcome_whole_and_stands_for_everyone(monkeypatch):
    monkeypatch.setattr(backtest, "_OF_AN_OUTCOME", 2500)
    problem = dataset(*roster())
    examples = backtest.Backtesting(problem, problem.build_tensors(problem.encode()), silent, list).examples
    assert (examples.weight[examples.happened] == 1).all()
    assert examples.weight.max() > 1
    for day in problem.schedule.days:
        assert examples.weight[examples.day == day].sum() == pytest.approx(problem.timeline.answered(day).sum())


@pytest.mark.slow
def test_a_worker_changes_no_probability(monkeypatch):
    people, ties = roster(500)
    alone = written(forecast(people, ties), people, ties)
    workers.waiting.extend(workers.start(1))
    jobs, call = [], workers.Worker.__call__
    monkeypatch.setattr(workers.Worker, "__call__", lambda *given: jobs.append(1) or call(*given))
    pd.testing.assert_frame_equal(written(forecast(people, ties), people, ties), alone)
    assert jobs


def test_days_before_leavers_were_kept_are_no_examples():
    people, ties = roster()
    kept = people[~(people.exit_date < END - days(800))]
    assert min(dataset(kept, ties).schedule.days) >= END.toordinal() - 805


def test_a_model_moves_on_with_the_data_and_never_back():
    people, ties = roster(500)
    model, later = forecast(people, ties), END + days(90)
    found = written(model, people, ties, as_of=later.date())
    assert {*found.index} == {*people.id[(people.hire_date < later) & ~(people.exit_date < later)]}
    with pytest.raises(ConfigError, match="cannot forecast from 2024-12-01"):
        model.predict(people, ties, as_of="2024-12-01")
    with pytest.raises(DataError, match="add --as-of 2025-01-01"):
        model.predict(*as_exported(people, ties, END - days(3)), as_of="2026-01-01")
    with pytest.raises(DataError, match="relies on what this input lacks: 'overtime'"):
        model.predict(people.assign(overtime=None), ties)


def test_data_that_ends_well_before_the_day_names_the_day_that_works():
    people, ties = as_exported(*chat())
    with pytest.raises(DataError, match=r"data ends on 2024-12-31.*--as-of 2025-01-01"):
        dataset(people, ties, QUIET, as_of=None)
    soon = dataset(people, ties, QUIET, as_of=date(2025, 1, 5))
    assert max(soon.schedule.days) + 30 == END.toordinal(), "a window past the end of the data is no example"


def test_too_few_events_are_counted_and_too_long_a_window_is_shortened():
    people, ties = as_exported(*roster())
    few = people[people.exit_date.isna() | people.index.isin(people.exit_date.dropna().index[:7])]
    with pytest.raises(DataError, match=r"7 people left.*Load more history"):
        dataset(few, ties)
    with pytest.raises(DataError, match=r"--within \d+d") as caught:
        dataset(people, ties, within="3y")
    assert dataset(people, ties, within=caught.value.message.split()[-1].rstrip(".")).schedule.tested
    with pytest.raises(DataError, match="Drop any `where`"):
        dataset(people.assign(here=people.exit_date.isna()), ties, where={"here": True})


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"within": None}, "needs a window"),
        ({"within": "soon"}, "such as 180d"),
        ({"event": None}, "`within` is for a forecast"),
        ({"event": "exit_dat"}, "Did you mean 'exit_date'"),
        ({"event": "contract"}, "'contract' holds none"),
        ({"silent": "WORKS_WITH"}, "not both"),
        ({"event": None, "silent": "WORKS_WITH"}, "needs the date on which it was made"),
        ({"by": "dept"}, "or relationship 'dept'"),
        ({"as_of": "1990-01-01"}, "No one had arrived"),
        ({"as_of": "yesterday"}, "as_of"),
    ],
)
def test_a_mistake_is_named(settings, complaint):
    with pytest.raises(kithgraph.KithError, match=complaint):
        forecast(*roster(200), **settings)


@pytest.mark.parametrize(
    "spelt",
    [
        lambda dates: dates.dt.strftime("%d.%m.%Y"),
        lambda dates: dates.dt.strftime("%Y-%m-%d").fillna("9999-12-31"),
        lambda dates: dates.dt.strftime("%Y-%m-%d").fillna("1900-01-01"),
        lambda dates: dates.dt.strftime("%Y-%m-%d").fillna("open"),
        lambda dates: (dates - pd.Timestamp(0)) / timedelta(milliseconds=1),
    ],
)
def test_dates_are_read_however_they_are_stored(spelt):
    people, ties = roster(300)
    other = people.assign(exit_date=spelt(people.exit_date), hire_date=spelt(people.hire_date))
    one, other = (dataset(each, ties).timeline for each in (people, other))
    np.testing.assert_array_equal([one.arrival, one.end], [other.arrival, other.end])


def test_dates_are_found_by_what_they_do_and_unclear_ones_must_be_named():
    people, ties = roster(300)
    people = people.rename(columns={"hire_date": "ansatt"}).assign(fødd=END - days(9000 + people.id * 20))
    assert dataset(people, ties).calendar.start.name == "ansatt"
    with pytest.raises(ConfigError, match=r"'hired' and 'started'\. Name it as `start`"):
        dataset(people.assign(hired=people.ansatt, started=people.ansatt), ties)
    ties = ties.assign(a=END - days(3000), b=END - days(5))
    with pytest.raises(ConfigError, match="WORKS_WITH tie began: 'a' and 'b'"):
        dataset(people, ties)
    found = dataset(people, ties, graph={"time": "a", "until": "b"}, features=["overtime"])
    assert "WORKS_WITH ties begin with 'a'; WORKS_WITH ties end with 'b'" in found.notes[0]


def test_ties_to_no_one_are_counted():
    people, ties = roster(300)
    assert dataset(people, pd.concat([ties, ties[:1].assign(target=-1)])).counts["stray_ties"] == 1


def test_a_year_counts_from_its_end():
    people, ties = roster(300)
    (spans,) = dataset(
        people, ties.assign(since=np.resize([2020, 2025], len(ties))), as_of=date(2025, 6, 1)
    ).timeline.spans.values()
    assert {*spans.time} == {date(2020, 12, 31).toordinal()}


def test_groups_that_leaving_has_blanked_are_not_backtested_as_they_stand():
    people, ties = as_exported(*roster(400))
    evaluation = forecast(
        people.assign(department=people.department.where(people.exit_date.isna())), ties, by="department"
    ).evaluation
    assert "only on groups of like size" in " ".join(evaluation.notes)
    assert evaluation.backtest.ranges == len(evaluation.backtest.windows) * (1 + 4)


def test_small_groups_are_pooled_until_the_pool_has_ten():
    names = pd.Series(["Sales"] * 20 + ["sales "] * 5 + ["Legal"] * 11 + [None] * 12 + ["Tax"] * 3)
    assert pooled(group_names(names)).value_counts().to_dict() == {"Sales": 25, "all others": 14, "not recorded": 12}


def test_ranges_widen_until_they_hold_what_chance_alone_would_not():
    rng, groups = np.random.default_rng(0), pd.Series(np.arange(6000) % 20)
    said = pd.DataFrame({"expected": np.full(6000, 0.1)})

    def windows(shock):
        return [
            Window(said, rng.random(6000) < 0.1 * np.exp(rng.normal(0, shock, 20))[groups], groups) for _ in range(10)
        ]

    (calm, _), (rough, held) = Ranges.fit(windows(0)), Ranges.fit(windows(0.5))
    assert calm.of_groups < 0.2 < 0.4 < rough.of_groups
    assert held.held.mean() >= 0.9
    ranges, counts = rough.by_group(said, groups), [pd.Series(it.happened).groupby(groups).sum() for it in windows(0.5)]
    assert 0.83 < np.mean([each.between(ranges["0"].low, ranges["0"].high) for each in counts]) < 0.97
