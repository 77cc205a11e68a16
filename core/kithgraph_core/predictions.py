"""Predictions that are ready to be written, and forecasts that are kept until they can be scored."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import BaseModel

from kithgraph_core.evaluation import TrackRecord
from kithgraph_core.forecast import Closed, Outlook, Question
from kithgraph_core.health import Health


@dataclass(frozen=True)
class Predictions:
    """One target's predictions. `frames[label]` has a row for each person whom the target is about, indexed by key.

    The columns are named as the written properties: `<target>_predicted`, and that name with suffixes. A number has
    `_low`, `_high` and `_mean`. A class has `_confidence`, `_set` and, if binary, `_probability`. A list has
    `_probabilities` and `_new`. `_unfamiliar` marks people who are unlike everyone with a known value.
    """

    target: str
    frames: dict[str, pd.DataFrame]
    health: Health
    """The health of the graph on which the predictions were made."""
    counts: dict[str, int] = field(default_factory=dict)
    """The numbers of `known` values and of `gaps` in that graph."""

    optional: bool = False
    """Whether some people rightly get no value, such as those who have their one tie. They still get the run's id."""
    forecast: "OpenForecast | None" = None
    """The forecast to keep until its window closes, if the target is a forecast. Its `run` is not yet set."""
    close: "Callable[[OpenForecast], Closed | None] | None" = None
    """Scores an earlier forecast against the same graph, if its window has closed."""
    estimates: bytes | None = None
    """For a target of values, the file to keep for totals and for the next run's track record."""
    track_record: TrackRecord | None = None

    def __len__(self) -> int:
        return sum(len(frame) for frame in self.frames.values())


@dataclass(frozen=True)
class OpenForecast:
    """A written forecast, as it is kept until its window closes. `people` are hashes of their keys.

    For an amount, `promised_auc` holds the backtest's mean error, and `probabilities` the predicted amounts.
    """

    run: str
    question: Question
    outlook: Outlook
    promised_auc: float
    people: NDArray[np.uint64]
    probabilities: NDArray[np.float32]

    def to_bytes(self) -> bytes:
        header = _Header(run=self.run, question=self.question, outlook=self.outlook, promised_auc=self.promised_auc)
        text = np.frombuffer(header.model_dump_json().encode(), np.uint8)
        return safetensors.numpy.save({"header": text, "people": self.people, "probabilities": self.probabilities})

    @classmethod
    def from_bytes(cls, content: bytes) -> Self | None:
        """Reads a stored forecast, or gives None if the file is damaged."""
        try:
            arrays = safetensors.numpy.load(content)
            header = _Header.model_validate_json(arrays["header"].tobytes())
            return cls(**dict(header), people=arrays["people"], probabilities=arrays["probabilities"])
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
            return None


class _Header(BaseModel):
    run: str
    question: Question
    outlook: Outlook
    promised_auc: float
