"""Targets that are lists, or relationships to context nodes."""

import numpy as np
import pandas as pd
import pytest

import kithgraph
from kithgraph_core.errors import ConfigError, DataError
from tests.model.graphs import headline, quick, reasons, teams


def skilled(size=400):
    """Each team has two skills of its own, which four in five of its people have, and anyone may have `excel`."""
    (people, ties, truth), rng = teams(size), np.random.default_rng(1)
    held = [
        [skill for skill, chance in ((f"{team} a", 0.8), (f"{team} b", 0.8), ("excel", 0.2)) if rng.random() < chance]
        for team in truth.team
    ]
    skills = pd.Series(held)
    return people[["id", "skill"]].assign(skills=skills.mask(people.team.isna())), ties, skills


def members(people, ties, column="team", kind="WORKS_IN"):
    ends = people.set_index("id")[column].explode().dropna()
    own = pd.DataFrame({"source": ends.index, "target": ends.array, "type": kind, "target_label": "Team"})
    return people.drop(columns=column), pd.concat([ties, own], ignore_index=True)


@pytest.mark.slow
def test_a_list_gives_likely_items_with_probabilities_that_hold_and_what_a_known_list_lacks():
    people, ties, truth = skilled()
    kithgraph.fit(people, ties, target="skills").save("model")
    model = kithgraph.load("model")
    found = model.predict(people, ties)
    assert (model.evaluation.task, model.evaluation.coverage) == ("multilabel", None)
    assert headline(model) > 0.75 > 0.5 > headline(model, "constant")
    assert model.evaluation.verdict.startswith("The graph helped")

    items = found[["skills_predicted", "skills_predicted_probabilities"]]
    items = items.explode([*items]).set_axis(["item", "probability"], axis=1)
    right = pd.Series([item in truth[row] for row, item in items.item.items()], items.index)
    assert abs(right.mean() - items.probability.mean()) < 0.04
    assert found.skills_predicted_probabilities.map(lambda some: some == sorted(some, reverse=True)).all()

    known = people.skills.map(lambda cell: isinstance(cell, list) and bool(cell))
    lacking = [[item for item in found.skills_predicted[row] if item not in truth[row]] for row in found.index[known]]
    assert found.skills_predicted_new[known].tolist() == lacking
    assert sum(map(len, lacking)) > 50
    assert found.skills_predicted_new[~known].isna().all()


def test_a_persons_own_list_has_no_part_in_their_prediction():
    people, ties, _ = skilled(200)
    model, row = quick(people, ties, "skills"), people.skills.first_valid_index()
    changed = people.assign(skills=people.skills.mask(people.index == row, pd.Series([["excel"]] * len(people))))
    one, other = (model.predict(each, ties).skills_predicted_probabilities[row] for each in (people, changed))
    np.testing.assert_allclose(one, other, atol=1e-4)


def test_a_list_in_another_form_is_left_out():
    people, ties, truth = skilled()
    people = people.assign(summary=truth.map(", ".join), uses_sheets=truth.map(lambda some: "excel" in some))
    people, ties = members(people.assign(nodes=truth), ties, "nodes", "HAS")
    found = reasons(quick(people, ties, "skills").selection)
    assert found.keys() == {"summary", "uses_sheets", "(:Person)-[:HAS]->(:Team)"}


def test_lists_with_nothing_in_common_are_refused():
    people = pd.DataFrame({"id": range(50), "tags": [[f"tag {n}"] for n in range(50)]})
    with pytest.raises(DataError, match="two items that 3 people have"):
        quick(people, target="tags")


def test_a_relationship_to_context_gives_the_nodes_name_with_its_set():
    people, ties, truth = teams(400)
    people, ties = members(people[["id", "skill", "team"]], ties)
    context = {"Team": pd.DataFrame({"id": truth.team.unique(), "name": [*map(str.upper, truth.team.unique())]})}
    model = quick(people, ties, "WORKS_IN", context=context, blend=True)
    found = model.predict(people, ties, context=context)
    assert model.evaluation.task == "membership"
    assert "WORKS_IN" not in {tie.type for tie in model.selection.relations}
    gaps = ~people.id.isin(ties.source[ties.type == "WORKS_IN"])
    assert (found.WORKS_IN_predicted == truth.team.str.upper())[gaps].mean() > 0.9
    assert all(name in some for name, some in zip(found.WORKS_IN_predicted, found.WORKS_IN_predicted_set, strict=True))


def test_memberships_drawn_at_random_cannot_be_predicted():
    people, ties, _ = teams(300)
    people = people[["id", "skill"]].assign(team=np.random.default_rng(5).choice(list("abcd"), 300))
    model = quick(*members(people, ties), "WORKS_IN", blend=True)
    assert headline(model) < 0.35
    assert "do not rely on it" in model.evaluation.verdict


def test_several_memberships_give_a_list():
    people, ties = members(*skilled()[:2], "skills", "MEMBER_OF")
    model = quick(people, ties, "MEMBER_OF", blend=True)
    assert (model.evaluation.task, model.evaluation.task_reason) == ("multilabel", "people have several of these ties")
    assert headline(model) > 0.75
    assert "MEMBER_OF_predicted_probabilities" in model.predict(people, ties)


def test_among_hundreds_of_nodes_candidates_are_ranked():
    people, ties, truth = teams(1500, count=250)
    people, ties = members(people[["id", "team"]], ties)
    model = kithgraph.fit(people, ties, target="WORKS_IN", epochs=200)
    found = model.predict(people, ties).WORKS_IN_predicted
    assert model.evaluation.task == "single link"
    assert found.notna().equals(~people.id.isin(ties.source[ties.type == "WORKS_IN"]))
    assert (found == truth.team)[found.notna()].mean() > 0.85


def test_a_type_with_two_kinds_of_end_says_what_to_exclude():
    people, ties = members(*teams(200)[:2])
    ties.loc[ties.index[-5:], "target_label"] = "Club"
    with pytest.raises(ConfigError, match="leads to Club and Team"):
        quick(people, ties, "WORKS_IN")
    assert quick(people, ties, "WORKS_IN", exclude=["Club"]).selection.link.context == "Team"
