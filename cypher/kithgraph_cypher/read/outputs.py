"""What has been written under the product's property names, and by whom."""

import re
from collections.abc import Collection

import numpy as np

from kithgraph_core.errors import DataError
from kithgraph_core.graph import GraphData
from kithgraph_core.matching import concerned
from kithgraph_core.naming import OUTPUT_SUFFIXES, output_name
from kithgraph_core.run import RUN_ID
from kithgraph_core.selection import Selection
from kithgraph_cypher.database import Database
from kithgraph_cypher.pages import IDS_AT_ONCE, Ids, in_pages, joined
from kithgraph_cypher.query import query
from kithgraph_cypher.read.schema import property_tokens


def claims(db: Database) -> dict[str, list[str]]:
    """For each target, the properties that we have written for it."""
    return {row["name"]: row["properties"] for row in db.read(query("lock/targets"))}


def own_names(db: Database, target: str) -> list[str]:
    """The properties that are ours on a node that bears our stamp: all, if our record of them has been deleted."""
    return claims(db).get(target) or [output_name(target, suffix) for suffix in OUTPUT_SUFFIXES]


def refuse_foreign(db: Database, target: str, labels: tuple[str, ...]) -> None:
    """Stop if the user keeps something of their own under a name that a run would write."""
    stamp = output_name(target, "_run")
    names = sorted(property_tokens(db) & {output_name(target, suffix) for suffix in OUTPUT_SUFFIXES})
    if not names:
        return
    ours = own_names(db, target)
    text = query("predictions/census", labels=labels, run=stamp)
    for run, present, _ in db.read(text, names=[name for name in names if name != stamp]):
        stamped = isinstance(run, str) and re.fullmatch(RUN_ID, run)
        if foreign := [name for name in present if name not in ours] if stamped else [*present, stamp]:
            raise DataError(
                f"Predictions are written to '{foreign[0]}', but some {' or '.join(labels)} nodes hold a value there "
                "that Kithgraph did not write. Rename or remove that property."
            )


def unpredicted(db: Database, graph: GraphData, selection: Selection, runs: Collection[str]) -> int:
    """How many of the people in `graph` whom `where` takes have no prediction from one of `runs`."""
    target, by_label = selection.target, graph.element_ids.items()
    ids = np.sort(joined([ids[concerned(graph.nodes[label], selection)] for label, ids in by_label]))
    text = query("predictions/stamped", run=output_name(target, "_run"), value=output_name(target))
    given = {"runs": [*runs], "optional": bool(selection.link)}  # Those who have their one tie get only the stamp.
    found = in_pages(lambda page: int(db.read(text, page=ids[page].tolist(), **given)[0]["people"]), len(ids))
    return len(ids) - sum(found)


def stamped_nodes(db: Database, target: str, spare: Collection[str] = ()) -> Ids:
    """The nodes, whatever their labels, that bear the stamp of one of our runs other than those in `spare`."""
    text = query("predictions/stale", run=output_name(target, "_run"))
    parts: list[Ids] = []
    while not parts or len(parts[-1]) == IDS_AT_ONCE // 4:
        after = int(parts[-1][-1]) if parts else -1
        (found,) = db.read(text, pattern=RUN_ID, spare=[*spare], after=after, limit=IDS_AT_ONCE // 4)
        parts.append(np.array(found["ids"], np.int64))
    return joined(parts)
