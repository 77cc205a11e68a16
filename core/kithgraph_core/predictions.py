"""One target's predictions, ready to be written."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import BaseModel

from kithgraph_core.forecast import Closed, Outlook, Question
from kithgraph_core.health import Health


@dataclass(frozen=True)
class Predictions:
    """`frames[label]` has the rows of `GraphData.nodes[label]` whom the target is about, indexed by key.

    Its columns are named as the written properties: `<target>_predicted`, then `_low` and `_high` for a
    number, or `_confidence`, `_set` (a list) and, with two classes, `_probability`; for a list, `_probabilities`
    and `_new`; and `_unfamiliar`.
    """

    target: str
    frames: dict[str, pd.DataFrame]
    health: Health
    """Of the graph that they were made on."""
    counts: dict[str, int] = field(default_factory=dict)
    """Its `known` values and `gaps`."""

    optional: bool = False
    """Whether some are meant to get no value, as those who have their one tie already are. They get the stamp."""
    forecast: "OpenForecast | None" = None
    """For a forecast. Its `run` is not yet set."""
    close: "Callable[[OpenForecast], Closed | None] | None" = None
    """Scores an earlier forecast against the same graph, if its window has closed."""

    def __len__(self) -> int:
        return sum(len(frame) for frame in self.frames.values())


@dataclass(frozen=True)
class OpenForecast:
    """A written forecast, as it is kept until its window closes. `people` are hashes of their keys."""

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
        """None if the file is damaged."""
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
