"""Writing: imports, predictions, runs and the lock."""
