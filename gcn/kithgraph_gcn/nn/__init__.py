"""The layer, the networks and their heads."""
