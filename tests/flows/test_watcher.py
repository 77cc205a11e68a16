"""The retraining rule, and the watcher on a clock that the test turns."""

from datetime import UTC, datetime, timedelta

import pytest

from kithgraph_cypher.read import extract
from kithgraph_cypher.write.lock import Lock
from kithgraph_flows.serving.refresh import CHECKED, refresh
from kithgraph_flows.serving.rule import assess
from kithgraph_flows.serving.watcher import Watcher
from kithgraph_flows.spec import plan
from kithgraph_gcn import pipeline
from tests.flows.support import SIZE, config, found_firm, history, run, values


class Inbox:
    """Takes down what the watcher asks for."""

    def __init__(self, db, scores_here=False, **serve):
        self.asked, self.scored, self.notification, self.now = [], [], None, 0
        self.watcher = Watcher(db, config(serve=serve), (), self, lambda _: None, scores_here=scores_here)

    def score(self, checked):
        token = CHECKED.set(checked)
        self.scored.append(refreshed("change"))
        CHECKED.reset(token)

    def ask(self, reason):
        self.asked.append(reason)

    def last_notification(self):
        return self.notification

    def under_way(self):
        return False

    def wait(self, seconds, meanwhile=lambda: None, every=5):
        """How many runs are asked for in that time."""
        before = len(self.asked)
        for _ in range(seconds // every):
            meanwhile()
            self.now += every
            self.watcher.poll(self.now)
        return len(self.asked) - before


@pytest.fixture
def trained(firm):
    run(firm)
    return firm


def edit(db):
    db.write("MATCH (p:Person {id: 1}) SET p.level = p.level + 1")


def refreshed(cause, settings=None):
    return refresh(settings or config(), cause=cause, return_state=True).name


def test_an_idle_database_costs_one_query_a_poll(trained, monkeypatch):
    inbox = Inbox(trained)
    assert inbox.wait(30) == 0
    sessions, open_session = [], trained._session
    monkeypatch.setattr(trained, "_session", lambda: sessions.append(1) or open_session())
    assert inbox.wait(100) == 0
    assert len(sessions) == 100 // 5


def test_a_burst_gives_one_run_and_our_own_writes_none(trained):
    inbox = Inbox(trained)
    assert inbox.wait(60, lambda: edit(trained)) == 0
    assert inbox.wait(40) == 1
    assert refreshed("change") == "Completed"
    assert inbox.wait(200) == 0
    assert history(trained) == [("train", "complete"), ("predict", "complete")]


def test_a_newcomer_is_scored_here_from_the_watchers_reading_and_training_is_asked_for(trained, monkeypatch):
    inbox = Inbox(trained, scores_here=True)
    monkeypatch.setattr("kithgraph_flows.context.extract", None)
    trained.write("CREATE (:Person {id: 500})")
    assert (inbox.wait(60), inbox.scored) == (0, ["Completed"])
    assert 500 in values(trained)
    trained.write("MATCH (p:Person) SET p.pay = p.pay + 1")
    assert (inbox.wait(60), inbox.scored) == (1, ["Completed"])


def test_a_busy_database(trained):
    def noise():
        trained.write("MATCH (p:Person {id: 1}) SET p.name = randomUUID() CREATE (:Invoice)")

    inbox = Inbox(trained, longest_wait_seconds=100)
    assert inbox.wait(60, noise) == 0
    edit(trained)
    assert inbox.wait(50, noise) == 1
    assert inbox.wait(90, lambda: edit(trained)) == 0
    assert inbox.wait(50, lambda: edit(trained)) == 1


def test_an_edit_during_a_run_or_while_nothing_watched_gives_one_more(firm, monkeypatch):
    evaluate = pipeline.evaluate
    monkeypatch.setattr(pipeline, "evaluate", lambda trained: edit(firm) or evaluate(trained))
    run(firm)
    inbox = Inbox(firm)
    with Lock(firm, "pay"):
        assert inbox.wait(60) == 0
    assert inbox.wait(60) == 1


def test_a_run_that_mends_nothing_is_asked_for_ever_more_seldom(db):
    inbox = Inbox(db)
    assert [inbox.wait(seconds, every=10) for seconds in (30, 60, 60, 60, 200)] == [1, 1, 0, 1, 0]
    assert "holds no people" in inbox.asked[0]


def test_with_polling_off_only_a_notification_is_heard(trained):
    inbox = Inbox(trained, retrain_on_change=False)
    edit(trained)
    assert inbox.wait(100) == 0

    def notify():
        inbox.notification = object()

    assert inbox.wait(10, notify) + inbox.wait(40) == 1


def test_the_rule(trained):
    def need(cause="change", now=None, **settings):
        found = assess(trained, plan(trained, config(**settings)), cause, now)
        return bool(found.score), found.train

    assert need() == need("schedule") == (False, None)
    assert need(exclude=["city"]) == (False, "the settings changed")
    trained.write("CREATE (:Person {id: 500, level: 2})")
    assert need() == (True, None)
    run(trained, "predict")
    assert need() == (False, None)
    assert need("schedule") == (False, "the graph changed")
    assert need(now=datetime.now(UTC) + timedelta(hours=25)) == (False, "a change has waited long enough")
    trained.write("MATCH (p:Person) WHERE p.id < 20 SET p.city = 'Rome'")
    assert "of the people changed" in need()[1]
    assert need(serve={"retrain_share": 0.5}) == (True, None)
    trained.write("MATCH (p:Person) WHERE p.id % 6 = 0 SET p.pay = 50000.5")
    assert "of the known values changed" in need(serve={"retrain_share": 0.5})[1]


def test_a_scheduled_run_trains_unless_all_is_as_it_was(trained):
    before = trained.version()
    assert refreshed("schedule") == "Unchanged"
    assert trained.version() == before
    trained.write("MATCH (p:Person) DETACH DELETE p")
    assert refreshed("schedule") == "Failed"
    found_firm(trained)
    assert refreshed("schedule") == "Completed"
    assert history(trained) == [("train", "complete"), ("train", "failed"), ("train", "complete")]
    assert len(values(trained)) == SIZE


def test_a_lost_model_is_trained_again(trained, home):
    (model,) = home.rglob("*.safetensors")
    model.unlink()
    edit(trained)
    assert refreshed("change") == "Completed"
    assert history(trained) == [("train", "complete"), ("predict", "failed"), ("train", "complete")]


def test_one_targets_failure_does_not_stop_another(firm):
    both = config().model_copy(update={"targets": config("teem").targets | config().targets})
    assert refreshed("demand", both) == "Failed"
    assert len(values(firm)) == SIZE


def test_a_run_that_scores_and_then_trains_reads_the_graph_once(trained, monkeypatch):
    reads, read = [], extract._extract
    monkeypatch.setattr(extract, "_extract", lambda *arguments: reads.append(1) or read(*arguments))
    trained.write("UNWIND range(500, 560) AS id CREATE (:Person {id: id, level: 3, pay: 54000.0 + id})")
    trained.write("MATCH (p:Person) REMOVE p.city")
    refresh(config(), cause="change")
    assert (history(trained)[1:], len(reads)) == ([("predict", "complete"), ("train", "complete")], 1)


def test_a_shared_reading_is_dropped_once_another_run_has_finished(trained, monkeypatch):
    def overtaken(*arguments, **options):
        trained.write("CREATE (:Person {id: 900})")
        run(trained, "predict")
        return assess(*arguments, **options)

    trained.write("CREATE (:Person {id: 500})")
    monkeypatch.setattr("kithgraph_flows.serving.rule.assess", overtaken)
    refresh(config(), cause="change")
    assert {500, 900} <= values(trained).keys()
