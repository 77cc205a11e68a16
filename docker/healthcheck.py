"""Exit with 0 when this container's credentials open both Neo4j and Prefect."""

import os

import httpx

from kithgraph_core.connection import find_connection
from kithgraph_cypher.database import Database

user, _, password = os.environ["PREFECT_API_AUTH_STRING"].partition(":")
httpx.get(f"{os.environ['PREFECT_API_URL']}/admin/version", auth=(user, password), trust_env=False).raise_for_status()
with Database(find_connection()) as db:
    db.read("RETURN 1")
