"""The record of one run, as `(:KithRun)`, `--json` and `runs` show it. It is stored only after `disclosed`."""

import json
import uuid
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, Field, JsonValue

from kithgraph_core.evaluation import Evaluation, TrackRecord
from kithgraph_core.findings import LeftOut
from kithgraph_core.forecast import Outlook
from kithgraph_core.selection import Selection

RUN_FORMAT = 1
RUN_ID = r"\d{8}-\d{6}-[0-9a-f]{6}"
"""The pattern of a run's id. A `<target>_predicted_run` that does not match it was not written by Kithgraph."""


def _new_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:6]}"


class Digest(BaseModel, frozen=True):
    """A graph's hash, with a size and a count sketch for its `people`, `ties` and `known` values, to measure change."""

    fingerprint: str
    sizes: dict[str, int]
    sketches: dict[str, list[int]]


class Baseline(BaseModel, frozen=True):
    """What the retraining rule measures change from: the last training, even a refused one, or the last rollback."""

    settings: dict[str, JsonValue]
    left_out: tuple[LeftOut, ...]
    digest: Digest
    rolled_back: bool = False
    changed_since: datetime | None = None
    """When a run first scored a graph that differs from this one."""
    shrunk_since: datetime | None = None
    """When a run first found so many people gone that the graph seemed half loaded, and kept their predictions."""


class RunRecord(BaseModel):
    format: int = RUN_FORMAT
    id: str = Field(default_factory=_new_id)
    kind: Literal["train", "predict", "rollback"] = "train"
    status: Literal["running", "complete", "failed", "refused", "unchanged"] = "running"
    reason: str | None = None
    """Why the run failed, was refused or did nothing; or what a complete run left undone."""
    selection: Selection
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    """The `graph` and `target` tables with which the model was trained."""
    excluded: tuple[str, ...] = ()
    """The inputs excluded outside the config file, in this training or an earlier one. The next excludes them too."""
    model_id: str | None = None
    """The id of the run that trained the model."""
    fingerprint: str | None = None
    """A hash of all that the run read."""
    baseline: Baseline | None = None
    evaluation: Evaluation | None = None
    outlook: Outlook | None = None
    """A forecast's window, its expected numbers of events, and how earlier forecasts turned out."""
    track_record: TrackRecord | None = None
    """This is None until a gap that had an estimate has got its value."""
    personal: tuple[str, ...] = ()
    """The properties whose values identify people. The stored record does not show those values."""
    counts: dict[str, int] = Field(default_factory=dict)
    seconds: dict[str, float] = Field(default_factory=dict)
    started: datetime = Field(default_factory=lambda: datetime.now(UTC))
    finished: datetime | None = None

    def for_programs(self) -> dict[str, JsonValue]:
        """Gives what `--json` prints: strict JSON, with null for a score that is NaN."""
        return dict(json.loads(self.model_dump_json(exclude={"baseline"})))
