"""A stored model: one safetensors file of arrays, with JSON in its header. Pickle is never used."""

from __future__ import annotations

import hashlib
import json
import struct
from dataclasses import dataclass
from typing import Any

import safetensors.numpy
from numpy.typing import NDArray

from kithgraph_core.errors import DataError
from kithgraph_core.evaluation import Evaluation
from kithgraph_core.selection import Selection

MODEL_FORMAT = 3
"""Format 1 has no checksum, and formats 1 and 2 do not name their kind. `kithgraph_gcn.serialize` migrates them."""


@dataclass(frozen=True)
class Model:
    kind: str | None
    """The family of targets that the model predicts, such as `values`. It is None in formats 1 and 2."""
    selection: Selection
    """The inputs that the model reads, which are the ones that passed the screens."""
    evaluation: Evaluation
    state: dict[str, Any]
    """The encoders, each fold's model and the calibration, as JSON that refers to `arrays` by name."""
    arrays: dict[str, NDArray[Any]]
    format: int = MODEL_FORMAT

    def to_bytes(self) -> bytes:
        header = {
            "format": self.format,
            "kind": self.kind,
            "selection": self.selection.model_dump(mode="json"),
            "evaluation": self.evaluation.model_dump(mode="json"),
            "state": self.state,
        }
        text = json.dumps(header)
        return safetensors.numpy.save(self.arrays, {"kithgraph": text, "sha256": _checksum(text, self.arrays)})

    @classmethod
    def from_bytes(cls, content: bytes) -> Model:
        try:
            arrays = safetensors.numpy.load(content)
            (length,) = struct.unpack_from("<Q", content)
            metadata = json.loads(content[8 : 8 + length])["__metadata__"]
            header = json.loads(metadata["kithgraph"])
            version = int(header["format"])
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
            raise DataError("The file is not a Kithgraph model, or is damaged. Train the model again.") from None
        if (version > 1 or "sha256" in metadata) and metadata.get("sha256") != _checksum(metadata["kithgraph"], arrays):
            raise DataError("The model's file is damaged: it does not match its checksum. Train the model again.")
        if version > MODEL_FORMAT:
            raise DataError(
                f"The model has format {version}, and this release reads up to {MODEL_FORMAT}. Upgrade Kithgraph."
            )
        selection, evaluation = Selection(**header["selection"]), Evaluation(**header["evaluation"])
        return cls(header.get("kind"), selection, evaluation, header["state"], arrays, version)


def _checksum(header: str, arrays: dict[str, NDArray[Any]]) -> str:
    total = hashlib.sha256(header.encode())
    for name, array in sorted(arrays.items()):
        total.update(f"{name} {array.dtype} {array.shape}".encode())
        total.update(array.tobytes())
    return total.hexdigest()
