"""Reads properties into typed columns, and encodes those columns as numbers."""
