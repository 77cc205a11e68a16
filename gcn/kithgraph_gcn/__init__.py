"""Fit and predict on frames."""
