"""Cross-fitting splits: who is trained on, who calibrates, who is only scored, and what each fold's member may see."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.errors import DataError
from kithgraph_core.graph import GraphData
from kithgraph_core.matching import among, concerned
from kithgraph_core.selection import Selection
from kithgraph_core.vocabulary import SPLIT_ROLES
from kithgraph_gcn.arrays import Mask, Rows
from kithgraph_gcn.features.columns import folded

GROUPS = 15  # so that both three folds and five are made of whole groups
_STOP_SHARE, _MAX_STOP = 0.15, 2000  # of a member's people, for early stopping: more would not steady the error
_GOLDEN = 0.618  # the golden ratio's fraction, whose multiples spread evenly between 0 and 1
_EVERYONE = slice(None)


@dataclass(frozen=True)
class Split:
    """Each person's group, fold and role. `train`, `validation` and `test` hold only people with a known value."""

    folds: int
    """The number of folds. With 1, a single member sees every value in `train`."""
    group: Rows
    """Each person's group number, below `GROUPS`. No one's inputs hold a value from their own group."""
    order: NDArray[np.uint64]
    """A hash for each person, which sets the order in which samples are drawn."""
    train: Mask
    validation: Mask
    test: Mask
    held: Mask
    """The people who are scored by their fold's member alone: everyone in `train`, and their duplicate records."""

    @cached_property
    def fold(self) -> Rows:
        return self.group % self.folds

    @cached_property
    def part(self) -> Rows:
        """Each person's fold, or if there is only one fold, the fold that they would have among five."""
        return self.group % (self.folds if self.folds > 1 else 5)

    @cached_property
    def calibration_rows(self) -> Rows:
        """The people on whom the blend is chosen and calibrated."""
        return np.flatnonzero(self.validation if self.validation.any() else self.train)

    @property
    def held_out_rows(self) -> Rows:
        """The people on whom the model is scored."""
        return np.flatnonzero(self.test) if self.test.any() else self.calibration_rows

    def visible_to(self, fold: int | None, rows: Rows | slice = _EVERYONE) -> Mask:
        """Marks the people whose values a fold's member has as loss and inputs. None stands for any member."""
        return self.train[rows] if fold is None or self.folds == 1 else self.train[rows] & (self.fold[rows] != fold)

    def train_and_stop(self, fold: int, strata: Rows) -> tuple[Rows, Rows]:
        """Gives the rows in a member's loss, and the rows for its early stopping. Both leave out the member's fold.

        The stopping rows are stratified by `strata`, since otherwise they might hold no one of a rare class.
        """
        rows = np.flatnonzero(self.visible_to(fold))
        if self.validation.any():
            return rows, self.sample(np.flatnonzero(self.validation), _MAX_STOP)
        rows = rows[np.argsort(self.order[rows], kind="stable")]
        alike = pd.Series(rows).groupby(strata[rows])
        offset = (strata[rows] * _GOLDEN + 0.5) % 1  # so that one-person classes do not all stop the same member
        place_in_ring = ((alike.cumcount() + offset) / alike.transform("size") + fold / self.folds) % 1
        ring = rows[np.argsort(place_in_ring, kind="stable")]
        cut = min(max(1, round(_STOP_SHARE * len(rows))), _MAX_STOP)
        return np.sort(ring[cut:]), np.sort(ring[:cut])

    def regrouped(self, other: "Split") -> "Split":
        """Keeps these folds, but divides each into groups by `other`, so that teammates read each other's values."""
        return replace(self, group=other.group - other.fold + self.fold)

    def sample(self, rows: Rows, most: int) -> Rows:
        """Gives at most `most` of `rows`, and always the same ones."""
        return rows if len(rows) <= most else np.sort(rows[np.argpartition(self.order[rows], most)[:most]])


def random_folds(hashes: NDArray[np.uint64], roles: dict[str, Mask], folds: int) -> Split:
    """Groups people by their hash of seed and key, so that no one changes fold when others come or go."""
    return Split(folds, (hashes % np.uint64(GROUPS)).astype(np.intp), hashes, **roles, held=roles["train"])


def folds_of_all(keys: pd.Index, among: Mask, seed: int, folds: int) -> Split:
    """Makes random folds with no validation or test part: everyone in `among` is in `train`."""
    none = np.zeros(len(keys), bool)
    return random_folds(key_hashes(keys, seed), {"train": among, "validation": none, "test": none}, folds)


def team_folds(split: Split, teams: Rows) -> Split:
    """Makes folds that keep each team in one group. The largest teams are assigned first, so that folds are even."""
    known = np.bincount(teams, split.train)
    group = np.empty(len(known), np.intp)
    group[np.argsort(-known, kind="stable")] = np.arange(len(known)) % GROUPS
    return replace(split, group=group[teams])


def key_hashes(keys: pd.Index, seed: int) -> NDArray[np.uint64]:
    """Hashes keys with a seed. 7, 7.0 and '7' hash alike, so a key's type does not change anyone's fold."""
    if keys.dtype.kind in "iu":
        texts = np.array(list(map(str, keys.tolist())), object)
    else:
        texts = np.array([str(int(k) if isinstance(k, float) and k.is_integer() else k) for k in keys.tolist()], object)
    return np.asarray(pd.util.hash_array(texts, hash_key=f"{seed:016d}", categorize=False))


def label_and_key_hashes(graph: GraphData) -> NDArray[np.uint64]:
    """Hashes each person's label and key, so that they can be found again in another day's graph."""
    return np.concatenate([key_hashes(graph.nodes[label].index, seed) for seed, label in enumerate(graph.labels)])


def roles_of(people: pd.DataFrame, selection: Selection) -> dict[str, Mask]:
    """Marks whose value is read as `train`, `validation` and `test`. With no split, everyone's role is `train`."""
    roles, split, target = pd.Series("train", range(len(people))), selection.split, selection.target
    if split:
        roles = folded(people[split].reset_index(drop=True).dropna()).map(SPLIT_ROLES)
        if odd := int(roles.isna().sum()):
            raise DataError(
                f"The split '{split}' holds train, validation or test, but {odd:,} people have another value."
            )
    read = concerned(people, selection) & ~among(people[target], selection.codes(target))
    return {
        role: read & (np.bincount(roles.index[roles == role], minlength=len(people)) > 0)
        for role in {*SPLIT_ROLES.values()}
    }
