"""Keeping what a run wrote until it can be scored: a forecast until its window closes, estimates until the next run."""

from contextlib import suppress
from dataclasses import replace
from datetime import date

from kithgraph_core.errors import KithError
from kithgraph_core.forecast import Outlook, Question
from kithgraph_core.predictions import Predictions
from kithgraph_flows.context import Run

_CLOSED_KEPT = 12  # in each record. Earlier ones stand in earlier records


def earlier_estimates(run: Run) -> bytes:
    """The current run's; or, if it could not keep any, the latest that were kept."""
    if not run.current or run.job.selection.forecast:
        return b""
    kept = run.store.estimates()
    return run.store.load_estimates(run.current.id if run.current.id in kept or not kept else kept[-1])


def keep_estimates(run: Run, predictions: Predictions) -> None:
    """Before the run is complete, so that `totals` never finds it without them. The store cannot fail the run."""
    with suppress(KithError):
        if predictions.estimates:
            run.store.save_estimates(run.record.id, predictions.estimates)


def drop_earlier_estimates(run: Run) -> None:
    with suppress(KithError):
        kept = run.store.estimates()
        for run_id in {*kept} - {run.record.id} if run.record.id in kept else ():
            run.store.remove_estimates(run_id)


def outlook(run: Run, predictions: Predictions) -> Outlook:
    """The new forecast's, with the earlier ones of the same question that have closed."""
    forecast, close, current = predictions.forecast, predictions.close, run.current
    assert forecast
    assert close
    same = current and current.outlook and _is_same(current.selection.forecast, forecast.question)
    closed = {each.run: each for each in current.outlook.closed} if same and current and current.outlook else {}
    for kept in run.store.forecasts():
        earlier = run.store.load_forecast(kept) if kept.until <= forecast.outlook.as_of else None
        if earlier and _is_same(earlier.question, forecast.question) and (found := close(earlier)):
            closed.setdefault(found.run, found)
    newest = sorted(closed.values(), key=lambda each: each.until, reverse=True)
    return forecast.outlook.model_copy(update={"closed": tuple(newest[:_CLOSED_KEPT])})


def keep(run: Run, predictions: Predictions) -> None:
    """In place of any for the same window, and of those that are over. The run is complete, whatever the store does."""
    forecast, written = predictions.forecast, run.record.outlook
    if not (forecast and written):
        return
    with suppress(KithError):
        scored, earlier = max((each.until for each in written.closed), default=date.min), run.store.forecasts()
        run.store.save_forecast(replace(forecast, run=run.record.id))
        for kept in earlier:
            # One that was never scored, being of another question, goes when a window has passed since.
            over = kept.until <= scored or forecast.question.until(kept.until) <= written.as_of
            if over or (kept.as_of, kept.until) == (written.as_of, written.until):
                run.store.remove_forecast(kept)


def _is_same(one: Question | None, other: Question) -> bool:
    return one is not None and one.asks_the_same(other)
