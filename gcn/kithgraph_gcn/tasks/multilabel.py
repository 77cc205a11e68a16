"""Multilabel classification: predicts the likely items of a list, such as skills, with their probabilities."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray
from scipy.special import expit, logit

from kithgraph_core.config import TargetConfig
from kithgraph_core.errors import DataError
from kithgraph_core.matching import among, is_list, spelled
from kithgraph_gcn.arrays import Doubles, Floats, Mask
from kithgraph_gcn.features.columns import are_vectors, as_text, folded
from kithgraph_gcn.features.kinds import Spelling
from kithgraph_gcn.records import Field, many
from kithgraph_gcn.tasks.base import Columns, Scored, Task
from kithgraph_gcn.tasks.classification import folded_keys, plain_value
from kithgraph_gcn.tasks.scalars import Known

if TYPE_CHECKING:
    from torch import Tensor

Held = NDArray[np.int16]
_LEAST_HOLDERS = 3  # known people, for an item to be predicted, so that a model's file names no one's unique item
_MOST_ITEMS, _CELLS = (50, 500), 5_000_000  # each is a column in every array of known values; people times items
_CUT_OFFS = np.linspace(0.02, 0.6, 59, dtype=np.float32)  # the best cut-off is half the best F1, so about 0.5 at most
_LEAST_PROBABILITY = 1e-4  # so that a tree's 0 has a logarithm


@dataclass(frozen=True, kw_only=True)
class Multilabel(Task):
    """A list target. The truth has a 1 for each item held, and a last column that counts those too rare to predict."""

    name = "multilabel"
    categorical = True
    positional = True
    stored: ClassVar[Mapping[str, Field]] = {
        **{name: (name, many()) for name in ("items", "keys", "shares")},
        **{name: name for name in ("cut_off", "rare")},
    }

    items: tuple[bool | int | str, ...]
    """The items as they are written back."""
    keys: tuple[str, ...]
    shares: tuple[float, ...]
    rare: float
    """The share of all the lists' entries that are not among `items`."""
    cut_off: float = 0.5
    """The probability from which an item is written. The likeliest always is."""

    @classmethod
    def read(cls, values: pd.Series, name: str, config: TargetConfig, fitted: Self | None = None) -> Known | None:
        """Reads each person's list. A lone value is a list of one, and an empty list is a gap."""
        present = values.dropna()
        if not fitted and config.task != cls.name:
            lists = present[[is_list(cell) for cell in present.to_numpy()]]
            if not len(lists) or are_vectors(lists):
                return None
        if config.absent is not None:
            present = values.astype(object).where(values.notna(), config.absent)
        items = present.astype(object).explode().dropna()
        codes = config.missing.get(name, ()) if isinstance(config.missing, dict) else config.missing
        items = items[~among(items, ["", *map(spelled, codes)])]
        starts = np.flatnonzero(~items.index.duplicated())
        lists = pd.Series(as_lists(items.tolist(), np.diff(starts, append=len(items))), items.index[starts])
        return Known(lists, Spelling(), 0)

    @classmethod
    def suits(cls, known: pd.Series, name: str) -> str:
        return "the values are lists"

    @classmethod
    def fit(cls, known: Known, stored: pd.Series, name: str, config: TargetConfig) -> Self:
        """Chooses the commonest items to predict. Each is written back in its commonest stored spelling."""
        flat = known.values.explode()
        held = pd.DataFrame({"row": flat.index, "key": folded_keys(flat), "item": flat.to_numpy()})
        holders = held.drop_duplicates(["row", "key"])["key"].value_counts(sort=False)
        people = int(known.values.index.max()) + 1  # at least, since the values are indexed by row
        common = holders[holders >= _LEAST_HOLDERS].sort_values(ascending=False, kind="stable")
        common = common.iloc[: np.clip(_CELLS // people, *_MOST_ITEMS)]
        if len(common) < 2 or (common == len(known.values)).all():
            raise DataError(
                f"A list needs two items that {_LEAST_HOLDERS} people have each, and that not all have, but '{name}' "
                "has none such. Label more people, or group the items."
            )
        commonest = held.groupby(["key", "item"], sort=False).size().groupby("key").idxmax()
        items = [plain_value(item) for _, item in commonest[common.index]]
        if len({type(item) for item in items}) > 1:  # Neo4j stores a list of one type only.
            items = as_text(pd.Series(items, dtype=object)).tolist()
        shares, rare = common / (len(known.values) + 1), 1 - float(common.sum() / holders.sum())
        return cls(
            spelling=known.spelling, items=tuple(items), keys=tuple(common.index), shares=tuple(shares), rare=rare
        )

    @property
    def prior(self) -> Floats:
        return np.array(self.shares, np.float32)

    @property
    def suffixes(self) -> tuple[str, ...]:
        return "", "_probabilities", "_new"

    def truth(self, known: pd.Series) -> Held:
        keys = folded(as_text(known.reset_index(drop=True).explode().dropna()))
        held = keys.reset_index().drop_duplicates()
        truth = np.zeros((len(known), len(self.keys) + 1), np.int16)
        np.add.at(truth, (held.iloc[:, 0].to_numpy(np.intp), pd.Index(self.keys).get_indexer(held.iloc[:, 1])), 1)
        return truth

    def encode(self, truth: Held) -> Floats:
        return truth[:, :-1].astype(np.float32)

    def outcome(self, truth: Held) -> Doubles:
        return np.asarray(pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(truth), index=False))[0], np.float64)

    def items_held(self, truth: Held) -> pd.DataFrame:
        return pd.DataFrame(truth[:, :-1] > 0, columns=self.keys)

    def value_names(self) -> tuple[Any, ...]:
        return self.items

    def loss(self, logits: Tensor, values: Tensor) -> Tensor:
        from torch.nn.functional import binary_cross_entropy_with_logits

        return binary_cross_entropy_with_logits(logits, values, reduction="sum") / len(values)

    def initial_bias(self) -> Floats:
        return np.asarray(logit(self.prior))

    def activate(self, logits: Floats) -> Floats:
        return np.asarray(expit(logits))

    def fit_temperature(self, outputs: Floats, values: Floats) -> float:
        centre = self.initial_bias()
        evidence = _logits(outputs) - centre

        def loss(exponent: float) -> float:
            logits = centre + np.float32(np.exp(exponent)) * evidence
            softplus = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
            return exponent**2 + float((softplus - values * logits).sum(dtype=np.float64))

        return float(
            np.exp(scipy.optimize.minimize_scalar(loss, bounds=(-3, 3), method="bounded", options={"xatol": 1e-2}).x)
        )

    def tempered(self, outputs: Floats, inverse_temperature: float) -> Floats:
        """Scales each logit's distance from the logit of the item's prior share."""
        centre = logit(self.prior)
        return self.activate(centre + np.float32(inverse_temperature) * (_logits(outputs) - centre))

    def calibrated(self, scored: Scored, truth: Held, *, plain: bool) -> Self:
        return replace(self, cut_off=best_cut_off(truth, scored.outputs, scored.weights))

    def columns(self, scored: Scored) -> Columns:
        probabilities, chosen = scored.outputs, chosen_items(scored.outputs, self.cut_off)
        row, item = np.nonzero(chosen)
        order, counts = np.lexsort((-probabilities[row, item], row)), chosen.sum(axis=1)
        return {
            "": as_lists(np.array(self.items, object)[item[order]].tolist(), counts),
            "_probabilities": as_lists(probabilities[row, item][order].astype(np.float64).round(6).tolist(), counts),
        }

    def against_known(self, written: pd.DataFrame, truth: Held, known: Mask) -> pd.DataFrame:
        place = {item: at for at, item in enumerate(self.items)}
        new = (
            [item for item in items if not held[place[item]]] if has_list else None
            for items, held, has_list in zip(written[""], truth, known, strict=True)
        )
        return written.assign(_new=np.fromiter(new, object, len(written)))

    def translated(self, outputs: Floats, source: Self) -> Floats:
        places = pd.Index(source.keys).get_indexer(self.keys)
        return np.where(places >= 0, outputs[:, places], np.float32(0))

    def notes(self) -> list[str]:
        note = (
            f"Only the {len(self.items)} commonest items are predicted. The rest make up {self.rare:.0%} of the lists."
        )
        return [note] if round(self.rare, 2) else []


