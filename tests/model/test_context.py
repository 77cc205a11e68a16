"""Facts on context nodes and on ties: they are used, and screened as a person's own are."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

import kithgraph
from benchmarks.employers import employers
from kithgraph.frames import graph_of, surroundings
from kithgraph_core.choose import choose
from kithgraph_core.config import GraphConfig, TargetConfig
from kithgraph_core.errors import ConfigError, DataError
from kithgraph_core.findings import IDENTIFIER, LEAKAGE
from kithgraph_gcn import pipeline
from tests.model.graphs import headline, quick, reasons

FACTS = {"Firm.size", "Sector.margin", "WORKS_AT.role", "WORKS_AT.since"}


def screened(people, ties, context=None, target="pay", **settings):
    graph, config = graph_of(people, ties, "id", None, context=context), TargetConfig(**settings)
    chosen = choose(graph.labels, "id", target, [*people], graph.edges, GraphConfig(), config, surroundings(graph))
    return pipeline.prepare(graph, chosen, config).selection


def in_teams(seed=0, size=600, count=40):
    """Pay follows skill and the team's budget. The teams' figures were worked out from everyone's pay."""
    rng = np.random.default_rng(seed)
    team, budget, skill = rng.integers(count, size=size), rng.normal(size=count), rng.normal(size=size)
    pay = pd.Series(np.rint(60_000 + 8_000 * budget[team] + 5_000 * skill + rng.normal(0, 3_000, size)))
    people = pd.DataFrame({"id": range(size), "skill": skill, "pay": pay.mask(rng.random(size) < 0.2)})
    ties = pd.DataFrame({"source": people.id, "target": team, "type": "IN", "target_label": "Team"})
    return people, ties, pd.DataFrame({"id": range(count), "budget": budget}), pay


@pytest.mark.slow
def test_pay_that_follows_firm_sector_and_contract_is_found_and_survives_saving():
    people, ties, context, pay = employers(900)
    kithgraph.fit(people, ties, context=context, target="pay").save("model")
    model = kithgraph.load("model")
    assert {*model.selection.inputs} == {"skill", *FACTS}
    assert {each.name for each in model.evaluation.diagnostics.importance if each.gain > 1} >= FACTS
    predicted = model.predict(people, ties, context=context).pay_predicted
    assert r2_score(np.log(pay), np.log(predicted[pay.index])) > 0.85
    assert headline(model, "trees") < 0.2, "the baseline without the graph has none of its facts"

    shuffled = {label: frame.sample(frac=1, random_state=0) for label, frame in context.items()}
    again = model.predict(people, ties.sample(frac=1, random_state=0), context=shuffled).pay_predicted
    np.testing.assert_allclose(again, predicted, rtol=1e-4)
    with pytest.raises(DataError, match=r"relies on .*Firm\.size"):
        model.predict(people, ties, context=context | {"Firm": context["Firm"][["id"]]})


@pytest.mark.parametrize(
    ("settings", "left"),
    [
        ({"exclude": ["Firm.size", "since"]}, {"skill", "Sector.margin", "WORKS_AT.role"}),
        ({"exclude": ["IN"]}, {"skill", *FACTS} - {"Sector.margin"}),
        ({"exclude": ["Firm"]}, {"skill"}),
        ({"features": ["skill", "Sector.margin"]}, {"skill", "Sector.margin"}),
    ],
)
def test_the_config_chooses_among_them(settings, left):
    assert {*screened(*employers(300)[:3], **settings).inputs} == left


def test_a_misspelt_one_names_the_near_miss():
    with pytest.raises(ConfigError, match=r"Firm\.size"):
        screened(*employers(300)[:3], exclude=["Firm.sise"])


@pytest.mark.parametrize("summary", ["mean", "median", "sum", "max"])
@pytest.mark.parametrize("unit", [1, 1000])
def test_a_teams_figure_that_is_made_from_its_members_pay_is_left_out(summary, unit):
    people, ties, teams, pay = in_teams()
    teams["kennzahl"] = (pay.groupby(ties.target).agg(summary) / unit).round(1)
    selection = screened(people, ties, {"Team": teams})
    assert reasons(selection)["Team.kennzahl"].startswith(LEAKAGE.message)
    assert "Team.budget" in selection.inputs
    assert "Team.kennzahl" in screened(people, ties, {"Team": teams}, include=["Team.kennzahl"]).inputs


def test_so_is_a_divisions_figure_and_a_teams_rate_of_leaving():
    people, ties, teams, pay = in_teams()
    part_of = {"source": teams.id, "target": teams.id // 2, "source_label": "Team", "target_label": "Division"}
    divisions = pd.DataFrame({"id": range(20), "x": pay.groupby(ties.target // 2).mean()})
    onward = pd.concat([ties, pd.DataFrame(part_of | {"type": "PART_OF"})])
    assert reasons(screened(people, onward, {"Division": divisions}))["Division.x"].startswith(LEAKAGE.message)

    left = pay < pay.median()
    people = people.drop(columns="pay").assign(left=left.astype(object).mask(people.pay.isna()))
    selection = screened(people, ties, {"Team": teams.assign(x=left.groupby(ties.target).mean())}, "left")
    assert [*reasons(selection)] == ["Team.x"]


@pytest.mark.parametrize("seed", range(8))
def test_a_teams_property_that_sets_its_pay_stays(seed):
    people, ties, teams, _ = in_teams(seed)
    assert not screened(people, ties, {"Team": teams.assign(band=60_000 + 8_000 * teams.budget)}).left_out


def test_a_contracts_figure_is_left_out_even_beside_earlier_contracts():
    people, ties, _, pay = in_teams()
    now = ties.assign(rate=(pay / 12).round(), hours=np.resize([20, 32, 40], len(ties)))
    earlier = now.assign(target=(now.target + 1) % 40, rate=now.rate * np.linspace(0.3, 0.9, len(now)))
    for contracts in (now, pd.concat([earlier, now])):
        selection = screened(people, contracts)
        assert [*reasons(selection)] == ["IN.rate"]
        assert any(name == "IN.hours" for name in selection.inputs)


def test_names_and_protected_traits_are_left_out_there_too():
    people, ties, teams, _ = in_teams()
    teams = teams.assign(name=[f"Team {n}" for n in teams.id], religion=np.resize(["a", "b"], len(teams)))
    found = reasons(screened(people, ties.assign(gender=np.resize(["x", "y"], len(ties))), {"Team": teams}))
    assert found.keys() == {"Team.name", "Team.religion", "IN.gender"}
    assert found["Team.name"] == IDENTIFIER.message


@pytest.mark.parametrize("told_by", ["repeats", "hours"])
def test_ties_that_say_more_weigh_more(told_by):
    """Everyone has three ties within their team and nine to anyone, so only the ties' strength shows the team."""
    rng, size = np.random.default_rng(0), 600
    team = np.arange(size) % 4
    close = pd.DataFrame({"source": np.arange(size).repeat(3)})
    close["target"] = (close.source + 4 * rng.integers(1, size // 4, len(close))) % size
    loose = pd.DataFrame({"source": np.arange(size).repeat(9), "target": rng.integers(size, size=9 * size)})
    people = pd.DataFrame({"id": range(size), "team": pd.Series(list("abcd"))[team].mask(rng.random(size) < 0.5).array})
    told = [close] * 6 + [loose] if told_by == "repeats" else [close.assign(hours=20), loose.assign(hours=1)]
    plain, weighed = (headline(quick(people, pd.concat(ties), "team", blend=True)) for ties in ([close, loose], told))
    assert weighed > max(0.9, plain + 0.1)
