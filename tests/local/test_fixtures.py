import gc
import os

import httpx

from kithgraph.local.settings import settings
from kithgraph_core.connection import find_connection
from tests import servers


def test_the_suite_runs_on_the_version_in_its_header(db, neo4j_server):
    components = db.read("CALL dbms.components() YIELD name, versions, edition RETURN name, versions[0], edition")
    assert ("Neo4j Kernel", settings().neo4j_version, "community") in map(tuple, components)
    assert find_connection() == neo4j_server


def test_flows_run_on_the_suites_prefect_and_print_nothing(prefect_server, capfd):
    from prefect import flow, get_run_logger

    @flow
    def greet():
        get_run_logger().warning("hello")

    run = greet(return_state=True).state_details.flow_run_id
    auth = tuple(os.environ["PREFECT_API_AUTH_STRING"].split(":"))
    stored = httpx.get(f"{prefect_server.url}/api/flow_runs/{run}", auth=auth).json()
    assert stored["state_type"] == "COMPLETED"
    assert capfd.readouterr() == ("", "")


def test_a_missing_docker_engine_is_noticed_without_a_warning(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")
    assert servers.docker_answers() is False
    gc.collect()
