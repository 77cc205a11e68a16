"""From everyone's outputs to what a run writes, and to the estimates that it keeps for totals and the track record."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.evaluation import Evaluation
from kithgraph_core.graph import GraphData
from kithgraph_core.health import Health
from kithgraph_core.predictions import Predictions
from kithgraph_gcn.arrays import Floats, Rows
from kithgraph_gcn.data.examples import Examples
from kithgraph_gcn.data.splits import label_and_key_hashes
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.evaluation import sharing, track_record
from kithgraph_gcn.evaluation.estimates import Estimates, Sharing
from kithgraph_gcn.evaluation.moments import Moments
from kithgraph_gcn.evaluation.scorers import scorer_of
from kithgraph_gcn.problems.base import by_label
from kithgraph_gcn.problems.values.estimators.blend import calibration_sample
from kithgraph_gcn.problems.values.gaps.mixture import Mixture, Routes


@dataclass(frozen=True)
class Outputs:
    """A model's outputs for everyone in a graph, with their columns as they would be without a track record."""

    mixture: Mixture
    tensors: GraphTensors
    examples: Examples
    outputs: Floats
    routes: Routes
    written: pd.DataFrame

    @classmethod
    def of(cls, mixture: Mixture, tensors: GraphTensors, examples: Examples, outputs: Floats, routes: Routes) -> Self:
        written = mixture.columns(tensors, examples, np.arange(tensors.people), outputs, routes)
        return cls(mixture, tensors, examples, outputs, routes, written)

    def predictions(
        self, graph: GraphData, target: str, health: Health, evaluation: Evaluation, earlier: bytes | None
    ) -> Predictions:
        """Gives the predictions for those whom the target is about. `earlier` is as in `Scoring`."""
        examples, everyone, written = self.examples, np.arange(self.tensors.people), self.written
        estimates, record = None, None
        if earlier is not None:
            people = label_and_key_hashes(graph)
            outcomes = track_record.outcomes(Estimates.from_bytes(earlier), people, examples)
            record = track_record.track_record(outcomes, examples.task)
            if (widening := record.widening if record else 1) > 1:
                written = self.mixture.columns(self.tensors, examples, everyone, self.outputs, self.routes, widening)
            promised = scorer_of(examples.task).as_error((evaluation.for_gaps or evaluation.scores["model"]).metrics)
            estimates = self._estimates(people, written, outcomes, promised, widening).to_bytes()
        frames = by_label(examples.on_own_scales(written, everyone)[examples.concerned], graph, target)
        return Predictions(target, frames, health, examples.counts, estimates=estimates, track_record=record)

    def _estimates(
        self,
        people: NDArray[np.uint64],
        written: pd.DataFrame,
        outcomes: NDArray[Any],
        promised: float,
        widening: float,
    ) -> Estimates:
        examples, task, allowance = self.examples, self.examples.task, self.routes.allowance
        gaps, known = np.flatnonzero(examples.concerned & ~examples.labelled), calibration_sample(examples)
        actual = task.summands(examples.truth[known])
        usual = ~np.isnan(actual).any(axis=1)
        rows = np.concatenate([gaps, known[usual]])
        found = Moments.of(task, self.outputs[rows], written.iloc[rows], actual[usual])
        written, apart = examples.on_own_scales(written.iloc[rows], rows), allowance.apart[rows]
        if task.categorical:  # An amount's spread comes from its interval, which has been stretched already.
            found.spread[: len(gaps)] *= widening * allowance.stretch[gaps, None]
        elif examples.scale is not None and "_mean" in written:
            spread = examples.in_own_units(found.spread, rows).astype(np.float32)
            found = found._replace(expected=written[["_mean"]].to_numpy(), spread=spread)
            apart = apart | (np.isnan(examples.scale[rows]) & ~examples.labelled[rows])
        sharings, kept = self._sharings(rows, widening), written.iloc[: len(gaps)].filter(["", "_low", "_high", "_set"])
        return Estimates(
            task=task.name,
            people=people[rows],
            **found._asdict(),
            teams=np.array([each.teams for each in sharings], np.int32),
            shares=np.array([each[1:] for each in sharings], np.float32),
            apart=apart,
            written=kept.assign(promised=promised, widening=float(widening)),
            outcomes=outcomes,
        )

    def _sharings(self, rows: Rows, widening: float) -> list[Sharing]:
        """Gives the ways in which errors may be shared. What a poor track record adds may be shared by everyone."""
        router, allowance = self.mixture.router, self.routes.allowance
        category, excess = allowance.category[rows], allowance.excess[rows]
        in_teams = router.in_teams(self.routes.kind[rows]) if router else np.zeros(len(rows), bool)
        found = [sharing.in_fixed_shares(np.zeros(len(rows), np.intp), np.full(len(rows), 1 - widening**-2.0))]
        if (category >= 0).any():
            found.append(sharing.in_fixed_shares(category + 1, excess / (1 + excess)))
        if in_teams.any():
            found.append(sharing.by_selection(self.outputs[rows], self.outputs[self.examples.split.train], in_teams))
        widened = in_teams | (category >= 0)
        return found + sharing.in_teams(self.tensors, self.examples, rows, widened, by_community=bool(in_teams.any()))
