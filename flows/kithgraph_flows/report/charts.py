"""The report's charts. Every mark is one of the evaluation's bins, so it stands for ten people or more."""

from collections.abc import Sequence
from dataclasses import replace

from kithgraph_core.diagnostics import Bin, Curve
from kithgraph_core.evaluation import Evaluation
from kithgraph_flows.report.facts import counted, error_title
from kithgraph_flows.report.numbers import amount, percent
from kithgraph_flows.report.plot import Axis, ChartMark, Line, Plot

PROMISED = 0.9


def charts(evaluation: Evaluation) -> list[Plot]:
    found, numeric = evaluation.diagnostics, evaluation.task == "regression"
    plots, unit = [], counted(evaluation)
    if bins := found.by_prediction:
        calibration = _against_what_happened if evaluation.backtest else _calibration
        plots.append(_against_actual(bins, found.compressed, unit) if numeric else calibration(bins))
        plots += [_coverage(bins, numeric, found.compressed, unit)] if evaluation.spread else []
    if len(found.by_degree) > 1:
        plots.append(_by_degree(found.by_degree, numeric, error_title(evaluation), unit))
    if found.curve and len(found.curve.epochs) > 1:
        plots.append(_learning(found.curve))
    return plots


def _against_actual(bins: Sequence[Bin], log: bool, unit: str) -> Plot:
    values = [value for each in bins for value in (each.x, each.y, each.low, each.high) if value is not None]
    axis = Axis.around("Predicted", values, log=log)
    return Plot(
        "Predicted against actual",
        "Each dot is a group with similar predictions. Its bar spans about two thirds of their actual values.",
        axis,
        replace(axis, title="Actual"),
        dots=[
            ChartMark(b.x, b.y, f"{b.people:,} {unit}: {amount(b.x)} against {amount(b.y)}", b.low, b.high)
            for b in bins
        ],
        lines=[_diagonal("exactly right", axis)],
    )


def _calibration(bins: Sequence[Bin]) -> Plot:
    values = [min(value, 1) for b in bins for value in (b.x, b.y)]
    axis = Axis.around("Stated confidence", [*values, *((0.5, 1) if max(values) > 0.5 else (0, 0.05))], percent)
    return Plot(
        "Calibration",
        "Each dot is a group with similar confidence. Below the line, the model is surer than it should be.",
        axis,
        replace(axis, title="Predicted right"),
        dots=[ChartMark(b.x, b.y, f"{b.people:,} people: {percent(b.x)} sure, {percent(b.y)} right") for b in bins],
        lines=[_diagonal("as often right as it says", axis)],
    )


def _against_what_happened(bins: Sequence[Bin]) -> Plot:
    axis = Axis.around("Forecast probability", [0, 0.05, *(value for b in bins for value in (b.x, b.y))], percent)
    return Plot(
        "Calibration",
        "Each dot is a group with similar probabilities in the backtest. Below the line, fewer did than was forecast.",
        axis,
        replace(axis, title="Share who did"),
        dots=[ChartMark(b.x, b.y, f"{b.people:,} forecasts: {percent(b.x)} said, {percent(b.y)} did") for b in bins],
        lines=[_diagonal("as many as it says", axis)],
    )


def _coverage(bins: Sequence[Bin], numeric: bool, log: bool, unit: str) -> Plot:
    places, shares = [each.x for each in bins], [each.coverage or 0 for each in bins]
    x = Axis.around("Predicted", places, log=log) if numeric else Axis.around("Stated confidence", places, percent)
    return Plot(
        "Coverage",
        f"How often the 90% {'interval' if numeric else 'set'} held the actual value. "
        "The promise is for everyone together, so a single group can fall short of it.",
        x,
        Axis.around("Covered", [0.5, 1, *shares], percent),
        dots=[
            ChartMark(b.x, y, f"{b.people:,} {unit}: {percent(y)} covered") for b, y in zip(bins, shares, strict=True)
        ],
        lines=[Line("the promised 90%", "guide", [(x.low, PROMISED), (x.high, PROMISED)])],
    )


def _by_degree(bins: Sequence[Bin], numeric: bool, title: str, unit: str) -> Plot:
    errors, label = [0, *(each.y for each in bins)], amount if numeric else percent
    return Plot(
        "Error by number of ties",
        "People are grouped by how many others they are tied to, from the least connected to the most.",
        Axis.of_names("Ties a person, on average", [f"{b.x:.1f}" if b.x < 9.95 else f"{b.x:,.0f}" for b in bins]),
        Axis.around(title, errors) if numeric else Axis.around(title, [0.05, *errors], percent),
        bars=[ChartMark(place, b.y, f"{b.people:,} {unit}: {label(b.y)}") for place, b in enumerate(bins)],
    )


def _learning(curve: Curve) -> Plot:
    lines = [Line("people it learns from", "first", list(zip(curve.epochs, curve.training, strict=False)))]
    if curve.stopping:
        lines.append(Line("people held back", "second", list(zip(curve.epochs, curve.stopping, strict=False))))
    return Plot(
        "Learning curve",
        f"The error (loss) of one network after each step of its training. Lower is better. It is {curve.name}.",
        Axis.around("Step", [0, 5, *curve.epochs]),
        Axis.around("Loss", [0, *curve.training, *curve.stopping]),
        lines=lines,
    )


def _diagonal(name: str, axis: Axis) -> Line:
    return Line(name, "guide", [(axis.low, axis.low), (axis.high, axis.high)])
