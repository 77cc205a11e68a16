"""The layer, the networks and their heads. They are given their weights, as tensors to train or arrays to score."""
