"""Classification: predicts one class of several, with its probability and a conformal set."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
import scipy
from scipy.special import log_softmax, softmax

from kithgraph_core.config import TargetConfig
from kithgraph_core.diagnostics import SMALLEST_BIN
from kithgraph_core.errors import DataError
from kithgraph_gcn.arrays import Doubles, Floats, Mask, Rows
from kithgraph_gcn.features.columns import FEW_VALUES, as_text, folded
from kithgraph_gcn.records import Field, many
from kithgraph_gcn.tasks.base import RARE_CLASS, Columns, Scored, Task
from kithgraph_gcn.tasks.conformal import COVERAGE, conformal_bound
from kithgraph_gcn.tasks.scalars import Known, one_value

if TYPE_CHECKING:
    from torch import Tensor

MAX_CLASSES = 1000  # each is a column in every array of known values
_NEARLY_UNIQUE = 0.8  # classes per person, past which the values are identifiers rather than classes
_LEAST_PROBABILITY = 1e-4  # so that a tree's 0 has a logarithm
_INVERSE_TEMPERATURES = (0.5, 0.7, 1.0, 1.4, 2.0, 3.0)  # tried in early stopping, since calibration will rescale
_WEIGHT_POWERS = (0, 0.25, 0.5, 0.75, 1.0)  # the candidate class weights are 1 / share, raised to each of these
_ACCURACY_WEIGHT, _CLEAR_GAIN = 2, 0.02  # accuracy's worth against macro-F1; the gain that class weights must show
_UNSURE = 0.7  # confidence, under which a user goes by the set rather than the class
_UNSURE_COVERAGE = 0.88  # at least, for unsure predictions: a full 90% would push overall coverage well past 90%


@dataclass(frozen=True, kw_only=True)
class Classification(Task):
    """A target with one class a person. The truth is the class's code, or -1 for one that training did not see.

    Classes are in the order in which they first occur, so that renaming or recoding them changes nothing.
    """

    name = "classification"
    categorical = exclusive = True
    stored: ClassVar[Mapping[str, Field]] = {
        **{name: (name, many()) for name in ("classes", "keys", "shares")},
        **{name: name for name in ("favour", "least", "least_if_unsure")},
    }

    classes: tuple[bool | int | float | str, ...]
    """The classes as they are written back."""
    keys: tuple[str, ...]
    """The classes as normalised text, by which values are matched. For example, `Yes` is `true`."""
    shares: tuple[float, ...]
    favour: Floats
    """The class weights. The chosen class has the highest probability times its weight."""
    least: float = 1.0
    """The conformal threshold: the probability from which another class joins the chosen one in the set."""
    least_if_unsure: float = 1.0
    """The threshold for confidence under `_UNSURE`. It is lower where `least` would cover too few such people."""

    @classmethod
    def fit(cls, known: Known, stored: pd.Series, name: str, config: TargetConfig) -> Self:
        """Finds the classes and their shares. Each class is written back in its commonest stored spelling."""
        codes, keys = pd.factorize(folded_keys(known.values))
        if len(keys) < 2:
            raise one_value(name)
        if len(keys) > min(MAX_CLASSES, max(FEW_VALUES, _NEARLY_UNIQUE * len(codes))):
            raise DataError(
                f"A target may have {MAX_CLASSES:,} classes, most of them shared by several people, but '{name}' has "
                f'{len(keys):,} among {len(codes):,} people. Group them, or set task = "regression" for an amount.'
            )
        is_text = pd.api.types.infer_dtype(stored) == "string" and config.absent is None
        spellings = pd.DataFrame(
            {"code": codes, "value": (stored if is_text else known.values).astype(object).to_numpy()}
        )
        commonest = spellings.groupby(["code", "value"], sort=False).size().groupby("code").idxmax()
        classes = [plain_value(value) for _, value in commonest]
        if len({type(value) for value in classes}) > 1:
            classes = as_text(pd.Series(classes, dtype=object)).tolist()
        shares, favour = tuple((np.bincount(codes) / len(codes)).tolist()), np.ones(len(keys), np.float32)
        return cls(spelling=known.spelling, classes=tuple(classes), keys=tuple(keys), shares=shares, favour=favour)

    @property
    def prior(self) -> Floats:
        return np.array(self.shares, np.float32)

    @property
    def positive(self) -> int | None:
        """The code of the positive class, if there are two classes: `true`, or else the rarer."""
        if len(self.classes) != 2:
            return None
        return self.keys.index("true") if "true" in self.keys else int(self.shares[1] <= self.shares[0])

    @property
    def suffixes(self) -> tuple[str, ...]:
        return "", "_confidence", "_set", *([] if self.positive is None else ["_probability"])

    def truth(self, known: pd.Series) -> Rows:
        spellings = [*folded_keys(pd.Series(self.classes, dtype=object)), *self.keys]
        codes = {spelling: place % len(self.classes) for place, spelling in enumerate(spellings)}
        return np.asarray(folded_keys(known).map(codes).fillna(-1), np.intp)

    def encode(self, truth: Rows) -> Floats:
        return np.asarray(truth[:, None] == np.arange(len(self.classes)), np.float32)

    def loss(self, logits: Tensor, values: Tensor) -> Tensor:
        """Gives the cross-entropy. A softmax down the columns is several times as fast where classes are few."""
        return -(logits.T.contiguous().log_softmax(0).T * values).sum() / len(values)

    def stopping_loss(self, logits: Tensor, values: Tensor) -> Tensor:
        return min((self.loss(logits * scale, values) for scale in _INVERSE_TEMPERATURES), key=float)

    def initial_bias(self) -> Floats:
        """Gives the log prior, so that early epochs need not be spent learning that some classes are rare."""
        return np.log(self.prior)

    def activate(self, logits: Floats) -> Floats:
        return np.asarray(softmax(logits, axis=1))

    def fit_temperature(self, outputs: Floats, values: Floats) -> float:
        logs = _logs(outputs).astype(np.float64)

        def loss(exponent: float) -> float:
            return float(exponent**2 - (log_softmax(np.exp(exponent) * logs, axis=1) * values).sum())

        return float(
            np.exp(scipy.optimize.minimize_scalar(loss, bounds=(-3, 3), method="bounded", options={"xatol": 1e-3}).x)
        )

    def tempered(self, outputs: Floats, inverse_temperature: float) -> Floats:
        return self.activate(np.float32(inverse_temperature) * _logs(outputs))

    def with_class_weight_power(self, power: float) -> Self:
        return replace(self, favour=self.favour ** np.float32(power))

    def calibrated(self, scored: Scored, truth: Rows, *, plain: bool) -> Self:
        """Fits the sets' thresholds, and favours rare classes if macro-F1 gains clearly more than accuracy loses."""

        def merit(favour: Floats) -> float:
            chosen = (scored.outputs * favour).argmax(axis=1)
            accuracy = float((chosen == truth).mean())
            return macro_f1(truth, chosen) + _ACCURACY_WEIGHT * accuracy - _CLEAR_GAIN * bool(np.ptp(favour))

        favour = self.favour if plain else max((self.prior**-power for power in _WEIGHT_POWERS), key=merit)
        chosen, everyone = (scored.outputs * favour).argmax(axis=1), np.arange(len(truth))
        of_truth = np.where(truth >= 0, scored.outputs[everyone, truth], 0).astype(np.float64)
        scores, unsure = np.where(chosen == truth, 0, 2 - of_truth), scored.outputs[everyone, chosen] < _UNSURE

        def least(rows: Mask | slice, coverage: float) -> float:
            return 2 - conformal_bound(scores[rows], scored.weights[rows], scored.groups[rows], coverage)

        unsure &= np.bincount(truth + 1)[truth + 1] >= RARE_CLASS
        # With too few unsure people to calibrate on, the probabilities are trusted as they are.
        of_all = least(slice(None), COVERAGE)
        of_unsure = least(unsure, _UNSURE_COVERAGE) if unsure.sum() >= SMALLEST_BIN else 1 - COVERAGE
        return replace(self, favour=favour, least=of_all, least_if_unsure=min(of_all, of_unsure))

    def columns(self, scored: Scored) -> Columns:
        probabilities, classes = scored.outputs, pd.Series(self.classes).to_numpy()
        chosen, sets = self._choose(probabilities, scored.stretch)
        row, code = np.nonzero(sets)
        members = classes[code[np.lexsort((-probabilities[row, code], code != chosen[row], row))]].tolist()
        ends = np.cumsum(sets.sum(axis=1)).tolist()
        columns = {
            "": classes[chosen],
            "_confidence": probabilities[np.arange(len(chosen)), chosen].astype(np.float64).round(6),
            "_set": pd.Series([members[start:end] for start, end in zip([0, *ends], ends, strict=False)], dtype=object),
        }
        if self.positive is not None:
            columns["_probability"] = probabilities[:, self.positive].astype(np.float64).round(6)
        return columns

    def amounts(self, truth: Rows) -> Doubles | None:
        return None if self.positive is None else (truth == self.positive).astype(np.float64)

    def value_names(self) -> tuple[Any, ...]:
        return self.classes

    def translated(self, outputs: Floats, source: Self) -> Floats:
        return outputs @ self.encode(self.truth(pd.Series(source.classes, dtype=object)))

    def effect(self, outputs: Floats, without: Floats) -> float:
        return float((outputs - without)[(outputs * self.favour).argmax()])

    def notes(self) -> list[str]:
        return ["Rare classes are favoured, so a chosen class is not always the most probable one."] * bool(
            np.ptp(self.favour)
        )

    def _choose(self, probabilities: Floats, stretch: Doubles | float) -> tuple[Rows, Mask]:
        """Gives the class and the set. A set's threshold falls as the squared error that is to be expected rises."""
        chosen = (probabilities * self.favour).argmax(axis=1)
        unsure = probabilities[np.arange(len(chosen)), chosen] < _UNSURE
        sets = probabilities >= (np.where(unsure, self.least_if_unsure, self.least) / stretch**2)[:, None] - 1e-7
        sets[np.arange(len(chosen)), chosen] = True
        return chosen, sets


def folded_keys(values: pd.Series) -> pd.Series:
    codes, different = pd.factorize(values)
    return pd.Series(folded(as_text(pd.Series(different, dtype=object))).array.take(codes))


def plain_value(value: Any) -> Any:
    plain = value.item() if isinstance(value, np.generic) else value
    return plain.strip() if isinstance(plain, str) else plain


def _logs(probabilities: Floats) -> Floats:
    return np.log(np.maximum(probabilities, 0) + np.float32(_LEAST_PROBABILITY))


def macro_f1(truth: Rows, chosen: Rows) -> float:
    """Gives the mean F1 over the classes that occur in `truth`."""
    size = max(truth.max(), chosen.max()) + 2  # A class that training did not see has the code -1.
    held, picked, right = (np.bincount(each + 1, minlength=size) for each in (truth, chosen, truth[truth == chosen]))
    return float((2 * right[held > 0] / (held + picked)[held > 0]).mean())