def as_lists(flat: list[Any], counts: NDArray[np.integer]) -> NDArray[np.object_]:
    """Cuts `flat` into consecutive lists, whose lengths are `counts`."""
    ends = np.cumsum(counts).tolist()
    return np.fromiter((flat[start:end] for start, end in zip([0, *ends], ends, strict=False)), object, len(ends))


def chosen_items(outputs: Floats, cut_off: float) -> Mask:
    chosen = outputs >= cut_off
    chosen[np.arange(len(outputs)), outputs.argmax(axis=1)] = True
    return chosen


def best_cut_off(truth: Held, outputs: Floats, weights: Doubles) -> float:
    """Finds the cut-off with the best weighted micro-F1. An item's band is the number of cut-offs that it reaches."""
    bands = np.where(chosen_items(outputs, np.inf), len(_CUT_OFFS), np.searchsorted(_CUT_OFFS, outputs, side="right"))
    written, right = (
        np.bincount(bands.ravel(), (weights[:, None] * counted).ravel())[::-1].cumsum()[::-1][1:]
        for counted in (np.ones_like(outputs), truth[:, :-1])
    )
    f1 = right / (written + weights @ truth.sum(axis=1))
    return float(_CUT_OFFS[len(f1) - 1 - f1[::-1].argmax()])


def _logits(probabilities: Floats) -> Floats:
    return np.asarray(logit(probabilities.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)), np.float32)
