"""Finds the dated records that hold people's values, in a graph where the people themselves do not."""

from collections.abc import Collection

from kithgraph_core.config import GraphConfig
from kithgraph_core.date_names import names_a_beginning
from kithgraph_core.errors import ConfigError
from kithgraph_core.selection import Detail, Records, Relation


def records_of(
    wanted: str,
    labels: tuple[str, ...],
    properties: Collection[str],
    relations: Collection[Relation],
    details: Collection[Detail],
    graph: GraphConfig,
) -> Records | None:
    """Gives the kind of tie, or of node next to people, that has the property `wanted` and a date on which it began."""
    found = []
    for tie in (each for each in relations if each.context(labels) and not each.is_between_context(labels)):
        its = [each for each in sorted(details) if each.is_on(tie)]
        named = [each for each in its if {each.name, str(each)} & {graph.start, *graph.time}]
        starts = named or [each for each in its if names_a_beginning(each.name)]
        for holder in (each for each in its if each.name == wanted and starts):
            own = [each for each in starts if each.of == holder.of] or starts
            if own[1:]:
                listed = " and ".join(f"'{each.name}'" for each in own)
                raise ConfigError(
                    f"It is not clear which date begins a {holder.owner}: {listed}. Name it as `time` under [graph]."
                )
            names = tuple(each.name for each in its if each.of == holder.of and each.name not in properties)
            found.append(Records(relation=tie, of=holder.of, names=names, start=own[0].name, start_of=own[0].of))
    if found[1:]:
        listed = " and ".join(str(each.relation) for each in found)
        raise ConfigError(f"'{wanted}' lies on several kinds of record: {listed}. Read it with a `people_query`.")
    return next(iter(found), None)


def is_lifted(detail: Detail, records: Records) -> bool:
    """Says whether `detail` is read as the person's own, and so must not reach the model through ties as well."""
    return detail.of == records.of and detail.is_on(records.relation) and detail.name in records.names
