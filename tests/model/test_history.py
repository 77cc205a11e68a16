"""Learning from people's dated rows, for gaps and for forecasts."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from kithgraph_core.choose import Surroundings, choose
from kithgraph_core.config import GraphConfig, ModelConfig, TargetConfig
from kithgraph_core.graph import GraphData
from kithgraph_core.history import ROW, Cells, History, day_numbers
from kithgraph_gcn import pipeline
from tests.model.graphs import QUICK, fitted, headline, short_search

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
BLENDED = QUICK | {"blend": True}
AS_OF = date(2025, 1, 1)


def graph_of(rows):
    """Each node has the values of its latest row."""
    people = rows.sort_values("day").drop_duplicates("id", keep="last").set_index("id").sort_index().drop(columns="day")
    cells = {name: Cells.of(rows[name].reset_index(drop=True)) for name in people}
    keys = {"Person": people.index}
    history = History.in_order(keys, people.index.get_indexer(rows.id), day_numbers(rows.day, "day"), ROW, cells)
    return GraphData("id", ("Person",), {"Person": people}, {}, history=history)


def problem_of(rows, target, audit=(), **settings):
    graph, config = graph_of(rows), TargetConfig(**settings, model=ModelConfig(**BLENDED))
    names, around = {"id", *graph.nodes["Person"]}, Surroundings(has_states=True)
    return pipeline.prepare(
        graph, choose(graph.labels, "id", target, names, (), GraphConfig(audit=audit), config, around), config
    )


def trained(rows, target="pay", **settings):
    with short_search():
        return fitted(problem_of(rows, target, **settings))


def panel(size=400, years=5, seed=0, noise=0.02):
    """Pay is mostly a person's own, and rises by 4% a year and 15% a promotion."""
    rng, rows = np.random.default_rng(seed), []
    level, pay, gender = rng.integers(1, 5, size), rng.normal(11, 0.3, size), rng.choice(["F", "M"], size)
    pay -= 0.2 * (gender == "F")
    for year in range(2021, 2021 + years):
        promoted = rng.random(size) < 0.2
        level, pay = level + promoted, pay + 0.04 + 0.15 * promoted + rng.normal(0, noise, size)
        columns = {"day": date(year, 1, 1), "level": level, "gender": gender, "pay": np.exp(pay).round()}
        rows.append(pd.DataFrame({"id": np.arange(size), **columns}))
    return pd.concat(rows, ignore_index=True)


def hidden(rows, years=1, share=4):
    """Blanks the last `years` of pay for one in `share`, and gives their true pay."""
    is_gap = rows.id % share == 0
    truth = rows[is_gap & (rows.day == rows.day.max())].set_index("id").pay
    return rows.assign(pay=rows.pay.mask(is_gap & rows.day.isin(np.sort(rows.day.unique())[-years:]))), truth


def errors(found, truth):
    written = found.predictions.frames["Person"].loc[truth.index]
    held = truth.between(written.pay_predicted_low, written.pay_predicted_high)
    return np.log(written.pay_predicted / truth), (written.pay_predicted - truth).abs().mean(), held.mean()


@pytest.mark.parametrize("years", [1, 3])
def test_a_gap_is_its_last_value_moved_as_others_have_and_the_scores_are_for_as_old_a_history(years):
    rows, truth = hidden(panel(), years)
    found = trained(rows, audit=("gender",))
    in_logs, error, held = errors(found, truth)
    assert in_logs.std() < 0.03 * years**0.5 + 0.01 * years
    assert abs(in_logs.mean()) < 0.015
    assert found.model.evaluation.scores["model"].metrics["mae"] == pytest.approx(error, rel=0.25)
    assert held > 0.82
    assert "did not" in found.model.evaluation.verdict or "could not help" in found.model.evaluation.verdict
    gaps = {each.name: each.adjusted_gap for each in found.model.evaluation.audits[0].groups}
    assert gaps["F"].value < -0.1, "An earlier pay must not explain the gap away."

    again = pipeline.predict(found.model, graph_of(rows)).frames["Person"]
    pd.testing.assert_frame_equal(again, found.predictions.frames["Person"], rtol=1e-4)
    case = pipeline.case(found.model, graph_of(rows), "Person", 4)
    assert case.value_of("pay, last known") == rows[rows.id == 4].pay.dropna().iloc[-1]


def test_the_scores_are_not_flattered_by_history_that_the_gaps_lack():
    rows, truth = hidden(panel(600), share=3)
    rows = rows[(rows.id % 3 > 0) | (rows.id % 4 == 0) | (rows.day == rows.day.max())]
    found = trained(rows)
    _, error, held = errors(found, truth)
    assert found.model.evaluation.scores["model"].metrics["mae"] == pytest.approx(error, rel=0.25)
    assert held > 0.82
    assert problem_of(rows[(rows.id % 3 > 0) | (rows.day == rows.day.max())], "pay").earlier is None


