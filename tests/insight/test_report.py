import re
import stat
from datetime import date
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

import kithgraph
from kithgraph.sample import company_with_history
from kithgraph_core.diagnostics import Confusion, Diagnostics
from kithgraph_core.disclosure import disclosed
from kithgraph_core.errors import ConfigError
from kithgraph_core.evaluation import format_metric
from kithgraph_core.groups import banded, values_in
from kithgraph_core.run import RunRecord
from kithgraph_flows.report import as_html, as_markdown, facts
from kithgraph_flows.report.plot import Axis
from tests.insight.support import QUICK, command, predicted, ring

MARKUP = "<img src=x onerror=alert(1)>`[a](//b)|**c**\n# d"
CHIEF = 9_876_543


@cache
def _fitted(target):
    rng = np.random.default_rng(0)
    level = rng.integers(1, 7, 400)
    columns = {
        "pay": np.r_[CHIEF, (30_000 * np.exp(0.2 * level + rng.normal(0, 0.1, 400)))[1:].round()],
        f"team {MARKUP}": ["Board"] * 3 + ["Legal"] * 8 + rng.choice(["Sales", MARKUP], 389).tolist(),
        "remote": rng.random(400) < level / 7,
    }
    people = pd.DataFrame(
        {
            "id": [f"key{row}x" for row in range(400)],
            "name": [f"Name{row}x" for row in range(400)],
            f"level {MARKUP}": level,
            f"group {MARKUP}": ["Tiny"] * 4 + ["Small"] * 9 + rng.choice(["Large", MARKUP], 387).tolist(),
            target: columns[target],
        }
    )
    ties = pd.DataFrame({end: rng.choice(people["id"], 1200) for end in ("source", "target")}).assign(type=MARKUP)
    return kithgraph.fit(people, ties, target=target, audit=f"group {MARKUP}", **QUICK)


def record(target="pay", **fields):
    model = _fitted(target)
    given = {"evaluation": model.evaluation, "status": "complete", "counts": {"people": 400, "known": 390, "ties": 9}}
    return disclosed(RunRecord(selection=model.selection, **given | fields))


EVERY_KIND = pytest.mark.parametrize("target", ["pay", f"team {MARKUP}", "remote"], ids=["number", "classes", "two"])


@EVERY_KIND
def test_the_report_leads_with_the_verdict_and_shows_no_individual(target):
    run = record(target)
    page = as_html(run, record(target))
    assert page.index(run.evaluation.finding.partition("'")[0]) < page.index("<h2>")
    assert page.index("For whom is it worst?") < page.index("Did earlier estimates hold?") < page.index("<h2>")
    assert not re.search("R²|GCN|F1|AUC|all others|held-out", page[page.index("<main>") : page.index("<h2>")])
    for title in (
        "Predicted against actual",
        "Coverage",
        "Error by number of ties",
        "Error by group",
        "Learning curve",
        "an identifier",
    ):
        assert title in page
    marks = [int(size) for size in re.findall(r"<title>(\d+) people", page)]
    assert len(marks) == page.count("<circle") + page.count('class="column"') > 10
    assert min(marks) >= 10
    private = rf"key\d+x|Name\d+x|Board|Legal|Tiny|Small|{CHIEF}|{CHIEF:,}"
    assert not re.search(private, page + as_markdown(run))


def test_a_dot_lies_where_the_axes_say():
    run = record()
    drawing = ElementTree.fromstring(re.search(r"<svg.*?</svg>", as_html(run), re.DOTALL)[0])
    ticks = [text for text in drawing.iter("text") if re.fullmatch(r"\d+k", text.text)]
    scale = np.log if any("log scale" in text.text for text in drawing.iter("text")) else np.asarray
    for name, vertical in (("x", False), ("y", True)):
        mine = [tick for tick in ticks if ("dy" in tick.attrib) == vertical]
        line = np.polyfit(scale([1000 * int(t.text[:-1]) for t in mine]), [float(t.get(name)) for t in mine], 1)
        values = [getattr(each, name) for each in run.evaluation.diagnostics.by_prediction]
        drawn = [float(dot.get(f"c{name}")) for dot in drawing.iter("circle")]
        assert drawn == pytest.approx(np.polyval(line, scale(values)), abs=0.3)


@pytest.mark.parametrize("values", [[0], [5, 5], [-3, 1e-9], [1e-7, 2e-7], [1, 1e18], [float("nan"), 2], [-9e9, -1]])
@pytest.mark.parametrize("log", [False, True])
def test_an_axis_holds_any_values(values, log):
    axis = Axis.around("", values, log=log)
    assert 2 <= len({label for _, label in axis.ticks}) == len(axis.ticks) <= 8
    assert all(-1e-6 <= axis.share(value) <= 1 + 1e-6 for value in values if value == value)


