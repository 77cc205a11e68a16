"""Recipes, and training one network."""
