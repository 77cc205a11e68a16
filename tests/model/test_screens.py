"""What is left out by default, and what is kept."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

from kithgraph import KithError
from kithgraph.frames import graph_of
from kithgraph_core.graph import Edges
from kithgraph_core.name_screens import property_reason
from kithgraph_core.selection import Relation
from tests.model.graphs import prepared, reasons, teams


@pytest.fixture
def staff():
    people, ties, truth = teams()
    return people, ties, truth, np.random.default_rng(0)


@pytest.mark.parametrize(
    "name", ["gender", "Sex", "ethnicGroup", "RELIGION", "date_of_birth", "maritalStatus", "is_disabled", "性别"]
)
def test_protected_traits_are_known_by_name(name):
    assert property_reason(name).code == "protected"


@pytest.mark.parametrize("name", ["name", "firstName", "E-Mail", "work_email", "Employee No", "salary_predicted_low"])
def test_identifiers_and_our_output_are_known_by_name(name):
    assert property_reason(name).code in ("identifier", "prediction")


@pytest.mark.parametrize("name", ["essex_office", "trace_count", "department_name", "emails_sent", "level", "manager"])
def test_innocent_names_pass(name):
    assert property_reason(name) is None


def test_identifiers_are_known_by_their_values(staff):
    people, ties, _, rng = staff
    people["contact"] = [f"p{n % 200}@example.org" for n in people.id]
    people["who"] = [f"Given{n} Family{n}" for n in people.id]
    people["serial"] = rng.permutation(300) + 7000
    people["steps"] = rng.permutation(300) * 37
    assert reasons(prepared((people, ties), "salary").selection) == dict.fromkeys(
        ["contact", "serial", "who"], "an identifier"
    )


def test_what_gives_an_amount_away_goes_and_a_strong_predictor_stays(staff):
    people, ties, truth, rng = staff
    people["monthly"] = (truth.salary / 12).round(2)
    people["take_home"] = (truth.salary**0.9).round(-1)
    people["salary_band"] = pd.qcut(truth.salary, 5, labels=list("ABCDE")).astype(str)
    people["level"] = pd.qcut(truth.salary * rng.lognormal(0, 0.08, 300), 10, labels=False)
    people["bonus"] = pd.Series(rng.random(300)).where(people.salary.notna())
    selection = prepared((people, ties), "salary", exclude=["team"]).selection
    found = reasons(selection)
    assert all(found[name].startswith("gives the target away") for name in ("monthly", "take_home", "salary_band"))
    assert found["bonus"] == "100% of labelled people have it, but only 0% of the others"
    assert selection.features == ("level", "skill")
    assert "monthly" in prepared((people, ties), "salary", include=["monthly"]).selection.features


def test_what_gives_a_class_away_goes(staff):
    people, ties, truth, rng = staff
    people["churned"] = truth.skill + rng.normal(0, 0.5, 300) < -1
    people["exit_date"] = pd.Series(dt.date(2025, 3, 1), people.index).where(people.churned)
    people["status"] = np.where(people.churned, np.where(people.id % 2, "resigned", "dismissed"), "active")
    people["budget"] = truth.team.map({f"team {n}": 100 + 7 * n for n in range(4)})
    assert reasons(prepared((people, ties), "churned").selection).keys() == {"exit_date", "status"}
    assert reasons(prepared((people, ties), "team").selection).keys() == {"budget"}


def test_context_passes_the_same_screens(staff):
    people, ties, truth, rng = staff
    graph = graph_of(people[["id", "team"]], ties, "id", None)
    members = {"Unit": pd.factorize(truth.team)[0], "Team": rng.integers(4, size=300)}
    for label, nodes in (members | {"Religion": rng.integers(4, size=300), "Club": rng.integers(4, size=300)}).items():
        graph.nodes[label] = pd.DataFrame(index=range(4))
        graph.edges[Relation("Person", "IN", label)] = Edges(np.arange(300, dtype=np.int32), nodes.astype(np.int32))

    def kept(**wanted):
        return {tie.target for tie in prepared(graph, "team", **wanted).selection.relations}

    assert kept() == {"Person", "Club"}
    assert kept(include=["Religion", "Unit"]) == {"Person", "Club", "Religion", "Unit"}
    assert kept(relationships=["IN:Club"]) == {"Club"}
    assert "Religion" not in kept(relationships=["IN"])


def test_leavers_without_ties_are_no_forecast(staff):
    people, ties, truth, _ = staff
    people["left"] = truth.skill < -1
    gone = people.id[people.left]
    remaining = ties[~ties.source.isin(gone) & ~ties.target.isin(gone)]
    assert any("not a forecast" in note for note in prepared((people, remaining), "left").notes)
    assert not any("forecast" in note for note in prepared((people, ties), "left").notes)


@pytest.mark.parametrize(
    "wanted", [{"features": ["id"]}, {"include": ["salary"]}, {"audit": ["team"], "include": ["team"]}]
)
def test_some_things_are_never_features(staff, wanted):
    with pytest.raises(KithError, match="cannot be a feature"):
        prepared(staff[:2], "salary", **wanted)


def days_ago(days):
    return pd.Series([dt.date(2026, 3, 1) - dt.timedelta(int(each)) for each in days], dtype=object)


@pytest.mark.parametrize("cycle", [30, 365])
@pytest.mark.parametrize(
    ("name", "spell"),
    [("beurteilt", days_ago), ("jahr", lambda days: 2026 - days // 365), ("days_since_login", lambda days: days)],
)
def test_a_date_that_stops_goes_and_a_hire_date_stays(staff, cycle, name, spell):
    people, ties, _, rng = staff
    tenure = rng.exponential(1500, 300)
    people["hired"], people["gone"] = days_ago(tenure), rng.random(300) < np.where(tenure < 700, 0.6, 0.1)
    people[name] = spell(rng.integers(cycle, size=300) + people.gone * rng.integers(1800, size=300))
    assert reasons(prepared((people, ties), "gone").selection).keys() == {name}
    for days in (400, 900, 2000, 3000):
        senior = tenure + rng.normal(0, 150, 300) > days
        assert "hired" in prepared((people.assign(senior=senior), ties), "senior").selection.features


@pytest.mark.parametrize(
    "open_end",
    [
        dt.date(9999, 12, 31),
        dt.date(2099, 12, 31),
        dt.date(1900, 1, 1),
        "31.12.4712",
        "0000-00-00",
        "99/99/9999",
        "open",
    ],
)
def test_an_open_end_is_as_a_blank(staff, open_end):
    people, ties, _, rng = staff
    people["gone"], ends = rng.random(300) < 0.25, days_ago(rng.integers(1800, size=300))
    ends = ends.map("{:%d.%m.%Y}".format) if isinstance(open_end, str) else ends
    people["bis"] = ends.where(people.gone, open_end)
    assert reasons(prepared((people, ties), "gone").selection)["bis"].startswith("gives the target away")


@pytest.fixture
def banded(staff):
    _, ties, people, rng = staff
    people = people[["id"]].assign(level=rng.integers(1, 7, 300), site=rng.choice(list("ABC"), 300))
    people["years"], people["hours"] = rng.uniform(0, 20, 300).round(1), rng.integers(15, 45, 300)
    middle = 36_000 * 1.2**people.level * people.site.map({"A": 1, "B": 1.13, "C": 0.81})
    people["salary"] = (middle * (0.85 + 0.015 * people.years + rng.normal(0, 0.02, 300))).round(-1)
    return people, ties, middle


@pytest.mark.parametrize(
    "made",
    [
        lambda people, middle: (people.salary / middle).round(2),
        lambda people, middle: (100 * people.salary / (36_000 * 1.2**people.level)).round(),
        lambda people, middle: (middle / people.salary).round(3),
        lambda people, middle: (people.salary / people.hours / 52).round(2),
        lambda people, middle: people.salary.groupby(people.level).rank(pct=True),
        lambda people, middle: ((people.salary / 1.2**people.level - 25_000) / 30_000).round(3),
    ],
)
def test_a_ratio_that_is_made_from_the_target_goes(banded, made):
    people, ties, middle = banded
    people["quote"] = made(people, middle)
    selection = prepared((people, ties), "salary").selection
    assert reasons(selection) == {"quote": "gives the target away: it is worked out from the target"}
    assert "quote" in prepared((people, ties), "salary", include=["quote"]).selection.features


def test_level_tenure_hours_and_title_stay_however_strong(banded):
    people, ties, _ = banded
    people["title"], people["years"] = people.level.map("Grade {}".format), people.years.round()
    exact = 30_000 + 9000 * people.level + 700 * people.years
    by_the_hour = people.hours * 900 * 1.2**people.level * np.random.default_rng(0).normal(1, 0.02, 300)
    for salary in (people.salary, exact, by_the_hour):
        assert reasons(prepared((people.assign(salary=salary), ties), "salary").selection) == {}


@pytest.mark.parametrize(
    "values",
    [
        ["Mr.", "Ms", "Mrs"],
        ["Herr", "Frau"],
        ["M", "F"],
        ["she/her", "he/him"],
        ["Single", "Married"],
        ["Hindu", "Muslim"],
    ],
)
def test_a_protected_trait_is_known_by_its_values(staff, values):
    people, ties, _, rng = staff
    people["field_7"], people["size"] = rng.choice(values, 300), rng.choice(["S", "M", "L"], 300)
    assert reasons(prepared((people, ties), "salary").selection).keys() == {"field_7"}


def test_an_audited_trait_under_another_name_goes_and_a_segregated_team_stays(staff):
    people, ties, truth, rng = staff
    people["group"] = rng.random(300) < np.where(truth.team < "team 2", 0.9, 0.1)
    people["locker"] = np.where(rng.random(300) < 0.1, "any", np.where(people.group, "east", "west"))
    people["age"] = rng.integers(20, 65, 300)
    people["cohort"], people["vintage"] = (people.age // 10).map("C{}".format), 2026 - people.age
    people["years"] = np.rint((people.age - 20) * rng.uniform(0.3, 1, 300))
    selection = prepared((people, ties), "salary", audit=["group", "age"]).selection
    assert selection.features == ("skill", "team", "years")
    assert reasons(selection)["locker"] == "a trait under another name: it tells 'group'"


def test_bare_records_cost_no_property(staff):
    people, ties, _, rng = staff
    for number in range(12):
        people[f"p{number}"] = pd.Series(rng.normal(size=300)).where(people.salary.notna() | (people.id % 12 == number))
    people["only_known"] = pd.Series(rng.normal(size=300)).where(people.salary.notna())
    assert reasons(prepared((people, ties), "salary").selection).keys() == {"only_known"}
