"""What a label holds already, which an import has to agree with."""

from uuid import UUID

import pandas as pd

from kithgraph_cypher.database import Database
from kithgraph_cypher.pages import in_pages, node_ids
from kithgraph_cypher.query import query


def stored_types(db: Database, label: str) -> dict[str, set[str]]:
    """Each property's types as Cypher names them, such as `INTEGER` or `LIST<STRING>`."""
    rows = db.read(query("load/types", label=label))
    return {name: {kind.replace(" NOT NULL", "") for kind in kinds} for name, kinds in rows}


def stored_elements(db: Database, label: str, key: str) -> pd.Series:
    """Element ids by key. A key may be repeated."""
    ids, text = node_ids(db, label), query("load/keys", label=label)
    pages = in_pages(lambda page: db.read(text, page=ids[page].tolist(), key=key)[0]["nodes"], len(ids))
    rows = [(element, str(it) if isinstance(it, UUID) else it) for page in pages for element, it in page]
    rows = [row for row in rows if isinstance(row[1], str | int | float)]
    return pd.Series([row[0] for row in rows], pd.Index([row[1] for row in rows], object), object)
