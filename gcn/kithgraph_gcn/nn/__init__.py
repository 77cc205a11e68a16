"""The layer, the networks and their heads. Each takes its weights as tensors for training, or as arrays for scoring."""
