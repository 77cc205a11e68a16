"""Reading: the schema, the graph and signs of change."""
