"""Why an input is left out: a code for programs, and a message for people."""

from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, model_validator

PropertyOrTie = Literal["property", "relationship"]


class Finding(NamedTuple):
    """What a screen has found in one input. The message holds no one's value."""

    code: str
    message: str
    drops: bool = True
    """Whether the input is left out. Otherwise it is kept, and the run warns of it."""

    def about(self, kind: PropertyOrTie, name: object) -> "LeftOut":
        return LeftOut(kind=kind, name=str(name), code=self.code, reason=self.message)

    def because(self, detail: str) -> "Finding":
        return self._replace(message=f"{self.message}: {detail}")


EXCLUDED = Finding("excluded", "excluded")
AUDITED = Finding("audited", "audited, so never an input")
PREDICTION = Finding("prediction", "a prediction")
BOOKKEEPING = Finding("bookkeeping", "bookkeeping for training")
PROTECTED = Finding("protected", "named for a protected trait")
IDENTIFIER = Finding("identifier", "an identifier")
LEAKAGE = Finding("leakage", "gives the target away")
PROXY = Finding("proxy", "a trait under another name")
COSTLY, UNUSABLE, UNAVAILABLE = "costly", "unusable", "unavailable"
"""The codes for an input that is too large to read unasked, is uninformative, or is missing where the target is."""
LASTING = {IDENTIFIER.code, LEAKAGE.code, PROXY.code}
"""The codes of findings that no repair of the data would undo. Changes to such an input need not be watched."""


class LeftOut(BaseModel, frozen=True):
    """An input that is not read. `name` is a property's name, `str(detail)` or `str(relation)`."""

    kind: PropertyOrTie
    name: str
    code: str
    reason: str

    @model_validator(mode="before")
    @classmethod
    def _with_code(cls, stored: Any) -> Any:
        """Infers the code from the reason's wording, for records of earlier releases, which stored only the reason."""
        if not isinstance(stored, dict) or "code" in stored:
            return stored
        findings = EXCLUDED, AUDITED, PREDICTION, BOOKKEEPING, PROTECTED, IDENTIFIER, LEAKAGE, PROXY
        starts = {each.message: each.code for each in findings} | {"too ": COSTLY}
        reason = str(stored.get("reason"))
        otherwise = UNAVAILABLE if "of labelled people have it" in reason else UNUSABLE
        return stored | {"code": next((code for start, code in starts.items() if reason.startswith(start)), otherwise)}
