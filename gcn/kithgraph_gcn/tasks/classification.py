"""One class of several: written with its probability, and a conformal set."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
import scipy
from scipy.special import log_softmax, softmax

from kithgraph_core.config import TargetConfig
from kithgraph_core.diagnostics import SMALLEST_BIN, Confusion, Diagnostics
from kithgraph_core.errors import DataError
from kithgraph_core.evaluation import Score
from kithgraph_core.groups import POOLED
from kithgraph_core.health import Fit
from kithgraph_gcn.arrays import Doubles, Floats, Mask, Rows
from kithgraph_gcn.features.columns import FEW_VALUES, as_text, folded
from kithgraph_gcn.forest import MAX_BOOSTED_OUTPUTS, Forest, boosted
from kithgraph_gcn.records import Field, many
from kithgraph_gcn.tasks.base import RARE_CLASS, Columns, Errors, Level, Scored, Task, margin
from kithgraph_gcn.tasks.bins import binned
from kithgraph_gcn.tasks.conformal import COVERAGE, conformal_bound
from kithgraph_gcn.tasks.scalars import Known, one_value

if TYPE_CHECKING:
    from torch import Tensor

MAX_CLASSES = 1000  # each is a column in every array of known values
_NEARLY_UNIQUE = 0.8  # classes to a person, past which the values are names
_LEAST_PROBABILITY = 1e-4  # so that a tree's 0 has a logarithm
_INVERSE_TEMPERATURES = (0.5, 0.7, 1.0, 1.4, 2.0, 3.0)  # the range that calibration will later search
_TILTS = (0, 0.25, 0.5, 0.75, 1.0)  # powers of rarity by which to favour a class
_ACCURACY_WEIGHT, _CLEAR_GAIN = 2, 0.02  # against macro-F1, when choosing the tilt
_UNSURE = 0.7  # confidence, under which people read the set and not the class
_UNSURE_COVERAGE = 0.88  # at least. All of 90% would take everyone together well past it
_CLASSES_SHOWN = 60  # that fit a page


@dataclass(frozen=True, kw_only=True)
class Classification(Task):
    """The truth is a class's code, or -1 for one that training did not see.

    Classes are in the order in which they first occur, so that renaming or recoding them changes nothing.
    """

    name = "classification"
    headlines = ("auc", "accuracy")
    categorical = exclusive = True
    stored: ClassVar[Mapping[str, Field]] = {
        **{name: (name, many()) for name in ("classes", "keys", "shares")},
        **{name: name for name in ("favour", "least", "least_if_unsure")},
    }

    classes: tuple[bool | int | float | str, ...]
    """As they are written back."""
    keys: tuple[str, ...]
    """As they were read: `Yes` is `true`."""
    shares: tuple[float, ...]
    favour: Floats
    """The chosen class has the highest probability times this."""
    least: float = 1.0
    """The probability from which any other class joins it in the set."""
    least_if_unsure: float = 1.0
    """The same, for those whose confidence is under `_UNSURE`. It is lower where too few of them would be covered."""

    @classmethod
    def fit(cls, known: Known, stored: pd.Series, name: str, config: TargetConfig) -> Self:
        """Each class is written back as it is most often stored."""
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
        """Of two classes, `true` or else the rarer."""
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
        """Cross-entropy. A softmax down the columns is several times as fast where classes are few."""
        return -(logits.T.contiguous().log_softmax(0).T * values).sum() / len(values)

    def stopping_loss(self, logits: Tensor, values: Tensor) -> Tensor:
        return min((self.loss(logits * scale, values) for scale in _INVERSE_TEMPERATURES), key=float)

    def first_logits(self) -> Floats:
        """Early epochs then need not be spent learning that some classes are rare."""
        return np.log(self.prior)

    def activate(self, logits: Floats) -> Floats:
        return np.asarray(softmax(logits, axis=1))

    def boosted_trees(self, x: Floats, values: Floats, seed: int, rounds: int, rate: float) -> Forest:
        codes = values.argmax(axis=1)
        if len(np.unique(codes)) < len(self.classes) or len(self.classes) > MAX_BOOSTED_OUTPUTS:
            return self.bagged_trees(x, values, seed)
        return boosted(x, codes, seed, rounds, rate, len(self.classes))

    def fit_temperature(self, outputs: Floats, values: Floats) -> float:
        logs = _logs(outputs).astype(np.float64)

        def loss(exponent: float) -> float:
            return float(exponent**2 - (log_softmax(np.exp(exponent) * logs, axis=1) * values).sum())

        return float(
            np.exp(scipy.optimize.minimize_scalar(loss, bounds=(-3, 3), method="bounded", options={"xatol": 1e-3}).x)
        )

    def tempered(self, outputs: Floats, inverse_temperature: float) -> Floats:
        return self.activate(np.float32(inverse_temperature) * _logs(outputs))

    def leaning(self, power: float) -> Self:
        return replace(self, favour=self.favour ** np.float32(power))

    def calibrated(self, scored: Scored, truth: Rows, *, plain: bool) -> Self:
        """Lean towards rare classes where that gains clearly more in macro-F1 than it loses in accuracy."""

        def merit(favour: Floats) -> float:
            chosen = (scored.outputs * favour).argmax(axis=1)
            accuracy = float((chosen == truth).mean())
            return _macro_f1(truth, chosen) + _ACCURACY_WEIGHT * accuracy - _CLEAR_GAIN * bool(np.ptp(favour))

        favour = self.favour if plain else max((self.prior**-tilt for tilt in _TILTS), key=merit)
        chosen, everyone = (scored.outputs * favour).argmax(axis=1), np.arange(len(truth))
        of_truth = np.where(truth >= 0, scored.outputs[everyone, truth], 0).astype(np.float64)
        scores, unsure = np.where(chosen == truth, 0, 2 - of_truth), scored.outputs[everyone, chosen] < _UNSURE

        def least(rows: Mask | slice, coverage: float) -> float:
            return 2 - conformal_bound(scores[rows], scored.weights[rows], scored.groups[rows], coverage)

        unsure &= np.bincount(truth + 1)[truth + 1] >= RARE_CLASS
        # With too few of them to go by, the probabilities are taken at their word.
        of_all = least(slice(None), COVERAGE)
        of_unsure = least(unsure, _UNSURE_COVERAGE) if unsure.sum() >= SMALLEST_BIN else 1 - COVERAGE
        return replace(self, favour=favour, least=of_all, least_if_unsure=min(of_all, of_unsure))

    def columns(self, scored: Scored) -> Columns:
        probabilities, classes = scored.outputs, pd.Series(self.classes).to_numpy()
        chosen, sets = self._choose(probabilities)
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

    def score(self, truth: Rows, outputs: Floats, written: pd.DataFrame | None = None) -> Score:
        chosen = outputs.argmax(axis=1) if written is None else self.truth(written[""])
        metrics = {"accuracy": float((chosen == truth).mean()), "macro_f1": _macro_f1(truth, chosen)}
        if self.positive is not None and 0 < (truth == self.positive).mean() < 1:
            metrics["auc"] = auc_of(truth == self.positive, outputs[:, self.positive])
        names = pd.Series(truth).map(self._public_names(truth)).astype(object).fillna(POOLED)
        return Score(metrics=metrics, recall=pd.Series(chosen == truth).groupby(names).mean().to_dict())

    def errors(self, truth: Rows, outputs: Floats, written: pd.DataFrame) -> Errors:
        chosen, everyone = self.truth(written[""]), np.arange(len(truth))
        watched = chosen if self.positive is None else np.full(len(truth), self.positive)
        wrong, bias = (
            (chosen != truth).astype(np.float64),
            outputs[everyone, watched].astype(np.float64) - (truth == watched),
        )
        sets = zip(truth.tolist(), written["_set"], strict=True)
        return Errors(wrong, bias, wrong, bias, np.array([code >= 0 and self.classes[code] in it for code, it in sets]))

    def amounts(self, truth: Rows) -> Doubles | None:
        return None if self.positive is None else (truth == self.positive).astype(np.float64)

    def level(self, truth: Rows) -> Level | None:
        """With two classes, a difference in the share of the positive one."""
        return None if self.positive is None else Level((truth == self.positive).astype(np.float64), float)

    def translated(self, outputs: Floats, source: Self) -> Floats:
        return outputs @ self.encode(self.truth(pd.Series(source.classes, dtype=object)))

    def effect(self, outputs: Floats, without: Floats) -> float:
        return float((outputs - without)[(outputs * self.favour).argmax()])

    def goodness(self, values: Floats, outputs: Floats) -> Fit:
        if self.positive is not None and (fewer := values.sum(axis=0).min()) and values.any(axis=1).all():
            auc = auc_of(values[:, self.positive] > 0, outputs[:, self.positive])
            return Fit(metric="AUC", score=auc, skill=2 * auc - 1, margin=4 * np.sqrt(auc * (1 - auc) / fewer))
        right, guess = values[np.arange(len(values)), outputs.argmax(axis=1)], values.mean(axis=0).max()
        lead = (right - guess) / max(1 - guess, 1 / len(right))
        return Fit(metric="accuracy", score=right.mean(), skill=lead.mean(), margin=margin(lead))

    def diagnose(self, truth: Rows, outputs: Floats, written: pd.DataFrame, errors: Errors) -> Diagnostics:
        chosen = self.truth(written[""])
        confidence = outputs[np.arange(len(truth)), chosen].astype(np.float64)
        return Diagnostics(
            by_prediction=binned(confidence, 1 - errors.error, errors.covered, 10),
            confusion=self._confusion(truth, chosen),
        )

    def positive_class(self, truth: Rows) -> str | None:
        return None if self.positive is None else self._public_names(truth)[self.positive]

    def notes(self) -> list[str]:
        return ["Rare classes are favoured, so a chosen class is not always the most probable one."] * bool(
            np.ptp(self.favour)
        )

    def _choose(self, probabilities: Floats) -> tuple[Rows, Mask]:
        chosen = (probabilities * self.favour).argmax(axis=1)
        unsure = probabilities[np.arange(len(chosen)), chosen] < _UNSURE
        sets = probabilities >= np.where(unsure, self.least_if_unsure, self.least)[:, None] - 1e-7
        sets[np.arange(len(chosen)), chosen] = True
        return chosen, sets

    def _name(self, code: int) -> str:
        value = self.classes[code]
        return str(value).lower() if isinstance(value, bool) else str(value)

    def _public_names(self, truth: Rows) -> dict[int, str]:
        """By code, what a run's record may call the classes that it does not pool. Two classes are told apart."""
        sizes = np.bincount(truth[truth >= 0], minlength=len(self.classes))
        names = {code: self._name(code) for code, size in enumerate(sizes) if size >= SMALLEST_BIN}
        if self.positive is None:
            return names
        if "true" in self.keys:
            return {code: self._name(code) for code in range(2)}
        return {self.positive: "the rarer class", 1 - self.positive: "the commoner class"} | names

    def _confusion(self, truth: Rows, chosen: Rows) -> Confusion:
        sizes = pd.Series(truth).value_counts()
        shown = [code for code, size in sizes.items() if size >= SMALLEST_BIN and code >= 0][:_CLASSES_SHOWN]
        while shown and 0 < len(truth) - sizes[shown].sum() < SMALLEST_BIN:
            shown.pop()
        pooled = len(sizes) - len(shown)
        place = np.full(len(self.classes) + 1, len(shown))
        place[shown] = range(len(shown))
        counts = np.zeros((len(shown) + 1,) * 2, int)
        np.add.at(counts, (place[truth], place[chosen]), 1)
        count = len(shown) + bool(pooled)
        return Confusion(
            classes=(*map(self._name, shown), *([POOLED] if pooled else [])),
            pooled=pooled,
            people=counts.sum(axis=1)[:count].tolist(),
            counts=tuple(
                tuple(None if 0 < n < SMALLEST_BIN else n for n in row) for row in counts[:count, :count].tolist()
            ),
        )


def folded_keys(values: pd.Series) -> pd.Series:
    codes, different = pd.factorize(values)
    return pd.Series(folded(as_text(pd.Series(different, dtype=object))).array.take(codes))


def plain_value(value: Any) -> Any:
    plain = value.item() if isinstance(value, np.generic) else value
    return plain.strip() if isinstance(plain, str) else plain


def _logs(probabilities: Floats) -> Floats:
    return np.log(np.maximum(probabilities, 0) + np.float32(_LEAST_PROBABILITY))


def _macro_f1(truth: Rows, chosen: Rows) -> float:
    """Over the classes that occur in `truth`."""
    size = max(truth.max(), chosen.max()) + 2  # A class that training did not see has the code -1.
    held, picked, right = (np.bincount(each + 1, minlength=size) for each in (truth, chosen, truth[truth == chosen]))
    return float((2 * right[held > 0] / (held + picked)[held > 0]).mean())


def auc_of(positive: Mask, scores: Floats | Doubles) -> float:
    """By ranks, since scoring would otherwise wait a second for scikit-learn's import."""
    ranks = pd.Series(scores).rank()[positive]
    return float((ranks.mean() - (positive.sum() + 1) / 2) / (~positive).sum())
