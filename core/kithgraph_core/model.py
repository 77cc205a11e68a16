"""A trained model as arrays and JSON: one safetensors file, with the JSON in its header. Never pickle."""

from __future__ import annotations

import json
import struct
from dataclasses import dataclass
from typing import Any

import safetensors.numpy
from numpy.typing import NDArray

from kithgraph_core.errors import DataError
from kithgraph_core.evaluation import Evaluation
from kithgraph_core.selection import Selection

MODEL_FORMAT = 1


@dataclass(frozen=True)
class Model:
    selection: Selection
    """What the model reads: what was left after the screens."""
    evaluation: Evaluation
    state: dict[str, Any]
    """Encoders, members with their folds, and calibration, as JSON that refers to `arrays` by name."""
    arrays: dict[str, NDArray[Any]]

    def to_bytes(self) -> bytes:
        header = {
            "format": MODEL_FORMAT,
            "selection": self.selection.model_dump(mode="json"),
            "evaluation": self.evaluation.model_dump(mode="json"),
            "state": self.state,
        }
        return safetensors.numpy.save(self.arrays, {"kithgraph": json.dumps(header)})

    @classmethod
    def from_bytes(cls, content: bytes) -> Model:
        try:
            arrays = safetensors.numpy.load(content)
            (length,) = struct.unpack_from("<Q", content)
            header = json.loads(json.loads(content[8 : 8 + length])["__metadata__"]["kithgraph"])
        except (safetensors.SafetensorError, KeyError, ValueError):
            raise DataError("The file is not a Kithgraph model, or is damaged. Train the model again.") from None
        if header["format"] != MODEL_FORMAT:
            raise DataError(
                f"The model has format {header['format']}, and this release reads format {MODEL_FORMAT}. "
                "Upgrade Kithgraph."
            )
        selection, evaluation = Selection(**header["selection"]), Evaluation(**header["evaluation"])
        return cls(selection, evaluation, header["state"], arrays)
