"""A trained model as arrays and JSON: one safetensors file, with the JSON in its header. Never pickle."""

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
    """The family of targets that it predicts, such as `values`. Earlier formats do not say."""
    selection: Selection
    """What the model reads: what was left after the screens."""
    evaluation: Evaluation
    state: dict[str, Any]
    """Encoders, members with their folds, and calibration, as JSON that refers to `arrays` by name."""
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
