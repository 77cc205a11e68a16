"""Prefect flows, to end a loading flow with, or to deploy. They connect as the command line does."""

from typing import Any

from prefect import flow, get_run_logger

from kithgraph.client import Client, connect
from kithgraph_core.run import RunRecord
from kithgraph_flows.runtime.logs import log_errors_plainly


@flow(name="kithgraph.flows.train", flow_run_name="{target}", persist_result=False, log_prints=False)
def train(target: str, config: str | dict[str, Any] | None = None, accept: bool = False, **settings: Any) -> RunRecord:
    """Train a model for `target`, and write its predictions.

    No one is watching, so data that looks damaged fails the flow and writes nothing, unless you `accept` it.
    """
    with _connected(config) as client:
        return client.run(target, accept=accept, **settings)


@flow(name="kithgraph.flows.predict", flow_run_name="{target}", persist_result=False, log_prints=False)
def predict(target: str, config: str | dict[str, Any] | None = None, label: str | None = None) -> RunRecord:
    """Score today's graph with the current model of `target`."""
    with _connected(config) as client:
        return client.predict(target, label=label)


def _connected(config: str | dict[str, Any] | None) -> Client:
    log_errors_plainly()
    return connect(config=config, progress=get_run_logger().info)
