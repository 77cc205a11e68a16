"""Adjacency, degrees, operators and the sparse product."""
