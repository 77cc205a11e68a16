"""Kithgraph."""
