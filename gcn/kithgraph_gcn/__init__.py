"""Fits GCNs and their ensembles to a graph in memory, and predicts with them."""