@EVERY_KIND
def test_in_a_browser_it_loads_nothing_shows_text_as_text_and_fits_a_phone(page, target):
    path = Path("report.html").absolute()
    path.write_text(as_html(record(target, reason=MARKUP), record()), encoding="utf-8")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(path.as_uri())
    assert page.locator("img, script, a, link").count() == 0
    assert page.locator("body").text_content().count(MARKUP) >= 5
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert requests == [path.as_uri()]
    refused = "new Promise(done => { document.onsecuritypolicyviolation = done; new Image().src = 'data:,' })"
    page.evaluate(f"Promise.race([{refused}, new Promise((_, fail) => setTimeout(fail, 60000))])")


CUT = """() => [...document.querySelectorAll('.matrix th, .matrix td')].filter(cell => cell.offsetParent && (
  cell.scrollWidth > cell.clientWidth + 1 || cell.getBoundingClientRect().right > innerWidth
)).map(cell => cell.textContent)"""


@pytest.mark.parametrize(("classes", "count"), [(2, 54_321), (4, 4_321), (8, 432), (12, 43), (8, 54_321), (30, 432)])
def test_on_a_phone_the_confusion_matrix_shows_each_name_and_number_whole(page, classes, count):
    run, names = record("remote"), [f"Research and Development {at}" for at in range(classes)]
    counts = [[count if row == column else 11 for column in range(classes)] for row in range(classes)]
    confusion = Confusion(classes=names, pooled=0, people=list(map(sum, counts)), counts=counts)
    run.evaluation = run.evaluation.model_copy(update={"diagnostics": Diagnostics(confusion=confusion)})
    page.set_viewport_size({"width": 360, "height": 700})
    page.set_content(as_html(run))
    shown = page.locator(".matrix").inner_text()
    assert page.evaluate(CUT) == []
    assert all(name in shown for name in names)
    assert len(re.findall(rf"\b{count:,}\b", shown)) == classes


MISFITS = """() => {
  const faults = [], edge = document.documentElement.clientWidth;
  for (const table of document.querySelectorAll('table')) {
    const limit = Math.min(edge, table.parentElement.getBoundingClientRect().right) + 1;
    for (const cell of table.querySelectorAll('th, td')) {
      if (cell.offsetParent && (cell.getBoundingClientRect().right > limit || cell.scrollWidth > cell.clientWidth + 1))
        faults.push('cut: ' + cell.textContent);
    }
  }
  const texts = document.createTreeWalker(document.querySelector('main'), NodeFilter.SHOW_TEXT), range = new Range();
  while (texts.nextNode()) {
    for (const word of texts.currentNode.data.matchAll(/[A-Za-z]{2,}|[\\d,.]+%?/g)) {
      range.setStart(texts.currentNode, word.index);
      range.setEnd(texts.currentNode, word.index + word[0].length);
      const lines = new Set([...range.getClientRects()].map(each => Math.round(each.top)));
      if (lines.size > 1) faults.push('broken: ' + word[0]);
    }
  }
  return faults;
}"""
A4 = 680  # pixels between the margins


@cache
def _company(target):
    graph = company_with_history(date(2026, 1, 1), 900)
    people = graph.nodes[graph.labels[0]].drop(columns="skills").reset_index()
    people["gender"] = np.where(people["id"] % 2, "Female", "Male")
    (reports,) = (edges for tie, edges in graph.edges.items() if tie.type == "REPORTS_TO")
    ties = reports.details.assign(source=people["id"].to_numpy()[reports.source], type="REPORTS_TO")
    ties["target"] = people["id"].to_numpy()[reports.target]
    asked = {"event": "exit_date", "within": "180d", "by": "department", "as_of": "2026-01-01", "epochs": 10}
    model = kithgraph.fit(people, ties, target=target, audit="gender", **(asked if target == "leaves" else QUICK))
    return RunRecord(selection=model.selection, evaluation=model.evaluation, status="complete")


@pytest.mark.parametrize("target", ["salary", "department", "leaves"])
def test_no_table_is_cut_and_no_word_is_broken_on_any_screen_or_on_paper(page, target):
    page.set_content(as_html(_company(target), _company(target)))
    for media, width in [*(("screen", each) for each in (360, 600, 768, 900, 1024, 1280)), ("print", A4)]:
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(MISFITS) == [], (media, width)


@pytest.mark.slow
def test_rare_levels_are_pooled_with_their_neighbours_and_inputs_are_spelt_out():
    run = _company("salary")
    names = [group.name for group in run.evaluation.diagnostics.by_input["level"]]
    (top,) = (name for name in names if name.endswith(" and above"))
    assert "all others" not in names
    assert f"<bdi>level {top}</bdi>" in as_html(run)
    assert (
        facts.in_words("REPORTS_TO.since (in), earliest", run.selection)
        == "earliest “since” of REPORTS_TO ties to them"
    )
    assert not re.search(r"\((in|out)\)", as_html(run))


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ({"1": 3, "2": 20, "3": 12, "4": 6, "5": 1}, {"2 and below": 23, "3 and above": 19}),
        ({"1": 10, "2": 4, "3": 7, "4": 30, "not recorded": 2}, {"1 or not recorded": 12, "2 to 3": 11, "4": 30}),
        ({"L1": 10, "L2": 10, "not recorded": 10}, {"L1": 10, "L2": 10, "not recorded": 10}),
    ],
)
def test_no_band_has_under_ten_people(sizes, expected):
    names = pd.Series([*sizes]).repeat([*sizes.values()])
    assert banded(names, [name for name in sizes if name != "not recorded"]).value_counts().to_dict() == expected
    assert {value for title in expected for value in values_in(title)} <= sizes.keys()


