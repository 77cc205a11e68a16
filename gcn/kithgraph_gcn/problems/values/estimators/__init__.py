"""Whatever has `fit` and `predict`: the GCN, trees, label propagation, and their ensemble."""
