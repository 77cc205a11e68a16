"""The estimators of a value (the GCN, trees, ridge regression and label propagation), and their ensemble."""
