from datetime import date

import numpy as np
import pandas as pd
import pytest

from kithgraph.importer.dated import DatedFile
from kithgraph.importer.loading import HistoryPlan
from kithgraph.sample import company, company_with_history, company_with_truth
from kithgraph_core.errors import ConfigError
from kithgraph_core.forecast import today
from kithgraph_core.progress import silent
from kithgraph_cypher.write.load import load


@pytest.fixture(scope="module")
def sample():
    graph, truth = company_with_truth(label="P")
    return graph.nodes["P"], truth, {tie.type: edges for tie, edges in graph.edges.items()}


def test_a_seed_fixes_the_company():
    first, again, other = (company(60, seed, "P") for seed in (1, 1, 2))
    pd.testing.assert_frame_equal(first.nodes["P"], again.nodes["P"])
    assert all(np.array_equal(first.edges[tie].target, again.edges[tie].target) for tie in first.edges)
    assert not first.nodes["P"].equals(other.nodes["P"])
    with pytest.raises(ConfigError, match="at least 50"):
        company(49)


def test_the_truth_fills_the_gaps(sample):
    people, truth, _ = sample
    assert truth.notna().all(axis=None)
    assert people[["salary", "department"]].isna().mean().between(0.2, 0.3).all()
    pd.testing.assert_frame_equal(people.dropna(), truth.loc[people.dropna().index])
    assert truth.department.nunique() == 8
    assert people.salary.max() > 10 * people.salary.median()


def test_everyone_reports_up_to_one_chief(sample):
    _, truth, edges = sample
    manager = np.arange(len(truth))
    manager[edges["REPORTS_TO"].source] = edges["REPORTS_TO"].target
    assert abs(np.corrcoef(np.arange(len(truth)), manager)[0, 1]) < 0.1
    for _ in range(4):
        manager = manager[manager]
    assert truth.title.iloc[np.unique(manager)].tolist() == ["Chief Executive"]


def test_ties_tell_what_properties_do_not(sample):
    _, truth, edges = sample
    assert sum(len(one.source) for one in edges.values()) == 10 * len(truth) - 1
    assert np.bincount(np.concatenate(edges["KNOWS"][:2])).max() > 100
    pay = np.log(truth.salary.astype(float))
    rest = (pay - pay.groupby([truth.level, truth.city, truth.department]).transform("mean")).to_numpy()
    assert np.corrcoef(rest[edges["WORKS_WITH"].source], rest[edges["WORKS_WITH"].target])[0, 1] > 0.2


def test_its_history_leads_up_to_the_day():
    graph = company_with_history(date(2030, 5, 1), 500, label="P")
    leavers = graph.nodes["P"].dropna(subset=["hire_date", "exit_date"])
    assert 100 < len(leavers) < 250
    assert (leavers.hire_date < leavers.exit_date).all()
    assert date(2030, 3, 1) < leavers.exit_date.max() < date(2030, 5, 1)
    assert all(edges.details.since.max() < date(2030, 5, 1) for edges in graph.edges.values())


def test_its_job_history_ends_with_todays_values_and_fills_no_gap(db):
    graph = company_with_history(today(), 300, label="P")
    load(db, graph)
    plan = HistoryPlan(db, DatedFile(graph.dated_rows(), "id", {}), None, silent, update=True)
    assert not plan.nodes.changes
    rows, gaps = graph.dated_rows(), graph.nodes["P"].salary.isna().to_numpy()
    assert len(rows.day) > 3 * 300
    assert 0.2 < (rows.last_given("salary", rows.everyone)[gaps] >= 0).mean() < 0.6
