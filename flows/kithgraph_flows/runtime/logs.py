"""Keeps tracebacks of Kithgraph's own errors out of Prefect's logs. Each of those is one line that names its cause."""

import logging

from kithgraph_core.errors import KithError

_LOGGERS = "prefect.flow_runs", "prefect.task_runs", "prefect.engine"


def log_errors_plainly() -> None:
    for name in _LOGGERS:
        logging.getLogger(name).addFilter(_plainly)


def _plainly(record: logging.LogRecord) -> bool:
    if record.exc_info and isinstance(error := record.exc_info[1], KithError):
        record.msg, record.args, record.exc_info = "%s", (error.message,), None
    return True
