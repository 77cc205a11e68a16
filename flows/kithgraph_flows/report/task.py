"""The task that ends each run."""

from prefect.artifacts import create_markdown_artifact

from kithgraph_core.errors import UnreachableError
from kithgraph_flows.engine import step
from kithgraph_flows.report import as_html, as_markdown, save_report
from kithgraph_flows.run import Run


@step("writing the report")
def report(run: Run) -> None:
    """Save the HTML report beside the models, and show its summary as an artifact."""
    record, previous = run.record, run.current
    try:
        place = save_report(run.store, record.id, as_html(record, previous), run.job.config.store.keep)
    except UnreachableError as error:  # The run is over, and `kithgraph report` can draw the page from its record.
        place = error.message
    create_markdown_artifact(as_markdown(record, previous, place), key=f"kithgraph-{record.id}")
