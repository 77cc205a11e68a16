"""Screens go by values: each column here is left out, or kept, whatever it is called."""

import datetime as dt
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from kithgraph_core.findings import Finding, LeftOut
from kithgraph_core.selection import Selection
from kithgraph_gcn.screens import registry
from tests.model.graphs import prepared, reasons

SIZE = 500
DEPARTMENTS = np.array(["Sales", "Support", "Research", "Legal"])


def company(seed):
    """Level, site, years and hours set the salary. Overtime and a short tenure make people leave."""
    rng = np.random.default_rng(seed)
    level, unit, site = rng.integers(1, 7, SIZE), rng.integers(4, size=SIZE), rng.integers(3, size=SIZE)
    years, overtime, hours = rng.gamma(2, 1 + level / 2), rng.normal(size=SIZE), rng.choice([20, 32, 40, 40], SIZE)
    middle = 36_000 * 1.2**level * np.array([1, 1.13, 0.81])[site]
    salary = (middle * hours / 40 * np.exp(0.01 * years + rng.normal(0, 0.05, SIZE))).round(-1)
    left = rng.random(SIZE) < 1 / (1 + np.exp(0.6 - 1.2 * overtime + 0.15 * years))
    woman, age = rng.random(SIZE) < np.where(unit < 2, 0.8, 0.2), np.rint(22 + years + rng.gamma(3, 4, SIZE))
    return SimpleNamespace(**locals(), department=DEPARTMENTS[unit], noise=rng.normal(size=SIZE), draw=rng.random(SIZE))


def ago(days):
    return pd.Series([dt.date(2026, 3, 1) - dt.timedelta(int(each)) for each in days], dtype=object)


def words(pattern, *parts):
    return [pattern.format(*each) for each in zip(*parts, strict=True)]


def some(c, *choices):
    return c.rng.choice(choices, SIZE)


def stopped(c, cycle):
    """Days since something that happens in each `cycle`, for as long as someone stays."""
    return c.rng.integers(cycle, size=SIZE) + c.left * c.rng.integers(1800, size=SIZE)


