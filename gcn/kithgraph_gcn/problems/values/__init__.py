"""Filling the gaps in today's values: a number, a class or a list for each person."""
