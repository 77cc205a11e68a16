"""Each kind of tie, each direction and each context node recovers a signal that the plain model cannot."""

import numpy as np
import pandas as pd
import pytest

import kithgraph
from kithgraph import KithError
from kithgraph_core.graph import Edges, GraphData
from kithgraph_core.selection import Relation
from tests.model.graphs import fitted, headline, prepared, quick, teams, tensors_of

pytestmark = pytest.mark.slow

SIZE = 500
GCN = {"epochs": 60, "hidden": 32, "blend": False}


def two_contacts(seed=0):
    """People with a trait, and two random contacts each."""
    rng = np.random.default_rng(seed)
    people = pd.DataFrame({"id": range(SIZE), "trait": rng.normal(size=SIZE)})
    return people, rng.permutation(SIZE), rng.permutation(SIZE), rng.normal(0, 0.1, SIZE)


def test_each_type_has_its_own_weights():
    people, boss, friend, noise = two_contacts()
    around = [people.trait.to_numpy()[other] + people.trait.to_numpy()[np.argsort(other)] for other in (boss, friend)]
    people["y"] = around[0] - around[1] + noise
    ties = pd.DataFrame({"source": [*people.id] * 2, "target": [*boss, *friend], "type": ["A"] * SIZE + ["B"] * SIZE})
    assert headline(quick(people, ties, "y", **GCN)) > 0.8
    assert headline(quick(people, ties.drop(columns="type"), "y", **GCN)) < 0.4


def test_directions_are_told_apart_where_that_helps(salary_model):
    people, boss, _, noise = two_contacts()
    people["y"] = people.trait.to_numpy()[boss] - people.trait.to_numpy()[np.argsort(boss)] + noise
    ties = pd.DataFrame({"source": people.id, "target": boss})
    model = quick(people, ties, "y", **GCN)
    assert headline(model) > 0.8
    assert "Each direction has its own weights for: KNOWS." in model.evaluation.notes
    assert headline(quick(people, ties, "y", direction="undirected", **GCN)) < 0.6
    assert not any("direction" in note for note in salary_model.evaluation.notes)


def test_weights_recover_a_signal():
    people, close, distant, noise = two_contacts()
    people["y"] = people.trait.to_numpy()[close] + people.trait.to_numpy()[np.argsort(close)] + noise
    ties = pd.DataFrame({"source": [*people.id] * 2, "target": [*close, *distant], "hours": [20] * SIZE + [1] * SIZE})
    assert headline(quick(people, ties, "y", weight="hours", **GCN)) > headline(quick(people, ties, "y", **GCN)) + 0.15


def employed(size, companies, order=None):
    rng = np.random.default_rng(0)
    employer = rng.integers(companies, size=size).astype(np.int32)
    people = pd.DataFrame({"y": rng.normal(size=companies)[employer] + rng.normal(0, 0.3, size)})
    works_at = Edges(np.arange(size, dtype=np.int32), employer if order is None else order[employer].astype(np.int32))
    nodes = {"Person": people, "Company": pd.DataFrame(index=range(companies))}
    return GraphData("id", ("Person",), nodes, {Relation("Person", "WORKS_AT", "Company"): works_at}).canonical()


def test_people_are_linked_through_context_nodes_in_any_order():
    linked = fitted(prepared(employed(SIZE, 25), "y"))
    assert headline(linked.model) > 0.8
    assert headline(fitted(prepared(employed(SIZE, 25), "y", exclude=["Company"])).model) < 0.05
    reordered = fitted(prepared(employed(SIZE, 25, np.arange(25)[::-1]), "y"))
    pd.testing.assert_frame_equal(
        reordered.predictions.frames["Person"], linked.predictions.frames["Person"], check_exact=True
    )


def test_a_company_of_fifty_thousand_costs_fifty_thousand_ties():
    assert tensors_of(prepared(employed(50_000, 1), "y")).adjacency.together.nnz == 2 * 50_000


def test_employee_7_and_contractor_7_are_two_people():
    noise = np.random.default_rng(0).normal(size=(2, 60))
    nodes = {"Contractor": pd.DataFrame({"y": 100 + noise[0]}), "Employee": pd.DataFrame({"y": 20 + noise[1]})}
    frames = fitted(prepared(GraphData("id", tuple(nodes), nodes, {}), "y")).predictions.frames
    assert frames["Contractor"].y_predicted[7] > 80 > 40 > frames["Employee"].y_predicted[7]


def test_a_department_that_shows_only_on_the_manager_reaches_the_staff():
    manager, department = np.arange(400) // 10 * 10, np.array(list("ABCD"))[np.arange(400) // 10 % 4]
    people = pd.DataFrame({"id": range(400), "department": np.where(manager == np.arange(400), department, None)})
    ties = pd.DataFrame({"source": people.id, "target": manager})
    predicted = kithgraph.fit(people, ties, target="department").predict(people, ties).department_predicted
    assert (predicted == department)[people.department.isna()].mean() > 0.95


def test_loops_reversals_strays_and_a_few_repeats_change_nothing():
    people, ties, _ = teams(120)
    ties = ties.drop_duplicates()
    extra = pd.DataFrame({"source": [3, ties.target[0], 5], "target": [3, ties.source[0], 9999]})
    messy = pd.concat([ties, ties[:1], ties[:1], extra])
    assert prepared((people, messy), "salary").counts["stray_ties"] == 1
    pd.testing.assert_frame_equal(
        *(quick(people, each).predict(people, each) for each in (ties, messy)), check_exact=True
    )


def test_a_missing_weight_is_typical_and_zero_is_no_tie():
    people, ties, _ = teams(120)
    ties = ties[ties.source < ties.target].drop_duplicates()
    weighted = ties.assign(w=[0, None, *[7] * (len(ties) - 2)])
    expected = quick(people, ties[1:]).predict(people, ties[1:])
    pd.testing.assert_frame_equal(quick(people, weighted, weight="w").predict(people, weighted), expected)


@pytest.mark.parametrize(("bad", "cause"), [(-3, "'w'.*not negative"), (np.inf, "finite"), ("high", "values of 'w'")])
def test_other_weights_are_refused(bad, cause):
    people, ties, _ = teams(60)
    with pytest.raises(KithError, match=cause):
        quick(people, ties.assign(w=[bad, *[1] * (len(ties) - 1)]), weight="w")


def test_the_smallest_graph_with_no_ties_and_no_features_gives_finite_predictions():
    people = pd.DataFrame({"id": range(12), "y": [*np.linspace(-3, 4, 10), None, None]})
    for preset in ("auto", "paper"):
        predicted = quick(people, None, "y", blend=True, preset=preset).predict(people)
        assert np.isfinite(predicted.to_numpy(float)).all()
