"""What is stored or handed on gives no one away, even to someone who does sums on two runs."""

import json
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest

import kithgraph
from kithgraph_core.disclosure import disclosed, rounding
from kithgraph_core.disclosure.dominance import dominant
from kithgraph_core.disclosure.personal import are_among, are_people
from kithgraph_core.evaluation import Score
from kithgraph_core.forecast import Expected, Window
from kithgraph_core.run import RunRecord
from kithgraph_cypher.read.runs import list_runs
from kithgraph_flows.report import as_html, as_log, as_markdown
from tests.flows import support
from tests.insight.support import QUICK, command, predicted, ring

NEWCOMER, CHIEF = 7, 4_321_000
BOSSES = ["Ama Ivel", "Bo Kettu", "Cy van Oort", "Dee Marsh", "Eli Okafor", "Fay Lindqvist"]


def staff(entered=None, chief=None):
    rng = np.random.default_rng(0)
    level, site = rng.integers(1, 6, 300), rng.choice(["Graz", "Lyon", "Oslo"], 300)
    pay = np.rint(30_000 * np.exp(0.25 * level + rng.normal(0, 0.1, 300)))
    people = pd.DataFrame({"id": range(300), "level": level, "site": site, "gender": rng.choice(["f", "m"], 300)})
    people["pay"] = np.where(people.id % 6 == 1, np.nan, pay)
    people.loc[NEWCOMER, "pay"], people.loc[0, "pay"] = entered or np.nan, chief or pay[0]
    return people


@cache
def run(entered=None, chief=None):
    model = kithgraph.fit(staff(entered, chief), target="pay", audit="gender", **QUICK)
    return RunRecord(selection=model.selection, evaluation=model.evaluation, status="complete")


def sums(tree, people, path=""):
    """Every figure times its people, by its path; and each table's total of those. Also for their logarithms."""
    if isinstance(tree, float):
        return {path: people * tree} | ({f"{path} log": people * np.log(tree)} if tree > 0 else {})
    if isinstance(tree, dict):
        own = people if path.endswith(("for_gaps", "health")) else tree.get("people", people)
        return {key: it for name, part in tree.items() for key, it in sums(part, own, f"{path}/{name}").items()}
    found = {}
    for row, part in enumerate(tree if isinstance(tree, list) else ()):
        for key, it in sums(part, people).items():
            found[f"{path}/{row}{key}"] = it
            found[f"{path}/all{key}"] = found.get(f"{path}/all{key}", 0) + it
    return found


def of_record(record):
    evaluation = json.loads(record.model_dump_json())["evaluation"]
    return sums(evaluation, evaluation["held_out"])


def of_report(record):
    """The figures as a reader finds them: in the marks of charts, in the rows of tables, and in sentences."""
    page, number = as_html(record), r"[−+]?\d[\d,]*\.?\d*"

    def numbers(text):
        return [float(each.replace(",", "").replace("−", "-")) for each in re.findall(number, text)]

    def rows(pattern, text):
        lines = [numbers(re.sub("<[^>]*>", " ", line)) for line in re.findall(pattern, text, re.DOTALL)]
        return [{"people": int(it[0]), **dict(enumerate(it[1:]))} for it in lines if it]

    charts = [rows(r"<title>(\d+ people.*?)</title>", each) for each in page.split("<svg")[1:]]
    tables = [rows(r"</th><td[^>]*>(.*?)</tr>", each) for each in page.split("<h3>Error by <bdi>")[1:]]
    sentences = numbers(" ".join(re.findall(r"off by [\d,]+|by [\d,]+\.", page)))
    return sums({"tables": dict(enumerate(charts + tables)), "said": sentences}, record.evaluation.held_out)


def best_guess(figures, amounts):
    """The least typical error with which any one calculation on two runs gives the amount that was entered."""
    before, errors = figures(None), {}
    for amount in amounts:
        after = figures(amount)
        for key in before.keys() & after.keys():
            difference = after[key] - before[key]
            guess = np.exp(min(difference, 50)) if key.endswith("log") else abs(difference)
            errors.setdefault(key, []).append(abs(guess / amount - 1))
    assert len(errors) > 50
    return min(np.median(each) for each in errors.values() if len(each) == len(amounts))


