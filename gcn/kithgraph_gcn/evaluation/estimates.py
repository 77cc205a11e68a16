"""What a run keeps of its estimates beside the model: enough to add them up, and to score them when values come in."""

import io
import zipfile
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_gcn.arrays import Doubles, Floats, Mask, Rows

OUTCOME = np.dtype([("person", "u8"), ("error", "f8"), ("promised", "f8"), ("covered", "f4"), ("widening", "f4")])
"""How one estimate held when the value came in. `covered` is NaN for a list, which has no interval or set."""


class Sharing(NamedTuple):
    """One way in which people may share their errors. The three parts of an error are in units of a person's spread."""

    teams: Rows
    own: Doubles
    of_team: Doubles
    of_all: Doubles
    """The part that is due to the correction, as a multiple of what it would be if no error were shared."""


@dataclass(frozen=True)
class Estimates:
    """Each array has a row for every gap, and then for a sample of the people whose value is known."""

    task: str
    people: NDArray[np.uint64]
    """Hashes of people's labels and keys."""
    expected: Doubles | Floats
    """What each person is expected to add to a total: [people, width]. The width is 0 if nothing can be added."""
    spread: Floats
    """The standard deviation of what they really add."""
    stratum: Rows
    stratum_size: Doubles
    """The effective number of held-out people by whose errors the person's stratum was corrected."""
    teams: Rows
    shares: Floats
    """`teams` is [ways, people] and `shares` is [ways, 3, people]. Together they hold each `Sharing`."""
    apart: Mask
    """The people whom no promise covers."""
    written: pd.DataFrame
    """The gaps' predictions, with the `promised` error and the `widening` that they were written with."""
    outcomes: NDArray[Any]
    """The running track record: an `OUTCOME` for each person whose value has come in, the latest last."""

    @property
    def sharings(self) -> list[Sharing]:
        return [Sharing(teams, *shares) for teams, shares in zip(self.teams, self.shares, strict=True)]

    def to_bytes(self) -> bytes:
        arrays = {each.name: getattr(self, each.name) for each in fields(self)}
        arrays["written"], content = np.frombuffer(self.written.to_parquet(index=False), np.uint8), io.BytesIO()
        np.savez(content, **arrays)
        return content.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self | None:
        """Reads the estimates without running any code from the file, or gives None if it is empty or damaged."""
        try:
            with np.load(io.BytesIO(content), allow_pickle=False) as file:
                arrays = dict(file)
            written = pd.read_parquet(io.BytesIO(arrays.pop("written").tobytes()))
            return cls(task=str(arrays.pop("task")), written=written, **arrays)
        except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError):
            return None
