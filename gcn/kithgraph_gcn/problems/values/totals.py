"""The table of totals for a target of values: who counts, in which unit, and what is said beside the figures."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from kithgraph_core.errors import DataError
from kithgraph_core.groups import crossed, group_names
from kithgraph_core.staff import Stays, currencies_among
from kithgraph_gcn.arrays import Doubles, Mask, Rows
from kithgraph_gcn.data.examples import Examples, Reading, people_of
from kithgraph_gcn.data.splits import label_and_key_hashes
from kithgraph_gcn.data.staff import leavers, units_of
from kithgraph_gcn.evaluation.estimates import Estimates
from kithgraph_gcn.evaluation.totals import Drift, drift, sums
from kithgraph_gcn.problems.base import Grouping, Scoring
from kithgraph_gcn.tasks.base import Task
from kithgraph_gcn.tasks.regression import Regression

_LEAST_PLACES = 2  # decimals of an expected total, so that the parts of a headcount still add up


class Entries(NamedTuple):
    """The known values, one entry for each amount, class or item of a list."""

    values: list[Any]
    """The classes or items that the model predicts, and then any that are too rare or too new for it."""
    people: Rows
    value: Rows
    amounts: Doubles

    @classmethod
    def of(cls, task: Task, known: pd.Series) -> Self:
        if not (names := task.value_names()):
            return cls([None], known.index.to_numpy(), np.zeros(len(known), np.intp), known.to_numpy(np.float64))
        items = known.explode().dropna()
        codes, different = pd.factorize(items.astype(object))
        matches = task.encode(task.truth(pd.Series(different, dtype=object)))
        others, other_names = pd.factorize(group_names(pd.Series(different, dtype=object)).mask(matches.any(axis=1)))
        value = np.where(others < 0, matches.argmax(axis=1), len(names) + others)[codes]
        held = pd.DataFrame({"person": items.index, "value": value}).drop_duplicates().to_numpy(np.intp)
        return cls([*names, *other_names], held[:, 0], held[:, 1], np.ones(len(held)))


@dataclass(frozen=True)
class Staff:
    """Today's staff, with what is known of them and what was estimated for the rest."""

    examples: Examples
    estimates: Estimates
    place: Rows
    """Each person's row in `estimates`, or -1."""
    staff: Mask
    entries: Entries
    units: pd.Series | None
    notes: tuple[str, ...]

    @classmethod
    def of(cls, reading: Reading, task: Task, scoring: Scoring, estimates: Estimates) -> Self:
        graph, selection = scoring.graph, scoring.selection.model_copy(update={"split": None})  # Any value is known.
        target, names = selection.target, {name for label in graph.labels for name in graph.nodes[label]}
        if not estimates.expected.shape[1]:
            raise DataError(f"The model of '{target}' has no expected values to add up. Train it with `kithgraph run`.")
        stays, currencies = Stays.among(names, selection.end), currencies_among(names, target)
        units = [] if task.categorical else [*dict.fromkeys((*scoring.evaluation.units, *currencies))]
        people = people_of(graph, tuple(dict.fromkeys((*selection.properties, *stays.names, *units))))
        examples = reading.examples(people, selection, task, folds=1)
        left = examples.concerned & leavers(people, stays)
        if not (staff := examples.concerned & ~left).any():
            remedy = ' To count leavers too, set end = "" under [graph].' * bool(left.any())
            raise DataError(f"Totals are of today's staff, and '{target}' is about none of them.{remedy}")
        place = pd.Index(estimates.people).get_indexer(label_and_key_hashes(graph))
        if lacking := int((staff & ~examples.labelled & (place < 0)).sum()):
            raise DataError(
                f"A total needs everyone's '{target}' or its estimate, but the graph has changed since the last run, "
                f"and {lacking:,} of the staff have neither. Run `kithgraph predict` first."
            )
        known = task.read(
            people[target].reset_index(drop=True)[staff & examples.labelled], target, reading.config, task
        )
        assert known
        unit = units_of(people, units, examples)
        notes = _notes(stays, left, [] if unit is None else units, reading)
        return cls(examples, estimates, place, staff, Entries.of(task, known.values), unit, tuple(notes))

    @property
    def gaps(self) -> Rows:
        return np.flatnonzero(self.staff & ~self.examples.labelled)

    def table(self, groupings: list[Grouping]) -> pd.DataFrame:
        """Gives the rows for everyone, and then for each crossing of `groupings`. `attrs["notes"]` explains them."""
        parts = [self._rows(None, None)]
        notes = [*self.notes, *self._apart_note(parts[0])]
        if groupings:
            unread = [each for each in groupings if not each.is_input]
            drifted = self._drift(crossed([each.groups for each in unread])) if unread else None
            parts.append(self._rows(crossed([each.groups for each in groupings]), drifted))
            notes += [
                f"The model does not read {' or '.join(each.name for each in unread)}, and errs differently from "
                "group to group. So each group's estimates are corrected by the errors of its own known people."
            ] * bool(drifted)
        table = pd.concat(parts, ignore_index=True)
        table.attrs["notes"] = notes
        return table

    def _drift(self, groups: pd.Series) -> Drift | None:
        examples, known = self.examples, np.flatnonzero(self.examples.labelled & (self.place >= 0))
        actual = examples.in_own_units(examples.task.summands(examples.truth[known]), known)
        usual = ~np.isnan(actual).any(axis=1)
        codes = pd.factorize(groups)[0][np.concatenate([self.gaps, known[usual]])]
        return drift(self.estimates, self.place[self.gaps], self.place[known[usual]], actual[usual], codes)

    def _rows(self, groups: pd.Series | None, drifted: Drift | None) -> pd.DataFrame:
        task, entries, gaps, width = self.examples.task, self.entries, self.place[self.gaps], len(self.entries.values)
        keys = pd.DataFrame({"group": groups}, range(len(self.staff)), dtype=object)
        keys = keys if self.units is None else keys.assign(unit=self.units)
        codes, table = np.full(len(keys), -1), keys[self.staff].drop_duplicates()
        codes[self.staff] = keys[self.staff].groupby([*keys], sort=False, dropna=False).ngroup()
        is_signed, expected = isinstance(task, Regression) and task.signed, self.estimates.expected[gaps].astype(float)
        if drifted:
            expected = np.clip(expected + drifted.shift, -np.inf if is_signed else 0, 1 if task.categorical else np.inf)
        expected /= expected.sum(axis=1, keepdims=True) if task.exclusive else 1
        found = sums(self.estimates, gaps, expected, codes[self.gaps], len(table), drifted)
        exact = np.bincount(codes[entries.people] * width + entries.value, entries.amounts, len(table) * width)
        added, low, high, apart = (
            np.pad(each, ((0, 0), (0, width - each.shape[1]))).ravel()
            for each in (found.expected, *found.bounds(counts=task.categorical, signed=is_signed), found.apart)
        )
        people = np.bincount(codes[self.staff])
        table = table.assign(people=people, known=people - found.gaps[:, 0].astype(int))
        table = table.loc[table.index.repeat(width)].reset_index(drop=True)
        if task.categorical:
            table.insert(1, "value", pd.Series(entries.values * len(people), dtype=object))
        table = table.assign(**_figures(task, np.asarray(exact, float), added, low, high))
        table["mean"] = table["total"] / table["people"]
        if self.estimates.apart[gaps].any():
            table["unmeasured"] = apart.round(_LEAST_PLACES)
        return table.sort_values([*keys], key=_natural, kind="stable")

    def _apart_note(self, everyone: pd.DataFrame) -> Iterator[str]:
        if people := int(self.estimates.apart[self.place[self.gaps]].sum()):
            shares = everyone["unmeasured"].abs() / everyone["total"].abs().replace(0, np.inf)
            share = people / self.staff.sum() if self.examples.task.categorical else shares.max()
            yield (
                f"{share:.1%} of the total rests on unfamiliar people ({people:,}), in whose category or level no "
                "value is known. How far off they can be is unmeasured, so the 90% is not promised where they count."
            )


