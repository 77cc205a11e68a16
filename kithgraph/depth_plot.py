"""The depth study's figure."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from kithgraph_core.evaluation import METRIC_NAMES
from kithgraph_gcn.analysis.depth import DepthStudy


def plot_depth(study: DepthStudy, target: str, path: Path) -> None:
    figure = Figure(figsize=(13, 4), layout="constrained")
    score, energy, response = figure.subplots(1, 3)
    for residual, name in ((False, "plain"), (True, "residual")):
        trials = [trial for trial in study.trials if trial.residual == residual]
        layers = [trial.layers for trial in trials]
        score.plot(layers, [trial.score for trial in trials], "o-", label=name)
        energy.semilogy(layers, [trial.energy for trial in trials], "o-", label=name)
    score.set(xlabel="layers", ylabel=METRIC_NAMES[study.metric], xticks=layers)
    score.set_title(f"Held-out score for {target}", parse_math=False)
    energy.set(title="How much neighbours differ", xlabel="layers", ylabel="Dirichlet energy / norm²", xticks=layers)
    frequency = np.linspace(0, study.highest_frequency, 200)
    for depth, shade in ((1, "0.75"), (2, "0.55"), (4, "0.3"), (10, "0")):
        response.plot(frequency, np.abs(1 - frequency) ** depth, color=shade, label=f"k = {depth}")
    response.set(title="What k layers let through", xlabel="frequency μ, an eigenvalue of I − Â", ylabel="|1 − μ|ᵏ")
    for axes in (score, energy, response):
        axes.legend(frameon=False)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
