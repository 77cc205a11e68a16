"""Missing ties among people."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import random_array

import kithgraph
from kithgraph.frames import graph_of, with_target
from kithgraph.sample import company_with_truth
from kithgraph_core.choose import choose
from kithgraph_core.config import GraphConfig, TargetConfig
from kithgraph_core.errors import ConfigError, DataError
from kithgraph_gcn import pipeline
from kithgraph_gcn.problems.links.fitted import holdout_of
from kithgraph_gcn.problems.links.holdout import FOLDS
from kithgraph_gcn.problems.links.sparse import largest, padded
from kithgraph_gcn.problems.links.target import TargetTies
from tests.model.graphs import headline, prepared, reasons, teams


def fit(people, ties, target="KNOWS", **settings):
    return kithgraph.fit(people, ties, target=target, **{"epochs": 150} | settings)


def pairs(ties):
    return {*zip(ties.source, ties.target, strict=True), *zip(ties.target, ties.source, strict=True)}


def circles(size=400):
    people, ties, _ = teams(size, count=size // 20)
    return people[["id"]], ties[ties.source != ties.target]


def chart(size=600):
    """The sample company's ties, with a fifth of the managers hidden; and those."""
    graph, people = company_with_truth(size)
    keys = people.index.to_numpy()
    ties = pd.concat(
        [
            pd.DataFrame({"source": keys[s], "target": keys[t], "type": tie.type})
            for tie, (s, t, *_) in graph.edges.items()
        ],
        ignore_index=True,
    )
    hidden = ties[ties.type == "REPORTS_TO"].sample(frac=0.2, random_state=0)
    return people[["level", "city", "department"]].reset_index(), ties.drop(hidden.index), hidden


def test_everyone_gets_ten_others_whom_they_are_not_tied_to_and_dropped_ties_are_among_them():
    people, ties = circles()
    people = pd.concat([people, pd.DataFrame({"id": [9000]})], ignore_index=True)
    dropped = ties.sample(frac=0.1, random_state=0)
    ties = ties.drop(dropped.index)
    fit(people, ties).save("model")
    model = kithgraph.load("model")
    found = model.predict(people, ties).set_index("id")
    suggested = {*found.KNOWS_predicted.explode().items()}
    assert len(suggested) == 10 * len(people)
    assert not suggested & (pairs(ties) | {*zip(people.id, people.id, strict=True)})
    assert found.KNOWS_predicted_probabilities.map(lambda some: some == sorted(some, reverse=True)).all()
    assert found.index[found.KNOWS_predicted_unfamiliar].tolist() == [9000]
    missing = pairs(dropped) - pairs(ties)
    assert abs(len(suggested & missing) / len(missing) - headline(model)) < 0.1
    assert headline(model) > 0.4 > 0.1 > headline(model, "constant")


def test_ties_drawn_at_random_cannot_be_predicted_even_if_each_is_stored_both_ways():
    rng = np.random.default_rng(0)
    ties = pd.DataFrame(rng.integers(500, size=(2500, 2)), columns=["source", "target"])
    model = fit(pd.DataFrame({"id": range(500)}), pd.concat([ties, ties.set_axis(["target", "source"], axis=1)]))
    assert headline(model) < 0.05
    assert model.evaluation.verdict.startswith("Do not rely on the model")


def test_a_hidden_tie_is_in_no_matrix_and_no_degree():
    people, ties = circles(200)
    graph, config = (
        graph_of(people, pd.concat([ties, ties[["target", "source"]].set_axis(ties.columns, axis=1)]), "id", None),
        TargetConfig(),
    )
    selection = choose(graph.labels, "id", "KNOWS", ["id"], graph.edges, GraphConfig(), config)
    dataset = pipeline.prepare(with_target(graph, selection), selection, config)
    tensors = dataset.build_tensors(dataset.encode())
    holdout = holdout_of(
        TargetTies.of(dataset.graph, dataset.selection), tensors, dataset.selection, dataset.task, config
    )
    folds = [holdout(fold, 1000) for fold in range(FOLDS)]
    assert sum(each.ties.nnz for each in folds) == len(pairs(ties))
    for hidden in folds:
        assert not hidden.tensors.adjacency.together.multiply(hidden.ties + hidden.ties.T).nnz
        lost = np.diff(hidden.ties.indptr) > 0
        assert (hidden.tensors.x[lost, 0] < tensors.x[lost, 0]).all()


def test_those_who_lack_a_manager_get_one_and_the_others_none():
    people, ties, hidden = chart()
    model = fit(people, ties, "REPORTS_TO", epochs=400)
    found = model.predict(people, ties).set_index("id")
    assert (model.evaluation.task, model.selection.link.single) == ("single link", "out")
    assert {*found.REPORTS_TO_predicted.dropna().index} == {*people.id} - {*ties.source[ties.type == "REPORTS_TO"]}
    theirs = found.loc[hidden.source]
    right = (theirs.REPORTS_TO_predicted == hidden.target.to_numpy()).mean()
    assert right > 0.7
    assert abs(right - model.evaluation.for_gaps.metrics["accuracy"]) < 0.15, "two standard errors, on so few people"
    assert (
        np.mean([one in some for one, some in zip(hidden.target, theirs.REPORTS_TO_predicted_set, strict=True)]) > 0.8
    )


def test_the_same_ties_under_another_name_are_left_out():
    people, ties, _ = chart(300)
    reports = ties[ties.type == "REPORTS_TO"]
    manages = reports.assign(source=reports.target, target=reports.source, type="MANAGES")
    people["boss"] = people.id.map(reports.set_index("source").target).astype("Int64")
    found = reasons(fit(people, pd.concat([ties, manages]), "REPORTS_TO", epochs=5).selection)
    assert found.keys() == {"boss", "(:Person)-[:MANAGES]->(:Person)"}


def test_what_cannot_be_learnt_from_says_why():
    people, ties = circles(100)
    with pytest.raises(DataError, match="at least 60 of them"):
        fit(people, ties.head(30))
    with pytest.raises(ConfigError, match="takes no `split`"):
        fit(people.assign(part="train"), ties, split="part")
    with pytest.raises(ConfigError, match="KNOWS"):
        fit(people, ties, "KNOW")


@given(st.integers(0, 1000), st.integers(1, 8))
def test_the_largest_of_each_row_are_those_of_a_dense_sort(seed, most):
    matrix = random_array((12, 20), density=0.3, dtype=np.float32, format="csr", rng=seed)
    dense = matrix.toarray()
    order = np.argsort(-dense, axis=1)[:, :most]
    expected = np.where(np.take_along_axis(dense, order, 1) > 0, order, -1)
    np.testing.assert_array_equal(padded(largest(matrix, most), most), expected)


@pytest.mark.parametrize("covered", [1, 0.6])
def test_finer_types_that_repeat_the_target_are_left_out(covered):
    people, ties = circles(100)
    finer = ties.sample(frac=covered, random_state=0)
    finer = finer.assign(type=np.resize(["FAMILY", "PHONED", "LIVES_WITH", "MET"], len(finer)))
    others = ties.assign(target=(ties.target + ties.index % 2 * 31) % 100, type="WORKS_WITH")
    selection = prepared((people, pd.concat([ties.assign(type="KNOWS"), finer, others])), "KNOWS").selection
    assert {tie.type for tie in selection.relations} == {"KNOWS", "WORKS_WITH"}