def _figures(task: Task, exact: Doubles, added: Doubles, low: Doubles, high: Doubles) -> dict[str, Doubles]:
    """Rounds what the gaps add. A range of whole numbers is whole, but always holds the expected total."""
    places, is_whole = (task.places, task.whole) if isinstance(task, Regression) else (_LEAST_PLACES, True)
    if places is not None:
        added, low, high = (each.round(max(places, _LEAST_PLACES)) for each in (added, low, high))
    low, high = (each.round() if is_whole else each for each in (low, high))
    return {"total": exact + added, "low": exact + np.minimum(low, added), "high": exact + np.maximum(high, added)}


def _natural(names: pd.Series) -> pd.Series:
    """Gives the keys by which level 2 comes before level 10."""
    return names.fillna("").astype(str).str.casefold().str.replace(r"\d+", lambda it: it[0].zfill(20), regex=True)


def _notes(stays: Stays, left: Mask, units: list[str], reading: Reading) -> Iterator[str]:
    if left.any():
        yield f"Totals are of today's staff, so leavers are left out: {left.sum():,}, by {' or '.join(stays.exits)}."
    if units:
        yield f"The amounts are in several units, by {' and '.join(units)}, and each unit is added up on its own."
    if reading.repeats:
        yield f"Training found {len(reading.repeats.later):,} records that repeat another person's. Each counts here."
