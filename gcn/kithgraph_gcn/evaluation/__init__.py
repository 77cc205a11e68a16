"""Judging a model of any kind: scores, the verdict, importance, the audit, and explanations."""
