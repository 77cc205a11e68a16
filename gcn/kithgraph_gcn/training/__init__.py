"""Training one network, and searching among recipes."""
