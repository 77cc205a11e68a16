"""The task that ends each run."""

from kithgraph_flows.caller import CALLER, Caller, public
from kithgraph_flows.engine import step
from kithgraph_flows.report import as_html, as_markdown
from kithgraph_flows.run import Run


@step("writing the report")
def report(run: Run) -> None:
    """Save the HTML report beside the models, and leave its summary to be shown as an artifact."""
    record, previous = run.record, run.current
    try:
        place = run.store.save_report(record.id, as_html(record, previous))
    except Exception as error:  # The run is over, and `kithgraph report` can draw the page from its record.
        place = public(error).message
    CALLER.get(Caller()).summaries[f"kithgraph-{record.id}"] = as_markdown(record, previous, place)
