"""The part of a `Selection` that only a forecast has: its question, and the dates to read."""

from collections.abc import Collection, Sequence

from kithgraph_core.config import GraphConfig, TargetConfig
from kithgraph_core.date_names import names_a_beginning, names_an_arrival, names_an_end
from kithgraph_core.errors import ConfigError, require
from kithgraph_core.forecast import Question, days_of
from kithgraph_core.naming import is_output
from kithgraph_core.selection import Detail, Relation, Selection


def question_of(
    target: str,
    config: TargetConfig,
    labels: tuple[str, ...],
    properties: Collection[str],
    relations: Collection[Relation],
) -> Question | None:
    if not (config.event or config.silent):
        if given := next((name for name in ("within", "as_of", "by") if getattr(config, name)), None):
            raise ConfigError(f"`{given}` is for a forecast. Add --event DATE_PROPERTY or --silent TYPE, or drop it.")
        return None
    if config.event and config.silent:
        raise ConfigError("A forecast has an `event` or is of who falls `silent`, not both. Make them two targets.")
    if not config.within:
        raise ConfigError(f"The forecast '{target}' needs a window. Add one, such as --within 180d.")
    if given := next((name for name in ("split", "task", "absent") if getattr(config, name) is not None), None):
        raise ConfigError(f"A forecast is learnt and scored by date, so it takes no `{given}`.")
    if config.silent in config.exclude:
        raise ConfigError(f"'{config.silent}' is what the forecast is about, so it cannot be excluded.")
    nobody = f"No {' or '.join(labels)}"
    require(filter(None, (config.event, config.by)), properties, f"{nobody} has a property")
    started = {tie.type for tie in relations if tie.source in labels}
    require(filter(None, [config.silent]), started, f"{nobody} starts a relationship of type")
    return Question(event=config.event, silent=config.silent, days=days_of(config.within), by=config.by)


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
