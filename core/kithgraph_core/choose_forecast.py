"""The part of a `Selection` that only a forecast has: its question, and the dates to read."""

from collections.abc import Callable, Collection, Sequence

from kithgraph_core.config import GraphConfig, TargetConfig
from kithgraph_core.date_names import is_latest, names_a_beginning, names_an_arrival, names_an_end
from kithgraph_core.errors import ConfigError, require
from kithgraph_core.forecast import Question, days_of
from kithgraph_core.groups import CROSSED, ties_named
from kithgraph_core.naming import is_output
from kithgraph_core.selection import Detail, Relation, Selection
from kithgraph_core.staff import Stays


def question_of(
    target: str,
    config: TargetConfig,
    labels: tuple[str, ...],
    properties: Collection[str],
    relations: Collection[Relation],
    end: str | None,
) -> Question | None:
    """Gives the question that `config` asks, if it asks one. `end` is the config's name for the exit date."""
    if not config.is_forecast:
        if given := next((name for name in ("within", "as_of", "by", "when") if getattr(config, name)), None):
            raise ConfigError(
                f"`{given}` is for a forecast. Add --event DATE_PROPERTY, --silent TYPE or --forecast QUESTION, or "
                "drop it."
            )
        return None
    _check_settings(target, config)
    nobody, measure, event, by = f"No {' or '.join(labels)}", config.measure, config.event, config.by or ()
    when = config.when.partition("=")[::2] if config.when else None
    changing = measure.name if measure and not measure.type else None
    require(filter(None, (event, changing, when and when[0])), properties, f"{nobody} has a property")
    started = {tie.type for tie in relations if tie.source in labels}
    require(filter(None, [config.silent]), started, f"{nobody} starts a relationship of type")
    own = {tie.type for tie in relations if not tie.is_between_context(labels)}
    require([measure.type] if measure and measure.type else [], own, f"{nobody} has a relationship of type")
    by_ties = tuple(name for name in by if ties_named(name, properties, relations, labels))
    exits = Stays.among(properties, end).exits
    # Of two exit dates, such as a last working day and a termination, the one that is asked about counts.
    is_an_exit = event in (*exits, *Stays.among(properties, None).exits)
    return Question(
        event=event,
        when=when,
        silent=config.silent,
        measure=measure,
        days=days_of(config.within or ""),
        by=CROSSED.join(by) or None,
        crossed=by if by_ties or by[1:] else (),
        by_ties=by_ties,
        exit=None if is_an_exit else next(iter(exits), None),
        recurs=bool(event and is_latest(event) and not is_an_exit),
    )


def _check_settings(target: str, config: TargetConfig) -> None:
    if len(asked := [f"`{name}`" for name in ("event", "silent", "forecast") if getattr(config, name)]) > 1:
        raise ConfigError(f"A forecast has {asked[0]} or {asked[1]}, not both. Make them two targets.")
    if not config.within:
        raise ConfigError(f"The forecast '{target}' needs a window. Add one, such as --within 180d.")
    if config.when and not config.event:
        raise ConfigError("`when` says which events count, so it goes with --event. Add that, or drop it.")
    if given := next((name for name in ("split", "task", "absent") if getattr(config, name) is not None), None):
        raise ConfigError(f"A forecast is learnt and scored by date, so it takes no `{given}`.")
    if (kind := config.silent or (config.measure and config.measure.type)) in config.exclude:
        raise ConfigError(f"'{kind}' is what the forecast is about, so it cannot be excluded.")


def with_measured(selection: Selection, details: Collection[Detail], naming: Callable[[str], str]) -> Selection:
    """Adds the properties of ties and nodes that the question measures or groups by, though they be no inputs."""
    question = selection.forecast
    assert question
    measure, labels, found = question.measure, selection.labels, []
    if measure and measure.type and measure.name:
        its = [each.name for each in details if each[:2] == ("tie", measure.type)]
        require([measure.name], its, f"No {measure.type} tie has a property")
        found.append(Detail("tie", measure.type, measure.name))
    ties = (tie for tie in selection.relations if not tie.names(labels).isdisjoint(question.by_ties))
    found += [Detail("node", label, naming(label)) for tie in ties if (label := tie.context(labels))]
    return selection.model_copy(update={"measured": tuple(found)})


def with_dates(
    selection: Selection, graph: GraphConfig, properties: Collection[str], details: Sequence[Detail]
) -> Selection:
    """Adds the dates that a forecast needs to tell the past from the future. They are read even if not inputs."""
    assert selection.forecast
    require(filter(None, [graph.start]), properties, f"No {' or '.join(selection.labels)} has a property")
    require(graph.time, {name for each in details for name in (str(each), each.name)}, "No tie has a property")

    def may_date(each: Detail) -> bool:
        named = not {str(each), each.name}.isdisjoint((*graph.time, *graph.until))
        return named or names_a_beginning(each.name) or (each.of == "tie" and names_an_end(each.name))

    arrivals = [graph.start] if graph.start else sorted(filter(names_an_arrival, properties))
    return selection.model_copy(
        update={
            "people_dates": tuple(it for it in arrivals if it != selection.forecast.event and not is_output(it)),
            "dates": tuple(it for it in details if may_date(it) and any(map(it.is_on, selection.relations))),
            "dated_by": tuple(filter(None, (graph.start, *graph.time))),
            "ended_by": graph.until,
        }
    )
