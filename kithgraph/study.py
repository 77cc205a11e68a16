"""The depth study, on the user's graph, and its figure."""

import numpy as np

from kithgraph_core.errors import ConfigError
from kithgraph_core.evaluation import metric_name
from kithgraph_core.progress import Progress
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.extract import extract
from kithgraph_flows.report import as_svg
from kithgraph_flows.report.plot import Axis, Line, Plot
from kithgraph_flows.spec import Job
from kithgraph_gcn import pipeline
from kithgraph_gcn.problems.values.depth import DepthStudy, study_depth
from kithgraph_gcn.problems.values.problem import ValueProblem


def depth(db: Database, job: Job, deepest: int, progress: Progress) -> DepthStudy:
    progress("Reading the graph")
    problem = pipeline.prepare(extract(db, job.selection), job.selection, job.target_config)
    if not isinstance(problem, ValueProblem):
        raise ConfigError(
            "The depth study is of people's values, not of missing ties or a forecast. Name another target."
        )
    return study_depth(problem, problem.build_tensors(problem.encode()), deepest, progress)


def figure(study: DepthStudy, target: str) -> str:
    def against_depth(title: str, name: str, field: str) -> Plot:
        points = [(trial.layers - 1, getattr(trial, field)) for trial in study.trials]
        lines = [Line("plain", "first", points[::2]), Line("residual", "second", points[1::2])]
        layers = Axis.of_names("Layers", [str(trial.layers) for trial in study.trials[::2]])
        return Plot(title, "", layers, Axis.around(name, [y for _, y in points], log=field == "energy"), lines=lines)

    frequencies = np.linspace(0, study.highest_frequency, 100).tolist()
    responses = [
        Line(f"k = {layers}", style, [(mu, abs(1 - mu) ** layers) for mu in frequencies])
        for layers, style in ((1, "guide"), (2, "first"), (10, "second"))
    ]
    axes = Axis.around("Frequency μ, an eigenvalue of I − Â", frequencies), Axis.around("|1 − μ|ᵏ", [0, 1])
    score = against_depth(f"Held-out score for {target}", metric_name(study.metric), "score")
    energy = against_depth("How much neighbours differ", "Dirichlet energy / norm²", "energy")
    return as_svg([score, energy, Plot("What k layers let through", "", *axes, lines=responses)])