@pytest.mark.slow
def test_two_runs_do_not_give_the_salary_that_was_entered_between_them():
    amounts = [31_250, 38_900, 47_310, 58_730, 66_120, 83_410, 97_770, 121_900]
    assert best_guess(lambda amount: of_record(run(amount)), amounts) < 1e-3, "The exact figures give it."
    assert best_guess(lambda amount: of_record(disclosed(run(amount))), amounts) > 0.2
    assert best_guess(lambda amount: of_report(run(amount)), amounts) > 0.2


@pytest.mark.parametrize("chief", [900_000, CHIEF])
def test_no_figure_gives_one_very_large_salary(chief):
    exact = run(chief=chief)
    assert min(abs(it / chief - 1) for it in of_record(exact).values()) < 0.5
    assert exact.evaluation.scores["model"].metrics["mae"] > chief / 300
    # Take away what the others would have added, as a reader could from the other groups.
    for figures in (lambda record: of_record(disclosed(record)), of_report):
        found, others = figures(exact), figures(run())
        errors = [key for key in found if re.search("mae|error|said|by_degree", key) and key in others]
        assert max(abs(found[key] - others[key]) for key in errors) < chief / 2
    assert "leave out one person" in as_html(exact)
    assert "leave out" not in as_html(run())


def test_every_stored_figure_is_rounded_and_stays_so():
    stored = disclosed(run(chief=CHIEF))
    figures = [float(each) for each in re.findall(r"(?<=[:,\[])-?\d+\.\d+", stored.evaluation.model_dump_json())]
    assert len(figures) > 100
    assert [each for each in figures if float(f"{each:.4g}") != each] == []
    assert disclosed(RunRecord.model_validate_json(stored.model_dump_json())) == stored


def test_two_runs_do_not_show_the_class_that_was_entered_between_them():
    people, gained = staff(), []
    people["team"] = people.site.where(people.id % 6 > 0)
    for last in range(0, 60, 6):
        people.loc[last, "team"] = "Lyon"
        model = kithgraph.fit(people, target="team", features=["level"], **QUICK)
        confusion = disclosed(RunRecord(selection=model.selection, evaluation=model.evaluation)).evaluation
        sizes = pd.Series(confusion.diagnostics.confusion.people, confusion.diagnostics.confusion.classes)
        assert sizes.sum() == people.team.count()
        assert (sizes - people.team.value_counts()).abs().max() < 5
        gained.append(sizes)
    assert (pd.DataFrame(gained).diff().dropna().idxmax(axis=1) == "Lyon").mean() < 0.6


def test_one_or_two_dominate_and_three_hide_each_other():
    sizes, groups = np.ones(1000), np.arange(1000) // 20
    sizes[[0, 20, 21, 40, 41, 42, 60]] = 30, 40, 40, 50, 50, 50, 9
    assert np.flatnonzero(dominant(sizes, [groups])).tolist() == [0, 20, 21]
    assert not dominant(sizes).any()


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("x7", BOSSES, True),
        ("x7", ["IVEL, Ama", "KETTU, Bo (1002)"], True),
        ("x7", ["ama@example.org", "none"], True),
        ("line_manager", ["ivel", "kettu"], True),
        ("approved_by", ["3", "4"], True),
        ("is_manager", ["true", "false"], False),
        ("x7", ["Sales", "Human Resources", "Legal"], False),
        ("x7", ["New York", "San Jose", "Cape Town"], False),
        ("x7", ["Data Analyst", "Product Manager"], False),
        ("x7", ["Squad Red", "Squad Blue", "Squad Green"], False),
    ],
)
def test_people_are_known_by_the_shape_of_their_names_or_by_their_role(name, values, expected):
    assert are_people(name, values) == expected


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["Sales", "Legal", "team of ama ivel"], True),
        (["kettu", "marsh"], True),
        (["104", "233", "31"], True),
        (["1", "2", "3"], False),
        (["50", "80", "100"], False),
        (["Sales", "Marsh", "Legal"], False),
    ],
)
def test_people_are_known_by_being_in_the_graph(values, expected):
    people = pd.DataFrame({"name": np.resize(BOSSES, 300)}, [str(key) for key in range(300)])
    assert are_among(values, people) == expected


