"""Folds, recipes, the training loop and the race."""
