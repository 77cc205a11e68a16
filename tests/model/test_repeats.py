"""The same person twice."""

import numpy as np
import pandas as pd
import pytest

import kithgraph
from kithgraph.sample import company
from tests.model.graphs import headline, prepared, quick


def twice(share=1.0):
    """People whose pay is noise, some of whom have a second record, tied to their first."""
    rng = np.random.default_rng(0)
    people = pd.DataFrame(
        {"id": range(150), "team": rng.choice(list("ABCD"), 150), "years": rng.integers(25, size=150)}
    )
    people["commute"], people["salary"] = rng.uniform(0, 40, 150).round(1), rng.normal(60_000, 9000, 150).round()
    again = people[: int(share * 150)].assign(id=lambda it: it.id + 1000)
    return pd.concat([people, again], ignore_index=True), pd.DataFrame({"source": again.id, "target": again.id - 1000})


@pytest.mark.parametrize(
    "change",
    [
        lambda again: again,
        lambda again: again.assign(team=again.team.str.lower() + " "),
        lambda again: again.assign(years=again.years + 1),
        lambda again: again.assign(salary=None),
    ],
)
@pytest.mark.parametrize("share", [1, 0.1])
def test_repeats_are_counted_and_share_a_fold(change, share):
    people, ties = twice(share)
    people = pd.concat([people[:150], change(people[150:])]).assign(badge=lambda it: 7 * it.id + 3)
    dataset = prepared((people, ties), "salary")
    group, count = dataset.examples.split.group, len(ties)
    assert (group[150:] == group[:count]).all()
    assert f"Records that repeat another person's: {count}." in " ".join(dataset.notes)


@pytest.mark.slow
def test_noise_scores_nothing_and_no_one_reads_their_other_record():
    people, ties = twice()
    people.loc[290:, "salary"] = None
    quick(people, ties, blend=True).save("model")
    model = kithgraph.load("model")
    assert headline(model) < 0.1
    raised = people.assign(salary=people.salary.mask(people.id.isin([0, 149]), 90_000))
    before, after = (model.predict(each, ties).salary_predicted[[150, 299]].tolist() for each in (people, raised))
    assert after == pytest.approx(before, abs=150), "only other people's values may move it"


def test_strangers_who_happen_to_match_are_not_repeats():
    assert prepared(company(5000), "salary").reading.repeats is None
    assert prepared(company(5000), "department").reading.repeats is None
    rng = np.random.default_rng(0)
    level, step, boss = rng.integers(8, size=900), rng.integers(10, size=900), rng.integers(100, size=900)
    people = pd.DataFrame({"id": range(900), "level": level, "title": [f"T{n}" for n in level], "step": step})
    people = people.assign(boss=[f"B{n}" for n in boss], unit=[f"U{n // 5}" for n in boss])
    assert prepared((people.assign(salary=30_000 + 5000 * level + 300 * step), None), "salary").reading.repeats is None


def test_a_pair_or_two_by_luck_are_not_repeats():
    for seed in range(15):
        rng = np.random.default_rng(seed)
        people = pd.DataFrame(rng.integers([4, 5, 25], size=(400, 3)), columns=["site", "level", "years"])
        people["salary"] = (40_000 + 8000 * people.level + 500 * people.years + rng.normal(0, 3000, 400)).round(-1)
        assert prepared((people.assign(id=range(400)), None), "salary").reading.repeats is None
