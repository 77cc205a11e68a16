"""Which of the labels in a run's record are the names or keys of people in the graph."""

import re

import pandas as pd

from kithgraph_core.disclosure import labels_of
from kithgraph_core.disclosure.personal import are_among
from kithgraph_core.person_names import naming_properties
from kithgraph_core.run import RunRecord
from kithgraph_cypher.database import Database
from kithgraph_cypher.query import query
from kithgraph_cypher.read.schema import property_tokens


def personal_properties(db: Database, record: RunRecord) -> tuple[str, ...]:
    """The properties whose values in `record` are people. Only those who share a word with a value are read."""
    if not (labels := labels_of(record)):
        return ()
    selection, text = record.selection, " ".join(value for values in labels.values() for value in values).lower()
    words = {word + end for word in (*text.split(), *re.findall(r"[\w.@'’-]+", text)) for end in ("", ",")}
    names = [selection.key, *naming_properties(property_tokens(db) - {selection.key})]
    (found,) = db.read(query("schema/called", labels=selection.labels), names=names, words=sorted(words))
    people = pd.DataFrame(found["texts"], columns=names, dtype=object).set_index(selection.key, drop=False)
    return tuple(sorted(name for name, values in labels.items() if are_among(values, people)))