# The target, an English name, a German one, and the values.
LEAKY = [
    ("salary", "monthly_pay", "monatsgehalt", lambda c: (c.salary / 12).round(2)),
    ("salary", "job_code", "stellencode", lambda c: c.salary),
    ("salary", "pay_in_thousands", "tsd_euro", lambda c: np.rint(c.salary / 1000)),
    ("salary", "take_home", "netto", lambda c: (c.salary**0.9).round(-1)),
    ("salary", "income_tax", "lohnsteuer", lambda c: np.maximum(c.salary - 12_000, 0) ** 1.3 / 100),
    ("salary", "pay_text", "gehalt_text", lambda c: words("${:,.2f}", c.salary)),
    ("salary", "pay_percentile", "perzentil", lambda c: pd.Series(c.salary).rank(pct=True).round(2)),
    ("salary", "log_pay", "log_gehalt", lambda c: np.log(c.salary)),
    ("salary", "budget_left", "restbudget", lambda c: 250_000 - c.salary),
    ("salary", "partial_copy", "teilkopie", lambda c: np.where(c.draw < 0.5, c.salary, np.nan)),
    ("salary", "stale_copy", "altbestand", lambda c: np.where(c.draw < 0.05, c.salary * 0.6, c.salary) / 12),
    ("salary", "salary_band", "gehaltsband", lambda c: pd.qcut(c.salary, 5, labels=list("ABCDE")).astype(str)),
    ("salary", "decile", "dezil", lambda c: pd.qcut(c.salary, 10, labels=False)),
    ("salary", "bracket", "tarifstufe", lambda c: np.digitize(c.salary, [40_000, 60_000, 80_000])),
    ("salary", "high_earner", "spitzenverdiener", lambda c: c.salary > 70_000),
    ("salary", "compa_ratio", "lagequote", lambda c: (c.salary / c.middle / (c.hours / 40)).round(3)),
    ("salary", "hourly_rate", "stundenlohn", lambda c: (c.salary / c.hours / 52).round(2)),
    ("salary", "place_in_level", "rang", lambda c: pd.Series(c.salary).groupby(c.level).rank(pct=True)),
    ("left", "position_status", "stellenstatus", lambda c: np.where(c.left, "closed", "filled")),
    ("left", "job_code", "stellencode", lambda c: np.where(c.left, 9, 1)),
    ("left", "is_active", "aktiv", lambda c: ~c.left),
    ("left", "status", "zustand", lambda c: np.where(c.left, some(c, "quit", "fired"), some(c, "here", "away"))),
    ("left", "stale_flag", "altes_kennzeichen", lambda c: c.left ^ (c.draw < 0.004)),
    ("left", "exit_date", "austritt", lambda c: ago(1000 * c.draw).where(c.left)),
    ("left", "exit_date_at_times", "austritt_teils", lambda c: ago(999 * c.draw).where(c.left & (c.draw < 0.92))),
    ("left", "exit_reason", "austrittsgrund", lambda c: pd.Series(some(c, "pay", "move", "other")).where(c.left)),
    ("left", "valid_to", "gueltig_bis", lambda c: ago(1000 * c.draw).astype(str).where(c.left, "open")),
    ("left", "severance", "abfindung", lambda c: c.left * np.rint(c.salary * (0.1 + c.draw))),
    ("left", "desk", "schreibtisch", lambda c: pd.Series(c.rng.integers(60, size=SIZE)).mask(c.left)),
    ("left", "last_review", "beurteilt", lambda c: ago(stopped(c, 365))),
    ("left", "days_since_login", "tage_seit_anmeldung", lambda c: stopped(c, 30)),
    ("left", "days_inactive", "tage_inaktiv", lambda c: stopped(c, 90)),
    ("left", "final_score", "endwert", lambda c: np.where(c.left, c.draw, 1 + c.draw)),
    ("department", "job_code", "stellencode", lambda c: 100 + 7 * c.unit),
    ("department", "position_status", "bereich", lambda c: np.array(list("WXYZ"))[c.unit]),
    ("department", "old_department", "alte_abteilung", lambda c: np.where(c.draw < 0.01, "Sales", c.department)),
    ("department", "half_a_copy", "halbe_kopie", lambda c: pd.Series(c.department).where(c.draw < 0.5)),
    ("department", "sort_order", "reihenfolge", lambda c: c.unit + c.draw.round(2) * 0.99),
    ("salary", "contact", "kontakt", lambda c: words("p{}@example.org", np.arange(SIZE) % 300)),
    ("salary", "who", "wer", lambda c: words("Given{0} Family{1}", np.arange(SIZE) % 23, np.arange(SIZE) % 29)),
    ("salary", "row_number", "laufende_nummer", lambda c: 7000 + c.rng.permutation(SIZE)),
    ("salary", "only_for_the_known", "nur_bekannte", lambda c: np.where(np.arange(SIZE) % 5 > 0, c.noise, np.nan)),
    ("salary", "locker_room", "umkleide", lambda c: np.where(c.draw < 0.05, "any", np.where(c.woman, "east", "west"))),
    ("salary", "form_of_address", "briefkopf", lambda c: some(c, "Mr", "Ms", "Mrs")),
    ("salary", "cohort", "jahrgang", lambda c: 2026 - c.age),
]
HONEST = [
    ("salary", "salary_grade", "entgeltgruppe", lambda c: words("G{}", c.level)),
    ("salary", "band_midpoint", "bandmitte", lambda c: c.middle),
    ("salary", "job_title", "stellentitel", lambda c: words("{} grade {}", c.department, c.level)),
    ("salary", "years_of_service", "dienstjahre", lambda c: c.years.round(1)),
    ("salary", "salary_expectation", "gehaltswunsch", lambda c: (c.salary * np.exp(0.2 * c.noise)).round(-3)),
    ("salary", "rating", "bewertung", lambda c: some(c, 1, 2, 3, 4, 5)),
    ("salary", "laptop_colour", "laptopfarbe", lambda c: some(c, "Black", "White", "White", "Black", "Black")),
    ("salary", "shirt_size", "hemdgroesse", lambda c: some(c, "S", "M", "L")),
    ("salary", "EEO Job Cat", "berufsgruppe", lambda c: np.where(c.level > 3, "Professionals", "Clerical")),
    ("salary", "team_name", "teamname", lambda c: words("{} {}", c.department, c.rng.integers(90, size=SIZE))),
    ("salary", "steps", "schritte", lambda c: 37 * c.rng.permutation(SIZE)),
    ("salary", "utc_offset", "zeitzone", lambda c: some(c, -8, -5, -3, 1, 2, 8)),
    (
        "salary",
        "role",
        "rolle",
        lambda c: words("{} grade{} area{}", c.department, c.level, c.rng.integers(150, size=SIZE)),
    ),
    ("left", "overtime", "ueberstunden", lambda c: c.overtime.round(2)),
    ("left", "hire_date", "eintritt", lambda c: ago(365 * c.years)),
    ("left", "days_since_hire", "tage_seit_eintritt", lambda c: np.rint(365 * c.years)),
    ("left", "left_handed", "linkshaender", lambda c: c.draw < 0.1),
    ("left", "absences", "fehltage", lambda c: c.rng.poisson(np.where(c.left, 9, 5))),
    ("left", "survey_score", "umfrage", lambda c: np.where(c.draw < 0.7 - 0.3 * c.left, c.noise, np.nan)),
    ("left", "contract", "vertrag", lambda c: np.where(c.draw < 0.15 + 0.5 * c.left, "temporary", "permanent")),
    ("left", "last_promotion", "letzte_befoerderung", lambda c: ago(365 * c.years * c.draw)),
    ("department", "job_title", "stellentitel", lambda c: words("{} grade {}", c.department, c.level)),
    ("department", "team", "gruppe", lambda c: 10 * c.unit + c.rng.integers(3, size=SIZE)),
    ("department", "division", "sparte", lambda c: np.where(c.unit == 0, "Commercial", "Other")),
    ("department", "commission", "provision", lambda c: (c.unit == 0) * np.rint(9000 * c.draw)),
    ("department", "department_floor", "etage", lambda c: np.where(c.draw < 0.7, c.unit, some(c, 0, 1, 2, 3))),
    ("department", "degree", "abschluss", lambda c: np.where(c.draw < 0.6, c.unit == 2, c.noise > 0)),
]