def test_no_class_or_audited_group_is_named_after_a_person():
    people = staff().assign(x7=np.resize(BOSSES, 300), x8=np.repeat(BOSSES[:2], 150))
    model = kithgraph.fit(people, target="x7", audit="x8", **QUICK)
    exact = RunRecord(selection=model.selection, evaluation=model.evaluation, status="complete", counts={"written": 1})
    assert BOSSES[0] in exact.model_dump_json()
    handed_on = as_html(exact) + as_markdown(exact) + disclosed(exact).model_dump_json() + str(as_log(exact, None, ""))
    assert not re.search("|".join(BOSSES), handed_on)
    assert "group 6" in as_html(exact)


def test_a_run_stores_and_shows_no_name_or_key_whatever_its_column_is_called(db, prefect_server, home):
    ring(db)
    db.write("MATCH (p:Person) SET p.a = toLower('Name' + p.id % 7 + 'x'), p.b = 231 + 3 * (p.id % 11)")
    record = support.run(db)
    assert {"a", "b", "level"} <= {*record.evaluation.diagnostics.by_input}
    ((text, error),) = db.read("MATCH (r:KithRun) RETURN r.record, r.mae")
    (page,) = home.rglob("*.html")
    assert not re.search(r'name\dx|"234"|>234<', text + page.read_text(encoding="utf-8"))
    assert {*json.loads(text)["evaluation"]["diagnostics"]["by_input"]} == {"level", "team"}
    assert error % 10 == 0


def test_an_older_record_is_shown_by_the_same_rules(db):
    ring(db)
    predicted(db)
    old = json.loads(
        run(chief=CHIEF).model_dump_json(exclude={"personal": True, "evaluation": {"dominant", "rounded"}})
    )
    old["evaluation"]["diagnostics"]["by_degree"][0]["y"] = 5432.1  # It was of clipped values.
    old["evaluation"]["diagnostics"]["by_input"]["level"][0]["name"] = BOSSES[0]
    db.write("MATCH (r:KithRun) SET r.record = $text", text=json.dumps(old))
    (shown,) = list_runs(db)
    assert "mae" not in shown.evaluation.scores["model"].metrics
    command("report", "--output", "old.html")
    said = command("runs") + command("runs", "--json") + as_html(shown) + as_markdown(shown)
    assert not re.search(rf"{BOSSES[0]}|\d\.\d{{7}}(?!\d*Z)", said)
    assert "withheld" in said


def test_a_sentence_gives_the_same_rounded_score_as_the_figures_beside_it():
    said = "The model is clearly better: accuracy 0.13 against 0.00."
    scores = {"model": Score(metrics={"accuracy": 0.13}), "constant": Score(metrics={"accuracy": 0})}
    exact = {"headline": "accuracy", "held_out": 40, "scores": scores, "verdict": said, "finding": said}
    shown = disclosed(run().model_copy(update={"evaluation": run().evaluation.model_copy(update=exact)}))
    assert shown.evaluation.scores["model"].metrics == {"accuracy": 0.15}
    assert shown.evaluation.verdict == shown.evaluation.finding == said.replace("0.13", "0.15")


def test_a_range_that_was_missed_by_less_than_the_rounding_is_still_counted_as_missed():
    expected = Expected(people=50, number=500_000.0, low=400_000.0, high=600_000.0)
    missed = Window(as_of="2025-01-01", until="2025-07-01", expected=expected, happened=600_001.0, auc=None, error=9.0)
    stored = Window.model_validate_json(rounding._window(missed).model_dump_json())
    assert stored.happened == stored.expected.high
    assert not stored.held
    assert Window(**stored.model_dump(exclude={"held"})).held  # A record of release 0.2.0 has only the figures.
