"""One sentence on whether a model beats its baselines. It says only what the figures in it show."""

import re
from typing import NamedTuple

from kithgraph_core.evaluation import metric_name
from kithgraph_gcn.evaluation.compare import clear_gain
from kithgraph_gcn.evaluation.held_out import HeldOut

_WORTH_SAYING = 0.01  # share of the baseline's loss: a smaller gain is not worth reporting, however significant
_LEVEL = 0.015  # a lead in the rounded headline metric must exceed this, so that a lead of 0.01 counts as a draw


class Wording(NamedTuple):
    """The verdict's sentences for one family of targets. Each may use `{metric}` and its values `{ours}`, `{theirs}`.

    The part in square brackets is left out where a reader has just been given the figures.
    """

    no_better: str
    """The model scores no higher than the constant guess."""
    not_clearly_better: str
    """The model scores higher than the constant guess, but that may be chance."""
    rival: str
    """The baseline that the model is compared with, once it has beaten the constant guess."""
    beats_rival: str
    matches_rival: str
    rule: str = ""
    """The name of the input that a sentence calls `{rule}`."""


class Verdict(NamedTuple):
    sentence: str
    without_figures: str


def verdict(held: HeldOut, wording: Wording) -> Verdict:
    """Words the verdict. To beat a baseline, the model must lead in the rounded headline and in a paired test."""
    shown = {name: round(held.score(name), 2) + 0.0 for name in held.scores}

    def beats(name: str) -> bool:
        return shown["model"] > shown[name] and clear_gain(held.losses[name], held.losses["model"], _WORTH_SAYING)

    if beats("constant"):
        other, said = wording.rival, wording.beats_rival if beats(wording.rival) else wording.matches_rival
    else:
        is_level = shown["model"] < shown["constant"] + _LEVEL
        other, said = "constant", wording.no_better if is_level else wording.not_clearly_better
    figures = {"metric": metric_name(held.headline), "ours": f"{shown['model']:.2f}", "theirs": f"{shown[other]:.2f}"}
    forms = re.sub(r"[][]", "", said), re.sub(r"\[.*]", "", said)
    return Verdict(*(each.format(**figures, rule=wording.rule) for each in forms))
