"""What `kithgraph init` finds in a database, and the config that it writes."""

from kithgraph.survey.finding import survey
from kithgraph.survey.writing import config_text

__all__ = ["config_text", "survey"]
