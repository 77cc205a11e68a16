"""Generated people whose pay follows facts that are not their own: their firm's, its sector's and their contract's."""

from typing import NamedTuple

import numpy as np
import pandas as pd

_PEOPLE_A_FIRM, _FIRMS_A_SECTOR = 3, 8  # so few that colleagues' known pay does not stand in for the facts
_ROLES = {"assistant": -0.2, "specialist": 0.0, "lead": 0.3}


class Employers(NamedTuple):
    people: pd.DataFrame
    ties: pd.DataFrame
    context: dict[str, pd.DataFrame]
    pay: pd.Series
    """Of the fifth for whom `people` has none."""


def employers(size: int = 1500, seed: int = 0) -> Employers:
    random, firm_count = np.random.default_rng(seed), size // _PEOPLE_A_FIRM
    sectors = pd.DataFrame({"id": np.arange(firm_count // _FIRMS_A_SECTOR)})
    sectors["margin"] = random.normal(10, 3, len(sectors)).round(1)
    firms = pd.DataFrame({"id": np.arange(firm_count), "size": random.lognormal(5, 1, firm_count).round() + 1})
    sector, firm = random.integers(len(sectors), size=firm_count), random.integers(firm_count, size=size)
    people = pd.DataFrame({"id": np.arange(size), "skill": random.normal(size=size).round(2)})
    contracts = pd.DataFrame({"source": people.id, "target": firm, "type": "WORKS_AT", "target_label": "Firm"})
    contracts = contracts.assign(since=random.integers(2000, 2025, size), role=random.choice([*_ROLES], size))
    pay = 50_000 * np.exp(
        0.08 * people.skill
        + 0.2 * (np.log(firms["size"].to_numpy()[firm]) - 5)
        + 0.05 * (sectors.margin.to_numpy()[sector[firm]] - 10)
        + 0.025 * (2012 - contracts.since)
        + contracts.role.map(_ROLES)
        + random.normal(0, 0.06, size)
    )
    hidden = random.random(size) < 0.2
    in_sector = {"source": firms.id, "target": sector, "type": "IN", "source_label": "Firm", "target_label": "Sector"}
    knows = {"source": people.id.repeat(3), "target": random.integers(size, size=3 * size), "type": "KNOWS"}
    ties = pd.concat([contracts, pd.DataFrame(in_sector), pd.DataFrame(knows)], ignore_index=True)
    return Employers(people.assign(pay=pay.round().mask(hidden)), ties, {"Firm": firms, "Sector": sectors}, pay[hidden])
