"""One sentence on whether the model, and the graph, helped. It says only what the figures in it show."""

from typing import NamedTuple

from kithgraph_core.evaluation import Score, metric_name
from kithgraph_gcn.analysis.compare import clear_gain
from kithgraph_gcn.arrays import Floats

_WORTH_SAYING = 0.01  # of the squared error
_LEVEL = 0.015  # in the headline: a lead of one in its last place is none


class Verdict(NamedTuple):
    claim: str
    figures: str
    advice: str = ""

    def __str__(self) -> str:
        return f"{self.claim}{self.figures}{self.advice}."

    @property
    def finding(self) -> str:
        return f"{self.claim}{self.advice}."


def verdict(scores: dict[str, Score], errors: dict[str, Floats], headline: str, tied: bool) -> Verdict:
    """To beat a rival, the model must lead in the headline as it is shown, and clearly in squared `errors`."""
    shown = {name: round(score.metrics[headline], 2) + 0.0 for name, score in scores.items()}

    def against(name: str) -> str:
        return f"{metric_name(headline)} {shown['model']:.2f} against {shown[name]:.2f}"

    def beats(name: str) -> bool:
        return shown["model"] > shown[name] and clear_gain(errors[name], errors["model"], _WORTH_SAYING)

    if not beats("constant"):
        level = shown["model"] < shown["constant"] + _LEVEL
        lead = "helped: the model is no better" if level else "clearly helped: the model is not clearly better"
        claim = f"Neither the graph nor people's properties {lead} than a constant guess"
        return Verdict(claim, f" ({against('constant')})", ", so do not rely on it")
    if not tied:
        claim = "The graph could not help, as it has no ties; properties beat a constant guess"
        return Verdict(claim, f" ({against('constant')})")
    claim = "The graph helped" if beats("trees") else "The graph did not clearly help"
    return Verdict(claim, f": {against('trees')} for trees without it")