@pytest.mark.slow
def test_a_backtests_ranges_can_be_traced_to_its_tables():
    run = _company("leaves")
    backtest, page = run.evaluation.backtest, as_html(run)
    groups, windows = backtest.groups.values(), backtest.windows
    assert sum(it.happened for it in groups) == sum(it.happened for it in windows)
    assert sum(it.expected for it in groups) == pytest.approx(sum(it.expected.number for it in windows))
    assert f"in {sum(it.held for it in groups)} of {sum(it.ranges for it in groups)} for a group" in page
    assert f"On the same {sum(it.forecasts for it in groups):,} forecasts" in page
    assert not re.search(r"<title>[\d,]+ people", page)
    share = format_metric("top_tenth", disclosed(run).evaluation.scores["model"].metrics["top_tenth"])
    assert all(text in page for text in (f"<td>{share}</td>", f"{share} of the tenth with the highest chances"))


def test_the_summary_keeps_users_text_as_text():
    run = record(f"team {MARKUP}", reason=MARKUP)
    html = MarkdownIt().enable("table").render(as_markdown(run, record(), MARKUP))
    assert not re.search("<img|<a |<h1|<strong>c", html)
    assert html.count("&lt;img src=x onerror=alert(1)&gt;`[a](//b)|**c** # d</code>") >= 4
    assert html.count("<table>") == 2
    assert run.evaluation.verdict in html


def test_the_change_since_the_last_run():
    before, now = record(model_id="1"), record(model_id="2", counts={"people": 1400})
    scores = before.evaluation.scores
    worse = {name: value + (1500 if name == "mae" else -0.25) for name, value in scores["model"].metrics.items()}
    changed = {**scores, "model": scores["model"].model_copy(update={"metrics": worse})}
    before.evaluation = before.evaluation.model_copy(update={"scores": changed})
    before.selection = before.selection.model_copy(update={"features": ("bonus",)})
    page = as_html(now, before)
    for text in ("<td>+0.25</td>", "<td>−1,500</td>", "<td>+1,000</td>", "No longer used: <bdi>bonus"):
        assert text in page
    assert "The model is the same" not in page
    assert "The model is the same" in as_html(record(kind="predict", model_id="1"), before)
    assert "first run" in as_html(now)


def test_scores_of_fewer_than_ten_people_are_withheld():
    run = record()
    error = f"{run.evaluation.scores['model'].metrics['mae']:,.0f}"
    assert error in as_html(run)
    run.evaluation = run.evaluation.model_copy(update={"held_out": 9})
    for text in (as_html(run, record()), as_markdown(run, record()), as_html(record(), run)[-2500:]):
        assert error not in text


def test_a_refused_run_says_so():
    run = record(status="refused", reason="It is worse.")
    for text in (as_html(run), as_markdown(run)):
        assert "predictions were not written" in text
        assert "It is worse." in text


def test_the_command_needs_only_the_record_in_neo4j(db, monkeypatch, tmp_path):
    ring(db)
    earlier, run = predicted(db), predicted(db)
    monkeypatch.setenv("KITHGRAPH_HOME", str(tmp_path / "another machine"))
    for _ in range(2):
        command("report", "--output", "sent.html")
    assert Path("sent.html").read_text(encoding="utf-8") == as_html(run, earlier)
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    assert "no browser" in command("report")
    (saved,) = (tmp_path / "another machine").rglob("*.html")
    assert opened == [saved.as_uri()]
    assert {stat.S_IMODE(path.stat().st_mode) for path in (saved, Path("sent.html"))} == {0o600}
    Path("notes.html").write_text("mine")
    with pytest.raises(ConfigError, match="not an earlier report"):
        command("report", "--output", "notes.html")
    assert Path("notes.html").read_text() == "mine"


def test_the_task_saves_the_page_and_makes_an_artifact(db, prefect_server, home):
    from prefect.client.orchestration import get_client

    from tests.flows import support

    ring(db)
    earlier = predicted(db)
    run = support.run(db, "predict")
    (saved,) = home.rglob(f"{run.id}.html")
    assert f"Compared with run {earlier.id}" in saved.read_text(encoding="utf-8")
    with get_client(sync_client=True) as client:
        artifacts = [(it.key, it.data) for it in client.read_artifacts(sort="CREATED_DESC") if run.id in it.data]
    assert artifacts == [("kithgraph-pay", as_markdown(run, earlier, str(saved)))]
