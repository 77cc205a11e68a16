"""The raw gaps between groups' known values, and how much of them each input explains."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from kithgraph_core.diagnostics import SMALLEST_BIN, AdjustedGap
from kithgraph_gcn.arrays import Doubles
from kithgraph_gcn.evaluation.adjusted import TEAMS, Adjustment, by_size, least_squares


def raw_gaps(
    adjustment: Adjustment, groups: NDArray[np.object_], adjusted: dict[str, AdjustedGap]
) -> dict[str, dict[str, Any]]:
    """Gives the fields of an `AuditGroup` that compare each group's known values with the largest other group's.

    A gap in amounts is a share of the other group's figure, and a gap in a class is a difference in its share.
    """
    of_amounts = not adjustment.of_classes
    amounts, order = adjustment.amounts, by_size(groups[adjustment.rows]).index
    figures = amounts.groupby(groups[amounts.index]).agg(["size", "mean", "median"]).reindex(order)
    parts, found = _parts(adjustment, groups[adjustment.rows]) if adjusted else None, {}
    for name, other in zip(order, [*order[1:2], *[order[0]] * (len(order) - 1)], strict=False):
        ours, theirs = figures.loc[name], figures.loc[other]
        base = theirs.abs() if of_amounts else theirs * 0 + 1
        if not (ours["size"] >= SMALLEST_BIN <= theirs["size"] and base["mean"]):
            continue
        raw = float((ours["mean"] - theirs["mean"]) / base["mean"])
        found[name] = {
            "against": other,
            "raw_gap": raw,
            "median_gap": float((ours["median"] - theirs["median"]) / base["median"])
            if of_amounts and base["median"]
            else None,
            "compared": int(min(ours["size"], theirs["size"])),
            "spread": float(amounts.std() / base["mean"]),
        }
        if parts is not None and name in adjusted:
            found[name]["explained"] = _explained(
                adjustment, parts.loc[name] - parts.loc[other], raw, adjusted[name].value
            )
    return found


def _parts(adjustment: Adjustment, groups: NDArray[np.object_]) -> pd.DataFrame:
    """Gives the mean that each input adds to each group's level, as in the Oaxaca-Blinder decomposition.

    The teams are left out of this fit, since they would take over the part of a department that they lie in.
    """
    inputs, level = adjustment.owners >= 0, adjustment.level
    design, owners = adjustment.design[:, inputs], adjustment.owners[inputs]
    members = csr_array(pd.get_dummies(groups).to_numpy(np.float64))
    # The groups' columns are as short as the others, so that the solver does not favour them.
    slopes = least_squares(hstack([design, members / np.sqrt(members.sum(axis=0))], format="csr"), level.values)
    # With these weights, a difference of mean logarithms is close to the logarithm of the ratio of the means.
    weights: Doubles = np.exp(level.values / 2) if level.is_log else np.ones(len(groups))
    weighted = members * weights[:, None]
    means = (weighted.T @ design).toarray() / weighted.sum(axis=0)[:, None] * slopes[: len(owners)]
    by_input = pd.DataFrame(means.T, columns=np.unique(groups)).groupby(owners).sum().T
    return by_input.rename(columns=dict(enumerate(adjustment.names)))


def _explained(adjustment: Adjustment, parts: pd.Series, raw: float, adjusted: float) -> dict[str, float]:
    """Converts the parts to shares, which add up with the adjusted gap to about the raw one. The teams get the rest."""
    if adjustment.level.is_log:  # Each part acts on what the others leave, so it counts at the midpoint of the gap.
        parts = parts * np.sqrt((1 + raw) * (1 + adjusted))
    explained = {str(name): float(part) for name, part in parts.items()}
    if TEAMS in adjustment.names:
        explained[TEAMS] = raw - adjusted - sum(explained.values())
    return dict(sorted(explained.items(), key=lambda item: -abs(item[1])))
