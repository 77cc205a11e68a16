"""The rounding rule: no figure is so exact that the difference between two runs tells of one person."""

import math
import random
import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel

from kithgraph_core.diagnostics import (
    MEASURES,
    SMALLEST_BIN,
    Audit,
    AuditGroup,
    Bin,
    Confusion,
    Diagnostics,
    Estimate,
    Group,
)
from kithgraph_core.evaluation import Evaluation, Score, TrackRecord
from kithgraph_core.forecast import Backtest, Expected, Outlook, TestedGroup, Window

M = TypeVar("M", bound=BaseModel)
W = TypeVar("W", bound=Window)
Row = TypeVar("Row", Bin, Group)
Counted = TypeVar("Counted", Bin, Group, AuditGroup)

_TOTAL_STEP = 3  # A group's total is rounded to at least this many standard deviations, which hides any one person.
_MIN_STEP = 0.02  # the finest step, in standard deviations: a mean keeps about two digits, however large the group
_SHARE_SPREAD, _COVERAGE_SPREAD = 0.5, 1 / 3  # the standard deviations of a yes or no: at most, and near 90%
_NEAR_THE_END = 0.02  # A share this near 0 or 1 may keep a third decimal, so that 99.6% is not shown as 100%.
_COUNT_STEP = 5  # Counts of people are randomly rounded to a multiple of this, as in Canada's census.
_COUNT_METRICS = ("accuracy", "macro_f1")  # These reveal counts of people. Other scores may keep two decimals.
_TWO_DECIMAL_PEOPLE = 150  # With this many people or more, any share keeps two decimals.


def rounded_outlook(exact: Outlook, *, of_amounts: bool) -> Outlook:
    closed = tuple(
        changed(
            _window(it),
            promised_auc=it.promised_auc and round(it.promised_auc, 2),
            promised_error=_size(it.promised_error, it.expected.people),
        )
        for it in exact.closed
    )
    groups = {name: _expected(each, of_amounts) for name, each in exact.groups.items()}
    return changed(exact, total=_expected(exact.total, of_amounts), groups=groups, closed=closed, rounded=True)


def rounded_track_record(exact: TrackRecord) -> TrackRecord:
    """Rounds the record, which grows by a few people from run to run. Of too few people, it keeps only the number."""
    if exact.rounded:
        return exact
    if exact.people < SMALLEST_BIN:
        return TrackRecord(people=exact.people, metrics={}, coverage=None, promised={}, rounded=True)
    metrics, promised = (
        {name: _mean(it, it if name == "mae" else _SHARE_SPREAD, exact.people) for name, it in each.items()}
        for each in (exact.metrics, exact.promised)
    )
    coverage = exact.coverage and _mean(exact.coverage, _SHARE_SPREAD, exact.people)
    return changed(exact, metrics=metrics, promised=promised, coverage=coverage, rounded=True)


def rounded_evaluation(exact: Evaluation) -> Evaluation:
    # The exact figures are secret, and change with any one value. So they seed the rounding of counts.
    rng, people = random.Random(exact.model_dump_json()), exact.held_out
    confusion, gaps, health, backtest = exact.diagnostics.confusion, exact.for_gaps, exact.health, exact.backtest
    sizes = dict(zip(confusion.classes, confusion.people, strict=True)) if confusion else {}
    scores = {
        who: Score(
            metrics=_metrics(score.metrics, people),
            recall={name: _share(it, sizes.get(name, SMALLEST_BIN)) for name, it in score.recall.items()},
        )
        for who, score in exact.scores.items()
    }
    pairs = ((abs(it[who].metrics[exact.headline]) for it in (exact.scores, scores)) for who in scores)
    shown = {f"{before:.2f}": f"{after:.2f}" for before, after in pairs}
    verdict, finding = (
        sentence and re.sub(r"\d+\.\d\d", lambda figure: shown.get(figure[0], figure[0]), sentence)
        for sentence in (exact.verdict, exact.finding)
    )
    gaps = gaps and changed(
        gaps,
        metrics=_metrics(gaps.metrics, people),
        coverage=_coverage(gaps.coverage, people),
        rare_classes=_share(gaps.rare_classes, people),
        **{name: _size(getattr(gaps, name), people) for name in ("log_error", "width")},
    )
    if health:
        fit = health.fit and changed(
            health.fit,
            typical=_size(health.fit.typical, people),
            **{name: _share(getattr(health.fit, name), people) for name in ("score", "skill", "margin")},
        )
        health = changed(
            health, fit=fit, inputs=tuple(changed(it, gain=_gain(it.gain, people)) for it in health.inputs)
        )
    return changed(
        exact,
        scores=scores,
        verdict=verdict,
        finding=finding,
        coverage=_coverage(exact.coverage, people),
        for_gaps=gaps,
        backtest=backtest and _backtest(backtest, of_amounts=exact.task == "regression"),
        blend={name: _share(weight, _TWO_DECIMAL_PEOPLE) for name, weight in exact.blend.items()},
        diagnostics=_diagnostics(exact.diagnostics, people, rng),
        audits=tuple(_audit(each, rng) for each in exact.audits),
        slips=(),
        health=health,
        rounded=True,
    )


