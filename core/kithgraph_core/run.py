"""The record of one run: what `(:KithRun)`, `--json` and `runs` show. It holds no one's value."""

import uuid
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, Field, JsonValue

from kithgraph_core.evaluation import Evaluation
from kithgraph_core.selection import Selection

RUN_FORMAT = 1


def _new_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:6]}"


class RunRecord(BaseModel):
    format: int = RUN_FORMAT
    id: str = Field(default_factory=_new_id)
    kind: Literal["train", "predict", "rollback"] = "train"
    status: Literal["running", "complete", "failed", "refused", "unchanged"] = "running"
    reason: str | None = None
    """Why the run failed, was refused or did nothing."""
    selection: Selection
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    model_id: str | None = None
    """The id of the run that trained the model."""
    fingerprint: str | None = None
    """A hash of all that the run read."""
    evaluation: Evaluation | None = None
    counts: dict[str, int] = Field(default_factory=dict)
    seconds: dict[str, float] = Field(default_factory=dict)
    started: datetime = Field(default_factory=lambda: datetime.now(UTC))
    finished: datetime | None = None
