"""Model and report files."""
