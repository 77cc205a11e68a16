"""What a model learns from: the examples, their folds, and the graph as tensors."""
