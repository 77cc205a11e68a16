"""The layer and the network."""