def test_a_code_for_unknown_does_not_hide_the_value_before_it():
    rows, truth = hidden(panel())
    assert errors(trained(rows.fillna({"pay": -1})), truth)[0].std() < 0.04


def test_pay_that_is_drawn_anew_each_year_shows_no_skill():
    rows = panel()
    rows["pay"] = np.random.default_rng(1).lognormal(11, 0.3, len(rows)).round()
    assert headline(trained(hidden(rows)[0]).model) < 0.05


def test_a_class_is_read_from_its_last_known_value():
    rows = panel().drop(columns="pay")
    rows["site"] = site = np.array(["Oslo", "Lima", "Pune"])[np.random.default_rng(0).integers(3, size=400)][rows.id]
    is_gap = (rows.id % 4 == 0) & (rows.day == rows.day.max())
    written = trained(rows.assign(site=rows.site.mask(is_gap)), "site").predictions.frames["Person"]
    assert (written.site_predicted[rows.id[is_gap]] == site[is_gap]).mean() > 0.95


def careers(stuck_leave, size=700, seed=0):
    """A row each quarter. Pay rises for as long as people stay, and those long in a level may leave sooner."""
    rng, rows = np.random.default_rng(seed), []
    quarters = [date(year, month, 1) for year in range(2019, 2027) for month in (1, 4, 7, 10)]
    for key in range(size):
        first, level, pay, waited = max(0, rng.integers(-16, len(quarters))), 1, rng.normal(50_000, 2000), 0
        for day in quarters[first:]:
            waited = 0 if (promoted := rng.random() < 0.12) else waited + 1
            level, pay = level + promoted, pay * 1.02
            rows.append((key, day, level, round(pay), quarters[first], None))
            if rng.random() < (0.05 if not stuck_leave else 0.16 if waited >= 6 else 0.01):
                left = day + timedelta(int(rng.integers(1, 88)))
                rows.append((key, left, level, round(pay), quarters[first], left))
                break
    return pd.DataFrame(rows, columns=["id", "day", "level", "pay", "hire_date", "exit_date"])


def forecast(rows):
    return trained(rows, "leaves", event="exit_date", within="180d", as_of=AS_OF)


@pytest.mark.slow
def test_a_forecast_reads_time_in_a_level_and_is_the_same_whether_or_not_later_rows_are_loaded():
    rows = careers(stuck_leave=True)
    whole, cut = forecast(rows), forecast(rows[rows.day < AS_OF])
    assert headline(whole.model) > 0.7
    assert whole.model.evaluation.diagnostics.importance[0].name == "level, days since it changed"
    for found in (cut.predictions, pipeline.predict(cut.model, graph_of(rows), AS_OF)):
        pd.testing.assert_frame_equal(found.frames["Person"], whole.predictions.frames["Person"])


def test_pay_that_stops_rising_with_the_exit_is_read_as_it_stood_and_forecasts_nothing():
    found = forecast(careers(stuck_leave=False))
    assert "level, pay are read as they stood" in " ".join(found.model.evaluation.notes)
    assert headline(found.model) < 0.6


@pytest.mark.parametrize("dates", [["hire_date"], []])
def test_those_whom_only_a_later_list_names_are_not_known_yet(dates):
    rows = careers(stuck_leave=False)[["id", "day", "level", "exit_date", *dates]]
    late = {"id": 9999, "day": date(2025, 6, 1), "level": 1, "exit_date": date(2024, 12, 1), "hire_date": AS_OF}
    rows = pd.concat([rows, pd.DataFrame([late])[[*rows]]])
    rows = rows.assign(**{name: rows[name] - timedelta(200) for name in dates})
    whole, cut = (
        problem_of(each, "leaves", event="exit_date", within="180d", as_of=AS_OF).timeline
        for each in (rows, rows[rows.day < AS_OF])
    )
    assert whole.people.index.equals(cut.people.index)
    assert (whole.arrival == cut.arrival).all()
    assert np.isfinite(whole.arrival).all()


def test_an_earlier_stay_ends_in_an_event_and_no_one_is_at_risk_between_stays():
    stays = [(9999, date(2020, 1, 1), 1, 5, date(2020, 1, 1), date(2021, 3, 1))]
    stays += [(9999, date(2023, 1, 1), 1, 5, date(2023, 1, 1), None)]
    rows = careers(stuck_leave=False)
    rows = pd.concat([rows, pd.DataFrame(stays, columns=rows.columns)])
    timeline = problem_of(rows, "leaves", event="exit_date", within="180d", as_of=AS_OF).timeline
    days = [date(year, 1, 1).toordinal() for year in (2021, 2022, 2024)]
    assert [timeline.at_risk(day)[-1] for day in days] == [True, False, True]
    assert [timeline.happened(day)[-1] for day in days[::2]] == [True, False]