def _metrics(metrics: Mapping[str, float], people: int) -> dict[str, float]:
    return {
        name: _mean(value, value, people)
        if name in ("mae", "brier")
        else _share(value, people if name in _COUNT_METRICS else max(people, _TWO_DECIMAL_PEOPLE))
        for name, value in metrics.items()
    }


def _diagnostics(found: Diagnostics, people: int, rng: random.Random) -> Diagnostics:
    spread = float(np.std([each.y for each in found.by_prediction] or [0]))
    by_prediction = [_predicted(it, abs(it.x) / 2 if found.compressed else spread) for it in found.by_prediction]
    by_degree = [_figures(it, x=it.x, y=it.y) for it in found.by_degree]
    tables = {name: [_figures(it, error=it.error, bias=it.error) for it in its] for name, its in found.by_input.items()}
    curve = found.curve and changed(
        found.curve,
        **{name: tuple(_size(it, people) for it in getattr(found.curve, name)) for name in ("training", "stopping")},
    )
    return changed(
        found,
        by_prediction=_round_sizes(by_prediction, rng),
        by_degree=_round_sizes(by_degree, rng),
        by_input={name: _round_sizes(groups, rng) for name, groups in tables.items()},
        confusion=found.confusion and _confusion(found.confusion, rng),
        importance=tuple(changed(it, gain=_gain(it.gain, people)) for it in found.importance),
        curve=curve,
    )


def _figures(group: Row, **spreads: float) -> Row:
    """Rounds a group's coverage, and each mean named in `spreads` to a step that suits the spread given for it."""
    means = {name: _mean(getattr(group, name), spread, group.people) for name, spread in spreads.items()}
    return changed(group, coverage=_coverage(group.coverage, group.people), **means)


def _predicted(group: Bin, spread: float) -> Bin:
    """Rounds a calibration bin. Actual amounts are rounded as offsets from the prediction, to show no false bias."""
    if group.low is None or group.high is None:
        return changed(_figures(group), x=_share(group.x, group.people), y=_share(group.y, group.people))
    within = max((group.high - group.low) / 2, abs(group.y - group.x))
    x = _mean(group.x, max(spread, within), group.people)
    actual = {name: x + _mean(getattr(group, name) - group.x, within, group.people) for name in ("y", "low", "high")}
    return changed(_figures(group), x=x, **{name: float(f"{value:.12g}") for name, value in actual.items()})


def _confusion(confusion: Confusion, rng: random.Random) -> Confusion:
    counts = tuple(tuple(it and _randomly_rounded(it, rng.random()) for it in row) for row in confusion.counts)
    return changed(confusion, people=_counts(confusion.people, rng), counts=counts)


def _audit(audit: Audit, rng: random.Random) -> Audit:
    def rounded(estimate: Estimate | None, people: int) -> Estimate | None:
        if not estimate:
            return None
        spread = (estimate.high - estimate.low) / 4 * math.sqrt(people)  # The interval is four standard errors wide.
        return changed(
            estimate, **{it: _mean(getattr(estimate, it), spread, people) for it in ("value", "low", "high")}
        )

    def with_raw_gaps(group: AuditGroup) -> AuditGroup:
        def share(gap: float | None) -> float | None:
            # An evaluation that was read back from a model's file lacks the two, which are as secret as the values.
            spread, people = group.spread or _SHARE_SPREAD, group.compared or group.people
            return gap and _mean(gap, spread, people, finest=_MIN_STEP / 2)

        explained = {name: share(part) for name, part in group.explained.items()}
        gaps = {"raw_gap": share(group.raw_gap), "median_gap": share(group.median_gap), "explained": explained}
        return changed(group, compared=0, spread=0, **gaps)

    groups = [changed(it, **{name: rounded(getattr(it, name), it.people) for name in MEASURES}) for it in audit.groups]
    groups = list(map(with_raw_gaps, groups))
    return changed(audit, groups=_round_sizes(groups, rng), recovery=audit.recovery and round(audit.recovery, 2))


