"""Scores, comparisons and explanations."""
