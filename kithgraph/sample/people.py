"""Each person's properties, given their place in the chart."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph.sample import words
from kithgraph.sample.chart import Chart, Rows

TODAY = np.datetime64("2025-12-31")
_DEPARTMENTS = len(words.DEPARTMENTS)


def draw_people(chart: Chart, rng: np.random.Generator) -> pd.DataFrame:
    size = len(chart.manager)
    embedded = (rng.random(size) < 0.1) & (chart.depth > 1)  # in another department's team
    department = np.where(embedded, rng.integers(_DEPARTMENTS, size=size), chart.branch)
    level = _levels(chart, rng)
    years = np.minimum(rng.gamma(1.2 + 0.4 * level, 2.0), 35)
    salary = (
        np.array(words.PAY)[level - 1]
        * np.array([entry.pay for entry in words.DEPARTMENTS])[department]
        * np.array([*words.CITIES.values()])[chart.city]
        * np.exp(0.07 * np.log1p(years) + chart.team_effect + rng.normal(0, 0.04 + 0.008 * level))
    )
    names = [f"{given} {family}" for given in words.GIVEN_NAMES.split() for family in words.FAMILY_NAMES.split()]
    return pd.DataFrame(
        {
            "name": _pick(names, rng.permutation(max(size, len(names)))[:size] % len(names)),
            "title": _titles(level, department, rng),
            "level": pd.array(level, "Int64"),
            "city": _pick([*words.CITIES], chart.city),
            "hire_date": (TODAY - (years * 365.25).astype("timedelta64[D]")).astype(object),
            "skills": _skills(department, rng),
            "department": _pick([entry.name for entry in words.DEPARTMENTS], department),
            "salary": pd.array(salary.round(-2).astype(np.int64), "Int64"),
        }
    )


def _pick(options: list[str], chosen: Rows) -> pd.api.extensions.ExtensionArray:
    return pd.array(options, "str").take(chosen)


def _levels(chart: Chart, rng: np.random.Generator) -> Rows:
    """1 to 4 for those who manage no one, then managers, their managers, department heads and the chief."""
    level = rng.choice([1, 2, 3, 4], len(chart.manager), p=[0.22, 0.36, 0.29, 0.13])
    level[chart.manager] = 5
    level[chart.manager[chart.manager]] = 6
    level[chart.depth == 1] = 7
    level[0] = 8
    return level


def _titles(level: Rows, department: Rows, rng: np.random.Generator) -> pd.api.extensions.ExtensionArray:
    roles = [role for entry in words.DEPARTMENTS for role in entry.roles] + [*words.GENERAL_ROLES]
    size, chance = len(level), rng.random(len(level))
    role = np.select(
        [chance < 0.25, chance < 0.55],
        [2 * department + rng.integers(2, size=size), rng.integers(2 * _DEPARTMENTS, size=size)],
        2 * _DEPARTMENTS + rng.integers(len(words.GENERAL_ROLES), size=size),
    )
    return _pick([title.format(name) for title in words.TITLES for name in roles], (level - 1) * len(roles) + role)


def _skills(department: Rows, rng: np.random.Generator) -> NDArray[np.object_]:
    """Up to four each, some of them typical of the department."""
    skills = np.array([skill for entry in words.DEPARTMENTS for skill in entry.skills], object)
    shape = (len(department), 4)
    typical = 4 * department[:, None] + rng.integers(4, size=shape)
    drawn = skills[np.where(rng.random(shape) < 0.42, typical, rng.integers(len(skills), size=shape))]
    counts = rng.integers(2, 5, len(department)).tolist()
    lists = (sorted({*row[:count]}) for row, count in zip(drawn.tolist(), counts, strict=True))
    return np.fromiter(lists, object, len(department))