def _backtest(exact: Backtest, *, of_amounts: bool) -> Backtest:
    def rounded(group: TestedGroup) -> TestedGroup:
        if not of_amounts:
            return changed(group, expected=round(group.expected, 1))
        # A person is in every window, so a group has only as many people as it has forecasts in one.
        people, sums = group.forecasts // group.ranges, {"expected": group.expected, "happened": group.happened}
        return changed(group, **{name: _mean(it, it, people) for name, it in sums.items()})

    groups = {name: rounded(each) for name, each in exact.groups.items()}
    return changed(exact, windows=tuple(map(_window, exact.windows)), groups=groups)


def _window(window: W) -> W:
    if window.error is None:
        return changed(window, expected=_expected(window.expected, False), auc=window.auc and round(window.auc, 2))
    figures = {"happened": _sum(window.happened, window.expected), "error": _size(window.error, window.expected.people)}
    return changed(window, expected=_expected(window.expected, True), **figures)


def _expected(expected: Expected, of_amounts: bool) -> Expected:
    """Rounds a number of events to a tenth. That is enough, as it sums estimates that all move between runs."""
    if not of_amounts:
        return changed(expected, number=round(expected.number, 1))
    return changed(expected, **{name: _sum(getattr(expected, name), expected) for name in ("number", "low", "high")})


def _sum(value: float, like: Expected) -> float:
    """Rounds a sum of amounts as their mean would be. The range shows how much one person's may vary."""
    people = max(like.people, 1)
    spread = max(abs(like.number) / people, (like.high - like.low) / 4 / people)
    return _mean(value, spread * people, people, finest=_MIN_STEP / 2)


def _round_sizes(groups: Sequence[Counted], rng: random.Random) -> tuple[Counted, ...]:
    counts = _counts([each.people for each in groups], rng)
    return tuple(changed(group, people=count) for group, count in zip(groups, counts, strict=True))


def _counts(counts: Sequence[int], rng: random.Random) -> tuple[int, ...]:
    """Rounds counts up or down at random, so that two runs do not show which group gained a person.

    The largest count makes up the difference, so that the total is kept.
    """
    order, offset = np.argsort(counts, kind="stable"), rng.random()
    ends = np.cumsum(np.asarray(counts, int)[order]).tolist()
    rounded = np.diff([0, *(_randomly_rounded(end, offset) for end in ends[:-1]), *ends[-1:]])
    return tuple(np.maximum(rounded, SMALLEST_BIN)[np.argsort(order)].tolist())


def _randomly_rounded(count: int, offset: float) -> int:
    return math.floor(count / _COUNT_STEP + offset) * _COUNT_STEP


def _share(value: float, people: int) -> float:
    is_near_the_end = min(abs(value), abs(1 - value)) < _NEAR_THE_END
    return _mean(value, _SHARE_SPREAD, people, finest=_MIN_STEP / 10 if is_near_the_end else _MIN_STEP)


def _coverage(value: float | None, people: int) -> float | None:
    return value and _mean(value, _COVERAGE_SPREAD, people)


def _gain(value: float, people: int) -> float:
    return _mean(value, max(abs(value), _SHARE_SPREAD), people)


def _size(value: float | None, people: int) -> float | None:
    """Rounds the mean of a positive quantity, taking its standard deviation to be about as large as the mean."""
    return value and _mean(value, value, people)


def _mean(value: float, spread: float, people: int, finest: float = _MIN_STEP) -> float:
    """Rounds a mean of `people` values, with a standard deviation of about `spread`, to a step such as 100 or 500."""
    least = abs(spread) * max(_TOTAL_STEP / max(people, 1), finest)
    if not (least and math.isfinite(least + value)):
        return value
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * each for each in (1, 2, 5, 10) if power * each >= least * (1 - 1e-9))
    return float(f"{round(value / step) * step:.12g}")


def changed(model: M, **changes: Any) -> M:
    return model.model_copy(update=changes)
