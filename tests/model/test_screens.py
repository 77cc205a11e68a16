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
    assert property_reason(name) == "named for a protected trait"


@pytest.mark.parametrize("name", ["name", "firstName", "E-Mail", "work_email", "Employee No", "salary_predicted_low"])
def test_identifiers_and_our_output_are_known_by_name(name):
    assert property_reason(name) in ("an identifier", "a prediction")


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
    people["level"] = pd.qcut(truth.salary, 10, labels=False)
    people["bonus"] = pd.Series(rng.random(300)).where(people.salary.notna())
    selection = prepared((people, ties), "salary", exclude=["team"]).selection
    found = reasons(selection)
    assert all(found[name].startswith("gives the target away") for name in ("monthly", "take_home", "salary_band"))
    assert found["bonus"] == "100% of labelled people have it, but only 0% of the others"
    assert selection.features == ("level", "skill")
    assert "monthly" in prepared((people, ties), "salary", include=["monthly"]).selection.features


def test_what_gives_a_class_away_goes(staff):
    people, ties, truth, _ = staff
    people["churned"] = truth.skill < -1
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
