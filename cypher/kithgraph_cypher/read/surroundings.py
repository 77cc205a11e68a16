"""What context nodes and ties have to offer, and what of it is too much to read unasked."""

from collections.abc import Collection

from kithgraph_core.choose import Surroundings
from kithgraph_core.errors import ConfigError
from kithgraph_core.name_screens import property_reason
from kithgraph_core.selection import IDENTIFIER, Detail, Relation
from kithgraph_cypher.database import Database
from kithgraph_cypher.pages import node_count
from kithgraph_cypher.query import query
from kithgraph_cypher.read.schema import unique_properties

_SAMPLE = 20_000  # nodes or ties of a kind: a property that none of them has is too rare to learn from
_LONG_ON_NODES, _LONG_ON_TIES = 1000, 200  # letters, on average. Ties are far more
_ONWARD_TIES_A_PERSON, _FEW_TIES = 10, 100_000  # past both, context would cost more than the people do
_USUAL_NAMES = ("name", "id", "key", "code", "title")


def surroundings(db: Database, labels: tuple[str, ...], relations: Collection[Relation], target: str) -> Surroundings:
    lengths: dict[Detail, float] = {}
    for label in sorted({end for tie in relations for end in tie[::2]} - {*labels}):
        found = db.read(query("schema/node_details", label=label), share=_SAMPLE / max(1, node_count(db, label)))
        lengths |= {Detail("node", label, name): length for name, length in found}
    counts = {}
    for label, kind in sorted({tie[:2] for tie in relations}):
        counts[label, kind] = count = db.read(query("schema/leaving", label=label, type=kind))[0]["ties"]
        for name, length in db.read(query("schema/tie_details", label=label, type=kind), share=_SAMPLE / max(1, count)):
            detail = Detail("tie", kind, name)
            lengths[detail] = max(length, lengths.get(detail, 0))
    costly: dict[Detail | Relation, str] = {
        each: "too long to read unasked"
        for each, length in lengths.items()
        if length > (_LONG_ON_NODES if each.of == "node" else _LONG_ON_TIES)
    }
    most = max(_FEW_TIES, _ONWARD_TIES_A_PERSON * sum(node_count(db, label) for label in labels))
    costly |= {tie: "too many to read unasked" for tie in relations if tie.is_onward(labels) and counts[tie[:2]] > most}

    def naming(label: str) -> str:
        return _naming(db, label, target, [each.name for each in lengths if each[:2] == ("node", label)])

    return Surroundings(tuple(lengths), costly, naming)


def _naming(db: Database, label: str, kind: str, properties: list[str]) -> str:
    """The nodes' name if each has its own, or else their key."""
    keys = [*unique_properties(db, (label,)), *(name for name in properties if property_reason(name) == IDENTIFIER)]
    for name in dict.fromkeys([*_USUAL_NAMES[:2], *keys, *_USUAL_NAMES[2:], *sorted(properties)]):
        if name in properties and db.read(query("schema/names_nodes", label=label, type=kind, name=name))[0]["unique"]:
            return name
    raise ConfigError(
        f"A prediction of '{kind}' names a {label} node, but no property tells those nodes apart. "
        "Give each a `name` or an `id` of its own."
    )
