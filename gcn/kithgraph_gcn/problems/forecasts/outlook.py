"""A forecast for people together: its groups, its totals, and how it turned out once its window has closed."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.errors import DataError
from kithgraph_core.forecast import Closed, Expected
from kithgraph_core.groups import crossed, group_names, other_ends, pooled
from kithgraph_core.predictions import OpenForecast
from kithgraph_gcn.arrays import Rows
from kithgraph_gcn.data.splits import label_and_key_hashes
from kithgraph_gcn.evaluation.estimates import OUTCOME, Estimates
from kithgraph_gcn.problems.base import Grouping, Scoring
from kithgraph_gcn.problems.forecasts.ranges import Ranges
from kithgraph_gcn.problems.forecasts.task import scores_of
from kithgraph_gcn.problems.forecasts.timeline import Timeline


def groups_of(timeline: Timeline, rows: Rows, day: int) -> pd.Series | None:
    """Gives the groups of `rows`: by today's properties, and by the ties of `day`."""
    question, selection, found = timeline.question, timeline.selection, []
    naming = {each.owner: each.name for each in selection.measured if each.of == "node"}
    for name in question.groupings:
        if name not in question.by_ties:
            found.append(timeline.people[name])
        elif ties := [tie for tie in timeline.graph.edges if name in tie.names(selection.labels)]:
            found.append(other_ends(timeline.as_it_stood(day)[0], ties, name, naming.__getitem__))
        else:
            raise DataError(
                f"The forecast does not read {name} ties. Drop that --by, and give it to `kithgraph totals`."
            )
    return pooled(crossed([group_names(each.iloc[rows]) for each in found])) if found else None


def estimates_of(people: NDArray[np.uint64], found: pd.DataFrame) -> Estimates:
    """Keeps what `totals_of` adds up. A forecast's ranges come from its backtest, so it needs no strata or teams."""
    nothing: NDArray[Any] = np.zeros(0)
    return Estimates(
        task="forecast",
        people=people,
        expected=found[["expected"]].to_numpy(np.float64),
        **dict.fromkeys(("spread", "stratum", "stratum_size", "teams", "shares", "apart"), nothing),
        written=found.filter(["spread", "low", "certain"]),
        outcomes=np.zeros(0, OUTCOME),
    )


def totals_of(ranges: Ranges, scoring: Scoring, estimates: Estimates, groupings: list[Grouping]) -> pd.DataFrame:
    """Adds up the written forecast by today's groups. No group is pooled, since these go only to the caller."""
    question, rows = (
        scoring.selection.forecast,
        pd.Index(label_and_key_hashes(scoring.graph)).get_indexer(estimates.people),
    )
    assert question
    found, rows = estimates.written.assign(expected=estimates.expected[:, 0])[rows >= 0], rows[rows >= 0]
    parts: list[tuple[str | None, Expected]] = [(None, ranges.total(found))]
    known: dict[str | None, int] = {None: found["certain"].sum()}
    if groupings:
        groups = crossed([each.groups for each in groupings]).iloc[rows]
        parts += ranges.by_group(found, groups).items()
        known |= found["certain"].groupby(groups.to_numpy()).sum().to_dict()
    table = pd.DataFrame(
        [(name, it.people, known[name], it.number, it.low, it.high) for name, it in parts],
        columns=["group", "people", "known", "total", "low", "high"],
    ).round(2)
    table = table.assign(
        group=pd.Series([name for name, _ in parts], dtype=object), mean=table["total"] / table["people"]
    )
    table.attrs["notes"] = [f"These are of the people at risk, when the forecast asked {question}."]
    if question.needs_a_tie:
        table.attrs["notes"].append(f"They are of those with a {question.tie_type} tie lately, if each has another.")
    return table


def closed(timeline: Timeline, written: OpenForecast) -> Closed | None:
    """Scores an earlier forecast, or gives None if its window is still open. People deleted since are left out."""
    outlook, question, total = written.outlook, timeline.question, written.outlook.total
    if outlook.until.toordinal() > timeline.complete_until:
        return None
    day, rows = outlook.as_of.toordinal(), pd.Index(label_and_key_hashes(timeline.graph)).get_indexer(written.people)
    kept = (rows >= 0) & (timeline.had_one(day, outlook.until.toordinal())[rows] | (not question.needs_a_tie))
    happened, said = timeline.happened(day)[rows[kept]], written.probabilities[kept].astype(float)
    if question.needs_a_tie:  # It is only now known who has an answer, so the range is scaled to those people.
        factor = said.sum() / (total.number or np.inf)
        ends = {name: type(end)(factor * end) for name, end in (("low", total.low), ("high", total.high))}
        total = total.model_copy(update={"people": len(said), "number": said.sum(), **ends})
    return Closed(
        run=written.run,
        as_of=outlook.as_of,
        until=outlook.until,
        expected=total,
        promised_auc=None if question.is_amount else written.promised_auc,
        promised_error=written.promised_auc if question.is_amount else None,
        deleted=(rows < 0).sum(),
        **scores_of(happened, said),
    )
