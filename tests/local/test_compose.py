"""What can be known of the Compose stack without an engine."""

import re
from pathlib import Path

import yaml

from kithgraph.local import neo4j_conf
from kithgraph.local.settings import NEO4J_VERSION

TEXT = (Path(__file__).parents[2] / "docker" / "compose.yaml").read_text()
SERVICES = yaml.safe_load(TEXT)["services"]


def test_every_service_has_a_health_check_and_loopback_ports():
    assert all(service["healthcheck"]["test"] for service in SERVICES.values())
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert [port.partition(":")[0] for port in ports] == ["127.0.0.1"] * 3


def test_no_password_has_a_default():
    assert set(re.findall(r"\$\{\w+_PASSWORD(..)", TEXT)) == {":?"}


def test_its_neo4j_is_the_local_series_and_as_quiet():
    assert SERVICES["neo4j"]["image"] == f"neo4j:{NEO4J_VERSION.rpartition('.')[0]}-community"
    stack = {
        name.removeprefix("NEO4J_").replace("_", ".").replace("..", "_"): re.sub(r"\$\{\w+:-(\w+)\}", r"\1", value)
        for name, value in SERVICES["neo4j"]["environment"].items()
    }
    local = neo4j_conf.configuration(7687, 7474, page_cache=1, calendar_version=False)
    quiet = {name: value for name, value in local.items() if re.search("telemetry|usage|security_policy", name)}
    assert len(quiet) == 4
    assert quiet.items() <= stack.items()


def test_the_workflow_has_a_job_for_a_mac():
    workflow = yaml.safe_load((Path(__file__).parents[2] / ".github" / "workflows" / "ci.yml").read_text())
    (job,) = (job for job in workflow["jobs"].values() if job["runs-on"].startswith("macos"))
    assert {"make demo", "make test-all"} <= {step.get("run") for step in job["steps"]}