def screened(target, name, values, c):
    people = pd.DataFrame({"id": range(SIZE), "level": c.level, "site": c.site, "hours": c.hours})
    people = people.assign(group=c.woman, years_old=c.age, **{name: values})
    people[target] = pd.Series(getattr(c, target), dtype=object).where(people.id % 5 > 0).infer_objects()
    return prepared((people, None), target, audit=["group", "years_old"])


@pytest.mark.parametrize("row", LEAKY + HONEST, ids=lambda row: f"{row[0]}-{row[1]}")
def test_a_column_is_judged_by_its_values(row):
    target, english, german, make = row
    c = company(seed=len(english))
    values, found = make(c), []
    for name in (english, german, "x7"):
        selection = screened(target, name, values, c).selection
        assert {"level", "site", "hours"} <= {*selection.features}
        found.append((reasons(selection).get(name), selection.codes(name)))
    assert found[0] == found[1] == found[2]
    assert (found[0][0] is not None, found[0][1]) == (row in LEAKY, ())


def test_what_is_merely_strong_is_kept_with_a_warning():
    c = company(0)
    strong, weak = words("{} grade {}", c.department, c.level), np.where(c.draw < 0.7, c.unit, 0)
    assert any(note.startswith("x7 tells most") for note in screened("department", "x7", strong, c).notes)
    assert not any("tells most" in note for note in screened("department", "x7", weak, c).notes)


@pytest.mark.parametrize("step", [1.2, 1.28, 1.35, 1.6])
@pytest.mark.parametrize("size", [200, 4000])
def test_levels_whose_pay_hardly_overlaps_are_no_bands(step, size):
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"id": range(size), "level": rng.integers(1, 7, size)})
    people["salary"] = (30_000 * step**people.level * rng.lognormal(0, 0.05, size)).round(-2)
    assert prepared((people, None), "salary").selection.features == ("level",)


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([-2, -1, 1, 2], ()),
        ([-3, -2, -1, 1, 2, 3], ()),
        ([-8, -5, 1, 2, 9], ()),
        ([-2, -1, 1, 2, 3, 4, 5], ("-1", "-2")),
        ([-9, -8, 1, 2, 3], ("-8", "-9")),
    ],
)
def test_negative_numbers_are_codes_only_where_they_do_not_continue_the_scale(values, codes):
    people = pd.DataFrame({"id": range(300), "answer": np.resize(values, 300)})
    assert prepared((people, None), "answer").selection.codes("answer") == codes


def test_a_new_screen_is_one_function_and_one_line(monkeypatch):
    def is_mostly_negative(probe, context):
        is_found = probe.column.kind == "number" and np.nanmedian(probe.column.numbers) < -1
        return Finding("negative", "mostly negative") if is_found else None

    monkeypatch.setattr(registry, "SCREENS", [*registry.SCREENS, is_mostly_negative])
    c = company(0)
    selection = screened("salary", "debt", c.noise - 5, c).selection
    assert selection.left_out[-1] == LeftOut(kind="property", name="debt", code="negative", reason="mostly negative")


@pytest.mark.parametrize(
    ("reason", "code", "is_watched"),
    [
        ("gives the target away: it is the list, as nodes", "leakage", False),
        ("an identifier", "identifier", False),
        ("a trait under another name: it tells 'gender'", "proxy", False),
        ("90% of labelled people have it, but only 2% of the others", "unavailable", True),
        ("too long to read unasked", "costly", True),
        ("the same for everyone", "unusable", True),
    ],
)
def test_a_stored_reason_gets_its_code(reason, code, is_watched):
    stored = LeftOut.model_validate({"kind": "property", "name": "x", "reason": reason})
    selection = Selection(labels=("Person",), key="id", target="pay", features=("x",))
    assert (stored.code, bool(selection.without_lasting([stored]).features)) == (code, is_watched)
